// Where the elements of an operand of wgmma or tcgen05 are in shared memory (PTX ISA, Matrix Descriptor Format, Shared
// memory descriptor and Canonical Layouts).
#pragma once

#include <array>
#include <cstdint>

#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {

class MatrixDescriptor {
 public:
  // Every dense shape takes this much along K.
  static constexpr std::uint32_t kDepthBytes = 32;

  MatrixDescriptor(std::uint64_t bits, bool is_mn_major, std::uint32_t element_bytes = 2)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        base_row_(bits >> 49 & 7),
        span_(bits >> 61 == 1 ? 128 : std::array{16, 128, 64, 32}[bits >> 62]),
        atom_(bits >> 61 == 1 ? 32 : 16),
        element_bytes_(element_bytes),
        is_mn_major_(is_mn_major),
        leads_to_address_((bits >> 52 & 1) != 0) {}

  // Of the byte at `depth` along K, in row `line` of A or column `line` of B.
  std::uint32_t address(std::uint32_t line, std::uint32_t depth) const {
    const std::uint32_t offset =
        is_mn_major_ ? mn_major_offset(line * element_bytes_, depth / element_bytes_) + depth % element_bytes_
                     : k_major_offset(line, depth);
    return swizzled(start_ + offset, span_, base_row_, atom_);
  }

  // Calls `visit(address)` for the 16-byte chunks that hold `count` lines from `first`.
  template <typename Visit>
  void for_each_chunk(std::uint32_t first, std::uint32_t count, std::uint32_t depth_bytes, Visit visit) const {
    const std::uint32_t lines_in_chunk = is_mn_major_ ? 16 / element_bytes_ : 1;
    for (std::uint32_t line = first - first % lines_in_chunk; line < first + count; line += lines_in_chunk) {
      for (std::uint32_t depth = 0; depth < depth_bytes; depth += 16 / lines_in_chunk) visit(address(line, depth));
    }
  }

 private:
  static std::uint32_t field(std::uint64_t bits, int position) { return (bits >> position & 0x3FFF) << 4; }

  std::uint32_t k_major_offset(std::uint32_t line, std::uint32_t depth) const {
    const std::uint32_t row = line % 8 * span_ + line / 8 * stride_;
    if (!leads_to_address_) return row + depth % span_ + depth / span_ * leading_;
    // What does not fit into the first 128 bytes goes on at an address of its own.
    const std::uint32_t room = span_ - start_ % span_;
    return row + (depth < room ? depth : leading_ - start_ + depth - room);
  }

  std::uint32_t mn_major_offset(std::uint32_t byte, std::uint32_t k) const {
    const std::uint32_t across = span_ == 16 ? stride_ : leading_;
    const std::uint32_t down = span_ == 16 ? leading_ : stride_;
    const std::uint32_t rows = 128 / atom_;
    return byte % span_ + byte / span_ * across + k % rows * span_ + k / rows * down;
  }

  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t base_row_;
  std::uint32_t span_;
  std::uint32_t atom_;
  std::uint32_t element_bytes_;
  bool is_mn_major_;
  bool leads_to_address_;
};

}  // namespace fenceline::interpreter
