// Where a wgmma operand's elements are in shared memory (PTX ISA, Matrix Descriptor Format and Canonical Layouts).
#pragma once

#include <array>
#include <cstdint>

#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {

class MatrixDescriptor {
 public:
  // Every dense shape takes this much along K.
  static constexpr std::uint32_t kDepthBytes = 32;

  // Only 16-bit elements can be MN-major.
  MatrixDescriptor(std::uint64_t bits, bool is_mn_major)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        base_row_(bits >> 49 & 7),
        span_(std::array{16, 128, 64, 32}[bits >> 62]),
        is_mn_major_(is_mn_major) {}

  // Of the byte at `depth` along K, in row `line` of A or column `line` of B.
  std::uint32_t address(std::uint32_t line, std::uint32_t depth) const {
    return swizzled(
        start_ + (is_mn_major_ ? mn_major_offset(line * 2, depth / 2) + depth % 2 : k_major_offset(line, depth)), span_,
        base_row_);
  }

  // Calls `visit(address)` for the 16-byte chunks of `count` lines from `first`; both are multiples of 8.
  template <typename Visit>
  void for_each_chunk(std::uint32_t first, std::uint32_t count, Visit visit) const {
    for (std::uint32_t line = first; line < first + count; line += is_mn_major_ ? 8 : 1) {
      for (std::uint32_t depth = 0; depth < kDepthBytes; depth += is_mn_major_ ? 2 : 16) visit(address(line, depth));
    }
  }

 private:
  static std::uint32_t field(std::uint64_t bits, int position) { return (bits >> position & 0x3FFF) << 4; }

  std::uint32_t k_major_offset(std::uint32_t line, std::uint32_t depth) const {
    return line % 8 * span_ + line / 8 * stride_ + (span_ == 16 ? depth % 16 + depth / 16 * leading_ : depth);
  }

  std::uint32_t mn_major_offset(std::uint32_t byte, std::uint32_t k) const {
    const std::uint32_t across = span_ == 16 ? stride_ : leading_;
    const std::uint32_t down = span_ == 16 ? leading_ : stride_;
    return byte % span_ + byte / span_ * across + k % 8 * span_ + k / 8 * down;
  }

  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t base_row_;
  std::uint32_t span_;
  bool is_mn_major_;
};

}  // namespace fenceline::interpreter
