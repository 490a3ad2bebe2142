#include "analysis/lifting/integers.h"

#include <algorithm>
#include <array>

namespace fenceline::lifting {
namespace {

using litmus::Operator;

bool is_less(IntegerType type, std::uint64_t left, std::uint64_t right) {
  return type.is_signed ? static_cast<std::int64_t>(left) < static_cast<std::int64_t>(right) : left < right;
}

Word constant_operation(std::string_view name, IntegerType type, std::uint64_t left, std::uint64_t right) {
  if (name == "add") return Word::of(left + right);
  if (name == "sub") return Word::of(left - right);
  if (name == "mul") return Word::of(left * right);
  if (name == "and") return Word::of(left & right);
  if (name == "or") return Word::of(left | right);
  if (name == "xor") return Word::of(left ^ right);
  if (name == "min" || name == "max") return Word::of(is_less(type, left, right) == (name == "min") ? left : right);
  if (name == "shl") return Word::of(right > 63 ? 0 : left << right);
  if (name == "shr" && type.is_signed)
    return Word::of(static_cast<std::int64_t>(left) >> std::min<std::uint64_t>(right, 63));
  if (name == "shr") return Word::of(right > 63 ? 0 : left >> right);
  const bool divides = (name == "div" || name == "rem") && right != 0 && (left | right) >> 63 == 0;
  return divides ? Word::of(name == "div" ? left / right : left % right) : Word();
}

}  // namespace

Word IntegerType::extend(Word word) const {
  if (!word.is_constant()) return bits >= 32 ? word : Word();
  const int unused = 64 - std::min(bits, 64);
  const std::uint64_t high = word.bits << unused;
  return Word::of(is_signed ? static_cast<std::int64_t>(high) >> unused : high >> unused);
}

std::optional<Operator> operator_named(std::string_view name) {
  constexpr std::array<std::string_view, 13> kNames{"add", "sub", "mul", "div", "and",  "or", "xor",
                                                    "min", "max", "inc", "dec", "exch", "cas"};
  const auto found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<Operator>(found - kNames.begin()));
}

Word integer_operation(Tracer& tracer, std::string_view name, IntegerType type, Word left, Word right) {
  if (left.is_constant() && right.is_constant()) {
    const Word result = constant_operation(name, type, type.extend(left).bits, type.extend(right).bits);
    return IntegerType{type.bits}.extend(result);
  }
  if (type.bits != 32) return {};
  if (name == "shl" && right.is_constant() && right.bits < 32)
    return tracer.compute(Operator::Mul, left, Word::of(1U << right.bits));
  const std::optional<Operator> operation = operator_named(name);
  if (!operation || *operation == Operator::Div || *operation > (type.is_signed ? Operator::Max : Operator::Xor))
    return {};
  return tracer.compute(*operation, left, right);
}

Word bit_field(IntegerType type, Word word, Word start, Word length) {
  if (!word.is_constant() || !start.is_constant() || !length.is_constant() || start.bits > 63) return {};
  if (length.bits == 0) return Word::of(0);
  const IntegerType field{static_cast<int>(std::min<std::uint64_t>(length.bits, 64)), type.is_signed};
  return IntegerType{type.bits}.extend(field.extend(Word::of(type.extend(word).bits >> start.bits)));
}

Word integer_comparison(Tracer& tracer, std::string_view name, IntegerType type, Word left, Word right) {
  constexpr std::array<std::string_view, 6> kNames{"eq", "ne", "lt", "le", "gt", "ge"};
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return {};
  const auto comparison = static_cast<litmus::Comparison>(found - kNames.begin());
  if (left.is_constant() && right.is_constant()) {
    const std::uint64_t first = type.extend(left).bits;
    const std::uint64_t second = type.extend(right).bits;
    return Word::of(litmus::compare(comparison, is_less(type, second, first), is_less(type, first, second)) ? 1 : 0);
  }
  const auto is_value = [](Word word) { return word.is_constant() || word.kind == Word::Kind::Loaded; };
  if (type.bits != 32 || !is_value(left) || !is_value(right)) return {};
  return Word::of(tracer.compare(comparison, left, right, type.is_signed) ? 1 : 0);
}

}  // namespace fenceline::lifting
