#include "analysis/interpreter/special_registers.h"

#include <array>

namespace fenceline::interpreter {
namespace {

std::uint64_t along(const Extent& extent, int axis) { return std::array{extent.x, extent.y, extent.z}[axis]; }

std::uint64_t within_cluster(const ThreadSetting& at, int axis) {
  return along(at.block, axis) % along(at.shape.cluster, axis);
}

// Grids that run side by side have one each.
Place workspace_of(const ThreadSetting& at) {
  constexpr std::uint64_t kWorkspaceBytes = 16;
  return region_base(kGridWorkspaceRegion) + kWorkspaceBytes * at.first_block;
}

struct SpecialRow {
  std::string_view name;
  bool has_axes;
  std::uint64_t (*value)(const ThreadSetting&, int axis);
};

using At = const ThreadSetting&;
using Bits = std::uint64_t;

constexpr auto kSpecialRows = std::to_array<SpecialRow>({
    {"%tid", true, [](At at, int axis) { return along(point_in(at.shape.block, at.thread), axis); }},
    {"%ntid", true, [](At at, int axis) { return along(at.shape.block, axis); }},
    {"%ctaid", true, [](At at, int axis) { return along(at.block, axis); }},
    {"%nctaid", true, [](At at, int axis) { return along(at.shape.grid, axis); }},
    {"%clusterid", true, [](At at, int axis) { return along(at.block, axis) / along(at.shape.cluster, axis); }},
    {"%nclusterid", true, [](At at, int axis) { return along(at.shape.grid, axis) / along(at.shape.cluster, axis); }},
    {"%cluster_ctaid", true, within_cluster},
    {"%cluster_nctaid", true, [](At at, int axis) { return along(at.shape.cluster, axis); }},
    {"%cluster_ctarank", false,
     [](At at, int) {
       return within_cluster(at, 0) +
              at.shape.cluster.x * (within_cluster(at, 1) + at.shape.cluster.y * within_cluster(at, 2));
     }},
    {"%cluster_nctarank", false, [](At at, int) { return at.shape.cluster.count(); }},
    {"%is_explicit_cluster", false, [](At at, int) -> Bits { return at.shape.cluster.count() > 1; }},
    {"%laneid", false, [](At at, int) -> Bits { return at.thread % kWarpSize; }},
    {"%warpid", false, [](At at, int) -> Bits { return at.thread / kWarpSize; }},
    {"%nwarpid", false, [](At, int) -> Bits { return 64; }},
    {"%smid", false,
     [](At at, int) {
       return at.occupancy.multiprocessor_of(at.block.x +
                                             at.shape.grid.x * (at.block.y + Bits{at.shape.grid.y} * at.block.z));
     }},
    {"%nsmid", false, [](At at, int) -> Bits { return at.occupancy.multiprocessors; }},
    {"%gridid", false, [](At, int) -> Bits { return 1; }},
    {"%lanemask_eq", false, [](At at, int) { return Bits{1} << at.thread % kWarpSize; }},
    {"%lanemask_lt", false, [](At at, int) { return low_bits(at.thread % kWarpSize); }},
    {"%lanemask_le", false, [](At at, int) { return low_bits(at.thread % kWarpSize + 1); }},
    {"%lanemask_gt", false, [](At at, int) { return ~low_bits(at.thread % kWarpSize + 1); }},
    {"%lanemask_ge", false, [](At at, int) { return ~low_bits(at.thread % kWarpSize); }},
    {"%dynamic_smem_size", false, [](At at, int) -> Bits { return at.shape.shared_bytes; }},
    {"%total_smem_size", false, [](At at, int) -> Bits { return at.shape.shared_bytes + at.static_shared_bytes; }},
    {"%reserved_smem_offset_0", false, [](At, int) -> Bits { return 0; }},
    {"%reserved_smem_offset_1", false, [](At, int) -> Bits { return kFirstSharedByte / 4; }},
    // Cooperative groups find their grid barrier through these (cooperative_groups/details/driver_abi.h).
    {"%envreg1", false, [](At at, int) { return workspace_of(at) >> 32; }},
    {"%envreg2", false, [](At at, int) { return workspace_of(at) & low_bits(32); }},
});

}  // namespace

Extent point_in(const Extent& extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent.x), static_cast<std::uint32_t>(index / extent.x % extent.y),
          static_cast<std::uint32_t>(index / extent.x / extent.y)};
}

Extent block_coordinates(const LaunchShape& shape, std::uint64_t block) {
  const Extent& size = shape.cluster;
  const Extent cluster =
      point_in({shape.grid.x / size.x, shape.grid.y / size.y, shape.grid.z / size.z}, block / size.count());
  const Extent inside = point_in(size, block % size.count());
  return {cluster.x * size.x + inside.x, cluster.y * size.y + inside.y, cluster.z * size.z + inside.z};
}

std::optional<SpecialRegister> special_register_named(std::string_view name) {
  const bool has_axis = name.size() > 2 && name[name.size() - 2] == '.' && name.back() >= 'x' && name.back() <= 'z';
  const std::string_view stem = name.substr(0, name.size() - (has_axis ? 2 : 0));
  for (int kind = 0; kind < static_cast<int>(kSpecialRows.size()); ++kind) {
    if (kSpecialRows[kind].name == stem && kSpecialRows[kind].has_axes == has_axis) {
      return SpecialRegister{.kind = kind, .axis = has_axis ? name.back() - 'x' : 0};
    }
  }
  return std::nullopt;
}

std::string_view name_of(const SpecialRegister& special) { return kSpecialRows[special.kind].name; }

bool describes_grid(const SpecialRegister& special) {
  const std::string_view name = name_of(special);
  return name == "%ctaid" || name == "%nctaid" || name.ends_with("clusterid") || name == "%smid";
}

bool describes_cluster(const SpecialRegister& special) { return name_of(special).starts_with("%cluster_"); }

std::uint64_t value_of(const SpecialRegister& special, const ThreadSetting& setting) {
  return kSpecialRows[special.kind].value(setting, special.axis);
}

std::string special_register_list() {
  std::string list;
  for (const SpecialRow& row : kSpecialRows) list.append(list.empty() ? "`" : ", `").append(row.name).append("`");
  return list +
         ".\n\n`%clock`, `%clock64` and `%globaltimer` count the instructions that have run. Any other is unknown.";
}

}  // namespace fenceline::interpreter
