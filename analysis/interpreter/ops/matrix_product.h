// The simulator's matrix products. Sums are made in double precision, so their last bits may differ from a GPU's.
#pragma once

#include <algorithm>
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

// How a matrix is spread over a warp's registers: in tiles of 8 lines, four lanes to a line, and down before across.
// This is mma's layout. That of wmma is not specified, so it is taken to be the same.
struct FragmentLayout {
  struct Element {
    std::uint32_t line;
    std::uint32_t along;
  };

  std::uint32_t lines;
  std::uint32_t length;
  std::uint32_t run;  // the neighbours in a line that one lane holds

  static FragmentLayout of_factor(Type type, std::uint32_t lines, std::uint32_t length) {
    return {lines, length, std::max(32U / type.bits, 1U)};
  }
  static FragmentLayout of_sum(std::uint32_t rows, std::uint32_t columns) { return {rows, columns, 2}; }

  std::uint32_t elements_in_lane() const { return lines * length / kWarpSize; }
  bool is_whole() const { return lines % 8 == 0 && length % (4 * run) == 0; }
  Element element(std::uint32_t lane, std::uint32_t index) const {
    const std::uint32_t tile = index / run;
    return {tile % (lines / 8) * 8 + lane / 4, (tile / (lines / 8) * 4 + lane % 4) * run + index % run};
  }
};

// Of the elements that a lane has in its registers.
inline std::size_t register_of(Type type, std::uint32_t index) {
  return type.bits > 32 ? index : index * type.bits / 32;
}
inline int shift_of(Type type, std::uint32_t index) { return static_cast<int>(index * type.bits % 32); }
void set_element(std::uint64_t& bits, Type type, std::uint32_t index, std::uint64_t value);

// From the fragments that start at an input.
MatrixLines fragment_lines(const Step& step, std::size_t first_input, Type type, const FragmentLayout& layout);

// Puts the product in the op's results, or adds it to the addend, or for want of one to them.
void write_product(Warp& warp, const Op& op, const MatrixLines& a, const MatrixLines& b, bool accumulates,
                   const MatrixLines& addend = {});

}  // namespace fenceline::interpreter
