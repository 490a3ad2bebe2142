// The simulator's matrix products. Sums are made in double precision, so their last bits may differ from a GPU's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

// Flags of mma and wgmma ops, whose `type` is D's and whose `source_type` is A's.
inline constexpr std::uint16_t kNegatesProduct = 1;
inline constexpr std::uint16_t kClampsSum = 2;
inline constexpr std::uint16_t kSignedB = 4;
inline constexpr std::uint16_t kOtherFormatB = 8;  // e4m3 with e5m2

inline constexpr std::uint32_t kRowsPerWarp = 16;

// Takes the types of A and B.
void take_factor_types(Decoder& decoder);
Type type_of_b(const Op& op);

double element_value(Type type, std::uint64_t bits);
std::uint64_t accumulator_bits(Type type, bool clamps, double value);

// The rows of A or the columns of B.
using MatrixLines = std::vector<std::vector<double>>;

// `bits_at` takes a line, and a byte along K.
MatrixLines matrix_lines(Type type, std::uint32_t lines, std::uint32_t depth_bytes,
                         const std::function<std::uint64_t(std::uint32_t, std::uint32_t)>& bits_at);
// From the fragments that start at an input.
MatrixLines fragment_lines(const Step& step, std::size_t first_input, Type type, std::uint32_t lines,
                           std::uint32_t depth_bytes);

// Puts the product in the op's results, or adds it to them.
void write_product(Warp& warp, const Op& op, const MatrixLines& a, const MatrixLines& b, bool accumulates);

}  // namespace fenceline::interpreter
