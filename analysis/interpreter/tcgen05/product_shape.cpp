#include "analysis/interpreter/tcgen05/product_shape.h"

#include <fmt/core.h>

namespace fenceline::interpreter {

// PTX ISA 9.7.16.2.1.
std::optional<std::string> ProductShape::flaw() const {
  const bool fits_m = rows() == 128 || rows() == 64 || (rows() == 32 && op_.has(kKeepsWeights));
  const std::uint32_t step = op_.has(kKeepsWeights) ? 64 : 8 * op_.variant;
  if (!fits_m || n() == 0 || n() > 256 || n() % step != 0)
    return fmt::format("has an instruction descriptor with M = {} and N = {}, which is no shape of it", m(), n());
  if (op_.has(kShiftsA) && parts() * rows() != kTensorLanes) return "is .ashift, which needs an M of 128 or 256";
  return std::nullopt;
}

std::optional<Type> ProductShape::factor_type(std::uint32_t code) const {
  switch (kind()) {
    case ProductKind::F16: return type_named(code == 0 ? "f16" : "bf16");
    case ProductKind::Tf32: return type_named("tf32");
    case ProductKind::I8: return type_named(code == 0 ? "u8" : "s8");
    case ProductKind::F8F6F4: return code > 1 ? std::nullopt : type_named(code == 0 ? "e4m3" : "e5m2");
    default: return std::nullopt;
  }
}

Type ProductShape::type_of_d() const {
  return *type_named(kind() == ProductKind::I8 ? "s32" : field(4, 2) == 0 ? "f16" : "f32");
}

TensorAddress ProductShape::cell_of_d(std::uint32_t row, std::uint32_t column) const {
  if (takes_half_the_lanes()) return {row / kLanesInBand * kWarpSize + row % kLanesInBand, column};
  return {row + column / columns_of_d() * rows(), column % columns_of_d()};
}

std::vector<Patch> ProductShape::patches(TensorAddress base, std::uint32_t columns) const {
  if (!takes_half_the_lanes()) return {{base.lane, kTensorLanes, base.column, columns}};
  std::vector<Patch> quarters;
  for (std::uint32_t lane = 0; lane < kTensorLanes; lane += kWarpSize)
    quarters.push_back({base.lane + lane, kLanesInBand, base.column, columns});
  return quarters;
}

// Four bits for each group of elements: a row has 8 groups of the wider types, and 16 of the others.
std::vector<Patch> ProductShape::metadata(TensorAddress base) const {
  if (element_bytes() == 1) return patches(base, 2);
  return patches({base.lane, base.column + field(0, 2)}, 1);
}

// A cell has up to four factors of one line, and each quarter of the lanes repeats the first. With K = 96 the factors
// may go on in the columns behind those of the next multiple of 128 lines.
Patch ProductShape::scales(TensorAddress base, std::uint32_t lines, std::uint32_t first_byte) const {
  const bool takes_two_cells = is_k96() && first_byte + (op_.has(kScalesBy16) ? 6 : 3) > kCellBytes;
  const std::uint32_t skipped = takes_two_cells ? (lines + kTensorLanes - 1) / kTensorLanes * kWarpgroupWarps : 0;
  return {0, kTensorLanes, base.column, skipped + (lines + kWarpSize - 1) / kWarpSize};
}

}  // namespace fenceline::interpreter
