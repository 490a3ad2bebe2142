// A tensor map is opaque to kernels, so its 128 bytes are laid out as suits us.
#pragma once

#include <array>
#include <cstdint>

namespace fenceline::interpreter {

inline constexpr int kMostTensorDimensions = 5;

struct TensorMap {
  template <typename Value>
  using PerDimension = std::array<Value, kMostTensorDimensions>;

  std::uint64_t address = 0;
  PerDimension<std::uint64_t> strides{};  // in bytes; the first is that of dimension 1
  PerDimension<std::uint32_t> sizes{};
  PerDimension<std::uint32_t> box{};
  PerDimension<std::uint32_t> element_strides{};
  // As tensormap.replace numbers them.
  std::uint8_t rank_less_one = 0;
  std::uint8_t element_type = 0;
  std::uint8_t interleave = 0;
  std::uint8_t swizzle = 0;
  std::uint8_t swizzle_atomicity = 0;
  std::uint8_t fill = 0;
  // For im2col, in which the box is channels and pixels.
  std::array<std::int16_t, kMostTensorDimensions - 2> lower_corner{};
  std::array<std::int16_t, kMostTensorDimensions - 2> upper_corner{};
  std::uint8_t corner_dimensions = 0;  // none for a tiled map, and only W for a wide one
  std::uint8_t unused = 0;
};

static_assert(sizeof(TensorMap) == 128);

// PTX ISA, Swizzling Modes: within a span of 32, 64 or 128 bytes, atoms trade places by their 128-byte row.
constexpr std::uint32_t swizzled(std::uint32_t address, std::uint32_t span, std::uint32_t base_row = 0,
                                 std::uint32_t atom = 16) {
  return span <= 16 ? address : address ^ (((address >> 7) - base_row) & (span / atom - 1)) * atom;
}

}  // namespace fenceline::interpreter
