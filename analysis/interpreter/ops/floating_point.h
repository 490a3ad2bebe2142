// What the integer, conversion and atomic families need of floating-point arithmetic.
#pragma once

#include <cstdint>

#include "analysis/interpreter/decoder.h"

namespace fenceline::interpreter {

enum class FloatOperation : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  MultiplyAdd,
  Divide,
  Minimum,
  Maximum,
  Absolute,
  Negate,
  Reciprocal,
  SquareRoot,
  ReciprocalRoot,
  Sine,
  Cosine,
  Logarithm,
  Exponential,
  Tanh,
};

inline constexpr std::uint16_t kFlushesSubnormals = 1;
inline constexpr std::uint16_t kSaturates = 2;
inline constexpr std::uint16_t kRectifies = 4;
inline constexpr std::uint16_t kApproximates = 8;
inline constexpr std::uint16_t kKeepsNan = 16;
inline constexpr std::uint16_t kStaysFinite = 32;

// For an op whose type has been taken.
void use_float_operation(Decoder& decoder, FloatOperation operation);
// Takes .ftz, .sat, .relu and .satfinite.
void take_float_modifiers(Decoder& decoder);

// One element, with the op's modifiers applied.
double float_input(const Op& op, std::uint64_t bits, FloatFormat format);
std::uint64_t float_result(const Op& op, double value);

// Rounded to odd, so that rounding it again to 32 bits or fewer is the same as rounding the exact sum.
double sum_for_narrowing(double left, double right);

}  // namespace fenceline::interpreter
