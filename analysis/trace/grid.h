// A launch as the race engine sees it: which warp lies in which block, and what it needs to know of each op.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/trace/event.h"

namespace fenceline::trace {

// Warps and blocks are numbered through the whole run, and a cluster has the number of its first block.
struct Seat {
  std::uint32_t warp = 0;
  std::uint32_t index = 0;  // of the warp in its block
  std::uint32_t block = 0;
  std::uint32_t cluster = 0;
  std::uint32_t device = 0;  // each host thread counts as one
};

// The narrowest scope that holds both.
constexpr Scope scope_between(const Seat& one, const Seat& other) {
  if (one.block == other.block) return Scope::Cta;
  return one.cluster == other.cluster ? Scope::Cluster : one.device == other.device ? Scope::Gpu : Scope::Sys;
}

// Where the numbering starts, for a launch that follows another under one observer.
struct Numbering {
  std::uint32_t block = 0;
  std::uint32_t warp = 0;
  Time time = 0;
};

struct OpTraits {
  Order order = Order::Weak;
  Scope scope = Scope::None;
  bool result_is_used = false;
  bool follows_its_lanes = false;  // tensormap.cp_fenceproxy: one access, after those of all its lanes
  bool waits_for_block = false;    // a barrier over every thread that has not exited
  bool waits_for_grid = false;     // griddepcontrol.wait
  bool signals_copies = false;     // cp.async.mbarrier.arrive
};

struct Grid {
  std::uint16_t launch = 0;         // its number in the run
  bool is_judged = true;            // otherwise its accesses are only kept, for later launches to conflict with
  Scope widest_scope = Scope::Gpu;  // holds every agent of the run
  std::uint32_t device = 0;
  bool has_peers = false;        // other launches run beside it
  bool starts_together = false;  // no block runs before all have started
  Numbering first;
  std::uint64_t blocks = 0;
  std::uint64_t blocks_per_cluster = 1;
  std::uint64_t threads_per_block = 1;
  std::vector<OpTraits> ops;

  std::vector<std::uint32_t> shared_arrays;  // the offsets at which they start, in order
  std::uint32_t toolkit_bytes =
      0;  // at the start of a block's shared memory, where cooperative groups keep their state
  // The ops, sorted, that can store what a load read. Empty if nothing in the launch could overtake a load.
  std::function<std::vector<std::uint32_t>(std::uint32_t load)> stores_fed_by;

  std::uint32_t warps_per_block() const { return (threads_per_block + kWarpSize - 1) / kWarpSize; }
  bool is_toolkit_scratch(Place place) const { return is_shared(place) && offset_of(place) < toolkit_bytes; }

  Seat seat_of(std::uint32_t warp) const {
    const std::uint32_t ordinal = (warp - first.warp) / warps_per_block();
    const auto rank = static_cast<std::uint32_t>(ordinal % blocks_per_cluster);
    return {warp, (warp - first.warp) % warps_per_block(), first.block + ordinal, first.block + ordinal - rank, device};
  }
};

}  // namespace fenceline::trace
