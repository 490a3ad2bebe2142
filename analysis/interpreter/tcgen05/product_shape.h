// What a tcgen05.mma's kind and instruction descriptor say (PTX ISA 9.7.16.4.2), and where its matrices lie in tensor
// memory (9.7.16.10.5).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {

// op.number
enum class ProductKind : std::uint8_t { F16, Tf32, F8F6F4, I8, MxF8F6F4, MxF4, MxF4NvF4 };

// Its flags.
inline constexpr std::uint16_t kHasSparseA = 1;
inline constexpr std::uint16_t kKeepsWeights = 2;  // .ws
inline constexpr std::uint16_t kHasTensorA = 4;
inline constexpr std::uint16_t kShiftsA = 8;
inline constexpr std::uint16_t kHasScales = 16;
inline constexpr std::uint16_t kScalesBy16 = 32;

class ProductShape {
 public:
  ProductShape(const Op& op, std::uint32_t descriptor) : op_(op), bits_(descriptor) {}

  std::optional<std::string> flaw() const;

  std::uint32_t m() const { return op_.has(kHasScales) ? field(27, 2) << 7 : field(24, 5) << 4; }
  std::uint32_t n() const { return field(17, 6) << 3; }
  // Of A and D, in each block.
  std::uint32_t rows() const { return m() / op_.variant; }
  std::uint32_t element_bytes() const { return kind() == ProductKind::Tf32 ? 4 : kind() == ProductKind::F16 ? 2 : 1; }
  std::uint32_t depth_bytes_of_a() const { return is_k96() ? 48 : 32; }
  std::uint32_t depth_bytes_of_b() const { return depth_bytes_of_a() * (op_.has(kHasSparseA) ? 2 : 1); }
  bool transposes_a() const { return field(15, 1) != 0; }
  bool transposes_b() const { return field(16, 1) != 0; }
  bool negates() const { return field(13, 1) != field(14, 1); }
  bool saturates() const { return field(3, 1) != 0; }

  // Nothing for a type of under a byte.
  std::optional<Type> type_of_a() const { return factor_type(field(7, 3)); }
  std::optional<Type> type_of_b() const { return factor_type(field(10, 3)); }
  Type type_of_d() const;

  // Relative to D's address.
  TensorAddress cell_of_d(std::uint32_t row, std::uint32_t column) const;
  std::uint32_t columns_of_d() const { return n() / parts(); }
  // So many columns, in the lanes that hold rows.
  std::vector<Patch> patches(TensorAddress base, std::uint32_t columns) const;
  std::vector<Patch> metadata(TensorAddress base) const;
  Patch scales_of_a(TensorAddress base) const { return scales(base, kTensorLanes, field(29, 2)); }
  Patch scales_of_b(TensorAddress base) const { return scales(base, n(), field(4, 2)); }

 private:
  ProductKind kind() const { return static_cast<ProductKind>(op_.number); }
  std::uint32_t field(int position, int bits) const { return bits_ >> position & low_bits(bits); }
  bool is_k96() const { return kind() >= ProductKind::MxF4 && field(31, 1) != 0; }
  // Layouts C and F take 16 of each 32 lanes. B, E and G fill all by cutting N into parts.
  bool takes_half_the_lanes() const {
    return rows() == 64 && !op_.has(kKeepsWeights) && (op_.variant == 1 || op_.has(kHasSparseA));
  }
  std::uint32_t parts() const { return takes_half_the_lanes() ? 1 : kTensorLanes / rows(); }
  std::optional<Type> factor_type(std::uint32_t code) const;
  Patch scales(TensorAddress base, std::uint32_t lines, std::uint32_t first_byte) const;

  const Op& op_;
  std::uint32_t bits_;
};

}  // namespace fenceline::interpreter
