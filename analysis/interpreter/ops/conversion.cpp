// cvt.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/elementwise.h"
#include "analysis/interpreter/ops/floating_point.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kRoundsToInteger = 0x100;
constexpr std::uint16_t kFlushesInput = 0x200;

Bits lowest_value(Type type) { return type.is_signed ? ~low_bits(type.bits - 1) : 0; }
Bits highest_value(Type type) { return low_bits(type.bits - (type.is_signed ? 1 : 0)); }

// A result is extended, since its register may be wider than its type.
void run_integer_conversion(Step& step) {
  map_inputs<1>(step, [to = step.op.type, from = step.op.source_type](Bits a) { return to.extend(from.extend(a)); });
}

void run_clamping_conversion(Step& step) {
  map_inputs<1>(step, [to = step.op.type, from = step.op.source_type](Bits a) {
    if (!from.less(a, 0)) return std::min(from.extend(a), highest_value(to));
    return to.is_signed ? std::max(from.extend(a), lowest_value(to)) : 0;
  });
}

// An integer with over 53 bits is rounded to odd for a narrower type, and as asked for a double.
double integer_as_double(const Op& op, Bits bits) {
  const bool is_negative = op.source_type.less(bits, 0);
  const Bits magnitude = is_negative ? -op.source_type.extend(bits) : op.source_type.extend(bits);
  const double sign = is_negative ? -1 : 1;
  const int excess = std::max(static_cast<int>(std::bit_width(magnitude)) - 53, 0);
  const bool is_double = op.type.format == FloatFormat::F64;
  if (excess == 0 || (is_double && op.rounding == Rounding::Nearest)) return sign * static_cast<double>(magnitude);
  const Bits sticky = (magnitude & low_bits(excess)) != 0;
  const bool rounds_away = op.rounding == (is_negative ? Rounding::Down : Rounding::Up);
  const Bits kept = is_double ? (magnitude >> excess) + (rounds_away ? sticky : 0) : magnitude >> excess | sticky;
  return sign * std::ldexp(static_cast<double>(kept), excess);
}

Bits double_as_integer(const Op& op, double value) {
  const Type to = op.type;
  // PTX ISA, cvt: NaN gives 0, or the sign bit alone if either type has 64 bits.
  if (std::isnan(value)) return to.bits == 64 || op.source_type.bits == 64 ? to.extend(Bits{1} << (to.bits - 1)) : 0;
  if (value >= std::ldexp(1.0, to.bits - (to.is_signed ? 1 : 0))) return highest_value(to);
  if (value <= static_cast<double>(static_cast<std::int64_t>(lowest_value(to)))) return lowest_value(to);
  return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

Bits convert_element(const Op& op, Bits bits) {
  double value = op.source_type.is_float() ? float_input(op, bits, op.source_type.format) : integer_as_double(op, bits);
  if (op.has(kFlushesInput) && std::fabs(value) < 0x1p-126) value = std::copysign(0.0, value);
  if (op.has(kRoundsToInteger)) value = round_to_integer(value, op.rounding);
  return op.type.is_float() ? float_result(op, value) : double_as_integer(op, value);
}

// Of two inputs, the first goes to the upper half.
void run_float_conversion(Step& step) {
  const Op& op = step.op;
  const Taint taint = step.taint_of_inputs();
  for (const int lane : Lanes{step.lanes & ~taint.unknown}) {
    const Bits first = step.in(0)[lane];
    Bits result = convert_element(op, step.in(op.in.size() - 1)[lane]);
    if (op.type.elements == 2)
      result |= convert_element(op, op.in.size() == 2 ? first : first >> op.source_type.bits) << op.type.bits;
    step.out(0)[lane] = result;
  }
  step.set_result_taints(taint);
}

void run_packing(Step& step) {
  map_inputs<3>(step, [type = step.op.type](Bits a, Bits b, Bits rest) {
    const auto narrow = [&](Bits bits) -> Bits {
      return std::clamp<std::int64_t>(static_cast<std::int32_t>(bits), lowest_value(type), highest_value(type)) &
             low_bits(type.bits);
    };
    return rest << 2 * type.bits | narrow(a) << type.bits | narrow(b);
  });
}

void decode_packing(Decoder& decoder) {
  const int choice = decoder.need_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  decoder.op.type = {static_cast<std::uint8_t>(2 << choice / 2), choice % 2 != 0};
  for (const std::string_view qualifier : {"sat", "s32", "b32"}) decoder.take(qualifier);
  decoder.plain_operands(decoder.op.type.bits == 16 ? 2 : 3);
  decoder.op.in.resize(3, kZero);
  decoder.op.run = run_packing;
}

}  // namespace

void decode_conversion(Decoder& decoder) {
  Op& op = decoder.op;
  if (decoder.take("pack")) return decode_packing(decoder);
  if (decoder.take("rs")) throw Unmodelled{};
  op.type = decoder.need_type();
  op.source_type = decoder.need_type();
  take_float_modifiers(decoder);
  const std::optional<int> to_integer = decoder.take_one_of({"rni", "rzi", "rmi", "rpi"});
  if (to_integer) op.flags |= kRoundsToInteger;
  op.rounding = static_cast<Rounding>(to_integer ? *to_integer
                                                 : decoder.take_one_of({"rn", "rz", "rm", "rp", "rna"}).value_or(0));
  // .ftz is about f32 values only.
  const bool has_half =
      (op.type.is_float() && op.type.bits < 32) || (op.source_type.is_float() && op.source_type.bits < 32);
  if (has_half && op.has(kFlushesSubnormals)) {
    op.flags &= ~kFlushesSubnormals;
    if (op.type.format == FloatFormat::F32 || op.source_type.format == FloatFormat::F32) op.flags |= kFlushesInput;
  }
  if (decoder.has_qualifiers_left() || op.type.bytes() > 8) throw Unmodelled{};
  decoder.plain_operands(op.type.elements > op.source_type.elements ? 2 : 1, op.source_type);
  op.run = op.type.is_float() || op.source_type.is_float() ? run_float_conversion
           : op.has(kSaturates)                            ? run_clamping_conversion
                                                           : run_integer_conversion;
}

}  // namespace fenceline::interpreter
