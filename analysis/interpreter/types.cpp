#include "analysis/interpreter/types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace fenceline::interpreter {
namespace {

struct FloatLayout {
  int exponent_bits;
  int fraction_bits;
  int padding_bits = 0;
  bool has_infinity = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int sign_position() const { return exponent_bits + fraction_bits; }
  std::uint64_t not_a_number() const { return low_bits(sign_position()); }
  std::uint64_t largest() const {
    return (has_infinity ? low_bits(exponent_bits) << fraction_bits : not_a_number()) - 1;
  }
};

FloatLayout layout_of(FloatFormat format) {
  switch (format) {
    case FloatFormat::Tf32: return {8, 10, 13};
    case FloatFormat::F16: return {5, 10};
    case FloatFormat::Bf16: return {8, 7};
    case FloatFormat::E4m3: return {4, 3, 0, false};
    case FloatFormat::E5m2: return {5, 2};
    default: return {8, 23};
  }
}

// The bits below the sign, for a value that is neither zero nor NaN.
std::uint64_t encode_magnitude(double value, const FloatLayout& layout, Rounding rounding, bool stay_finite) {
  const std::uint64_t overflow = layout.largest() + (stay_finite ? 0 : 1);
  if (std::isinf(value)) return overflow;
  const int exponent = std::max(std::ilogb(value), 1 - layout.bias());
  const double scaled = std::fabs(round_to_integer(std::ldexp(value, layout.fraction_bits - exponent), rounding));
  // A carry out of the fraction raises the exponent by itself.
  const std::uint64_t magnitude = (static_cast<std::uint64_t>(exponent + layout.bias() - 1) << layout.fraction_bits) +
                                  static_cast<std::uint64_t>(scaled);
  if (magnitude <= layout.largest()) return magnitude;
  const bool toward_zero = rounding == Rounding::Zero || rounding == (value < 0 ? Rounding::Up : Rounding::Down);
  return toward_zero ? layout.largest() : overflow;
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  using enum FloatFormat;
  static constexpr std::array<std::pair<std::string_view, Type>, 29> kTypes{{
      {"b32", {32}},
      {"u32", {32}},
      {"s32", {32, true}},
      {"b64", {64}},
      {"u64", {64}},
      {"s64", {64, true}},
      {"f32", {32, false, F32}},
      {"pred", {1}},
      {"b16", {16}},
      {"u16", {16}},
      {"s16", {16, true}},
      {"b8", {8}},
      {"u8", {8}},
      {"s8", {8, true}},
      {"b128", {64, false, None, 2}},
      {"u16x2", {16, false, None, 2}},
      {"s16x2", {16, true, None, 2}},
      {"f64", {64, false, F64}},
      {"tf32", {32, false, Tf32}},
      {"f16", {16, false, F16}},
      {"f16x2", {16, false, F16, 2}},
      {"bf16", {16, false, Bf16}},
      {"bf16x2", {16, false, Bf16, 2}},
      {"e4m3", {8, false, E4m3}},
      {"e4m3x2", {8, false, E4m3, 2}},
      {"e4m3x4", {8, false, E4m3, 4}},
      {"e5m2x4", {8, false, E5m2, 4}},
      {"e5m2", {8, false, E5m2}},
      {"e5m2x2", {8, false, E5m2, 2}},
  }};
  for (const auto& [spelling, type] : kTypes) {
    if (spelling == name) return type;
  }
  return std::nullopt;
}

double decode_float(std::uint64_t bits, FloatFormat format) {
  if (format == FloatFormat::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (format == FloatFormat::F64 || bits == 0) return std::bit_cast<double>(bits);
  const FloatLayout layout = layout_of(format);
  bits >>= layout.padding_bits;
  const double sign = (bits >> layout.sign_position() & 1) != 0 ? -1 : 1;
  const std::uint64_t magnitude = bits & layout.not_a_number();
  if (magnitude > layout.largest()) {
    const bool is_infinite = layout.has_infinity && magnitude == layout.largest() + 1;
    return is_infinite ? sign * std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = static_cast<int>(magnitude >> layout.fraction_bits);
  const std::uint64_t leading_one = static_cast<std::uint64_t>(exponent != 0) << layout.fraction_bits;
  const auto significand = static_cast<double>((magnitude & low_bits(layout.fraction_bits)) | leading_one);
  return sign * std::ldexp(significand, std::max(exponent, 1) - layout.bias() - layout.fraction_bits);
}

std::uint64_t encode_float(double value, FloatFormat format, Rounding rounding, bool stay_finite) {
  if (format == FloatFormat::F64) return std::bit_cast<std::uint64_t>(value);
  if (format == FloatFormat::F32 && rounding == Rounding::Nearest &&
      std::fabs(value) <= std::numeric_limits<float>::max()) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  const FloatLayout layout = layout_of(format);
  if (std::isnan(value)) return layout.not_a_number() << layout.padding_bits;
  const std::uint64_t sign = static_cast<std::uint64_t>(std::signbit(value)) << layout.sign_position();
  return (sign | (value == 0 ? 0 : encode_magnitude(value, layout, rounding, stay_finite))) << layout.padding_bits;
}

double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::Zero: return std::trunc(value);
    case Rounding::Down: return std::floor(value);
    case Rounding::Up: return std::ceil(value);
    case Rounding::Away: return std::round(value);
    default: return std::nearbyint(value);
  }
}

}  // namespace fenceline::interpreter
