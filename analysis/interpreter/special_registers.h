// %tid and the other registers whose values are fixed when a thread starts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/interpreter/occupancy.h"
#include "analysis/interpreter/program.h"
#include "support/launch_shape.h"

namespace fenceline::interpreter {

struct ThreadSetting {
  const LaunchShape& shape;
  Extent block;          // %ctaid
  std::uint32_t thread;  // within the block, counted along x first
  std::uint32_t static_shared_bytes;
  Occupancy occupancy;
  std::uint32_t first_block = 0;  // the number of the grid's, in the whole run
};

// The coordinates of the `index`th point of an extent, counted along x first.
Extent point_in(const Extent& extent, std::uint64_t index);

// The coordinates of a block. Blocks are numbered cluster by cluster, and by rank within each.
Extent block_coordinates(const LaunchShape& shape, std::uint64_t block);

std::optional<SpecialRegister> special_register_named(std::string_view name);
// Whether its value can change with the size of the grid, or of the cluster, along its axis.
bool describes_grid(const SpecialRegister& special);
bool describes_cluster(const SpecialRegister& special);

std::string_view name_of(const SpecialRegister& special);
std::uint64_t value_of(const SpecialRegister& special, const ThreadSetting& setting);

// A paragraph for the docs.
std::string special_register_list();

}  // namespace fenceline::interpreter
