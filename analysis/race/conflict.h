// Two accesses that lack an edge, with what was known when the second one ran.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "analysis/race/event.h"
#include "analysis/race/journal.h"

namespace fenceline::race {

enum class Lack : std::uint8_t {
  Order,
  ProxyFence,
  MapRelease,
  MapAcquire,
  Coherence,        // ld.global.nc of what the kernel wrote
  HeldBackLoad,     // ld.global.nc of what an earlier launch wrote
  Invalidation,     // the first left a live mbarrier in the bytes
  HostMapAcquire,   // there is no first
  OrderBeforeExit,  // the second is the exit of the block that owns the bytes
  LiveOwner,        // the first is that exit
  StartedOwner,     // there is no first
  LiveColumns,      // the first frees the tensor memory that the second uses
  // Notes
  ToleratedProxyFence,
  OrderOfEqualStores,
  OrderBeforeInval,
  BarrierBeforeExit,
  ScopeOfRefill,
  WaitOfEachWarp,
  ThreadSyncFence,
  PipelineOrder,    // one thread overwrites in tensor memory what its own mma reads
  WaitForUsedLoad,  // the second frees the columns
  OwnLanes,         // there is no first
};

constexpr bool is_tolerated(Lack lack) { return lack >= Lack::ToleratedProxyFence; }

// How far apart two threads are.
enum class Distance : std::uint8_t { Thread, Warp, Block, Cluster, Grid };

struct Side {
  Event event;
  int lane = 0;
  std::shared_ptr<const Excerpt> journal;
};

// A strong write that follows the first access, and a read of its location that precedes the second.
struct Handover {
  Side write;
  Seat reader;
  int reader_lane = 0;
  Entry read;
  std::shared_ptr<const Excerpt> reader_journal;
};

struct Conflict {
  Lack lack = Lack::Order;
  Side first;
  Side second;
  Distance distance = Distance::Thread;
  Place place = 0;
  std::uint64_t bytes = 0;
  bool has_first_write = false;  // one of the two is the first write to these bytes

  Time known_through = 0;  // the first's thread up to this time lies in the second's past
  std::optional<Handover> handover;
  std::optional<Entry> pass;  // on the mbarrier that the first signals: by the second's warp, or else by its block
  bool is_own_pass = false;
  bool lacks_only_scope = false;  // of an arrival or a wait on the way
  // A release or fence that other lanes of the first's warp ran after it, and that does lie in the second's past.
  std::optional<Entry> neighbours_signal;
  Mask first_lanes = 0;  // of any warp, over all the conflicts that this one stands for
  std::uint64_t count = 1;

  bool spans_launches() const { return first.event.launch != second.event.launch; }
};

}  // namespace fenceline::race
