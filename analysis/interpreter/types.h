// PTX's scalar types, and their values as bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fenceline::interpreter {

enum class FloatFormat : std::uint8_t { None, F64, F32, Tf32, F16, Bf16, E4m3, E5m2 };
enum class Rounding : std::uint8_t { Nearest, Zero, Down, Up, Away };

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

struct Type {
  std::uint8_t bits = 64;  // of one element
  bool is_signed = false;
  FloatFormat format = FloatFormat::None;
  std::uint8_t elements = 1;  // 2 for f16x2

  bool is_float() const { return format != FloatFormat::None; }
  int bytes() const { return bits * elements / 8; }

  // The low `bits` of the value, extended to 64 as the sign says.
  std::uint64_t extend(std::uint64_t value) const {
    const int spare = 64 - bits;
    return is_signed ? static_cast<std::int64_t>(value << spare) >> spare : value << spare >> spare;
  }
  bool less(std::uint64_t left, std::uint64_t right) const {
    const std::uint64_t flip = static_cast<std::uint64_t>(is_signed) << 63;
    return (extend(left) ^ flip) < (extend(right) ^ flip);
  }
};

// "u32", "f16x2", "pred".
std::optional<Type> type_named(std::string_view name);

double decode_float(std::uint64_t bits, FloatFormat format);
// With `stay_finite`, what would be infinite is the largest finite value.
std::uint64_t encode_float(double value, FloatFormat format, Rounding rounding = Rounding::Nearest,
                           bool stay_finite = false);
double round_to_integer(double value, Rounding rounding);

}  // namespace fenceline::interpreter
