// Happens-before: turns barriers, fences, waits, signals and the order of queued work into each thread's clock.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/race/conflict.h"
#include "analysis/race/journal.h"
#include "analysis/race/signals.h"
#include "analysis/race/sparse_vector.h"
#include "analysis/race/warp_clocks.h"

namespace fenceline::race {

// A moment at which agents meet or work begins or ends. It holds what is known there.
using Point = std::uint32_t;

// How a launch is tied into the rest of the run.
struct Moorings {
  Point start = 0;
  Point end = 0;
  std::optional<Point> prerequisite;  // what griddepcontrol.wait waits for
};

// What one thread has to do with tcgen05. None of it travels to another.
struct TensorIssuer {
  Frontier acquired;  // by its tcgen05.fence::after_thread_sync
  Time last_issue = 0;
  Time last_mma = 0;
  Time last_shift = 0;
  Time last_mma_before_shift = 0;
};

class Ordering {
 public:
  explicit Ordering(Staleness staleness) : fence_order_{staleness} {}

  void begin(const Grid& grid, const Moorings& moorings);
  // For an agent that the grid does not seat.
  void seat(const Seat& seat);
  void unseat(std::uint32_t warp) { warps_[warp].reset(); }

  Point new_point();
  // A relaxed arrival publishes only what a fence has released to the cluster.
  void arrive(const Actor& actor, Point point, Order order = Order::Release);
  void leave(const Actor& actor, Point point) { clocks(actor.warp).acquire(actor.lanes, points_[point]); }
  void link(Point from, Point to) { points_[to].join(points_[from]); }
  // Whole pieces of work can be agents too. Those of one series end in the order of their times.
  void mark(Point point, std::uint32_t series, Time time);
  const Frontier& past_of(Point point) const { return points_[point][Past::Ordered]; }
  static bool has_mark(const Frontier& past, std::uint32_t series, Time time);

  WarpClocks& clocks(std::uint32_t warp) { return state_of(warp).clocks; }
  const WarpClocks& clocks(std::uint32_t warp) const { return warps_[warp]->clocks; }
  Journal& journal(std::uint32_t warp) { return journals_[warp]; }
  std::uint32_t last_barrier(std::uint32_t warp) { return state_of(warp).last_barrier; }

  void fence(const Actor& actor, Fence fence, Place tensor_map);
  void synchronize_warp(const Actor& actor);
  void arrive_at_barrier(const Actor& actor, int barrier);
  void complete_barrier(std::uint32_t block, int barrier, std::span<const Actor> waiters);
  void wait_for_cluster(const Actor& actor);
  void wait_for_prerequisite(const Actor& actor);
  void commit(const Actor& actor, Agent agent);
  void wait(const Actor& actor, Agent agent, Time through);

  // The two halves of a strong access by one lane. `latest` is the write whose value was at the place, if any.
  // The first returns whether that write released anything.
  bool read_flag(const Actor& actor, const Event& event, Place place, const Event* latest, const Signal* signal);
  void write_flag(const Actor& actor, const Event& event, Place place, const Event* latest);
  // For the order of fence.sc that a read of a sampled run forces. `missed` is a write that it is too stale to see.
  void note_look(const Actor& actor, const Event& event, Place place, const Record* missed);
  // What a strong write releases, for one that need not be the latest at its place.
  ByScope released_by(const Actor& actor, const Event& event, Place place);

  bool has_fenced(const Actor& actor, Scope scope) {
    return state_of(actor.warp).patterns.has_fenced(first_lane(actor.lanes), scope);
  }
  // What the value at the place carries; null if nothing.
  const Signal* signal_at(Place place) const;

  void reset_mbarrier(Place mbarrier) { mbarriers_.erase(mbarrier); }
  void arrive_at_mbarrier(const Actor& actor, Place mbarrier);
  void land_copies(const Actor& issuer, Place mbarrier);
  void complete_phase(Place mbarrier, Time time, bool settled);
  void pass_mbarrier(const Actor& actor, Place mbarrier);
  Time phases_seen_through(Place mbarrier) const;

  // tensor_ordering.cpp
  TensorIssuer& tensor_issuer(std::uint32_t warp, int lane);
  void note_tensor_issue(const Actor& actor, TensorOp op);
  void commit_to_mbarrier(const Actor& actor, Place mbarrier);
  void land_commit(const Actor& issuer, Place mbarrier);

  void exit_threads(const Actor& actor);
  // What some thread of the block knew when it exited.
  const Clock& known_at_exit(std::uint32_t block) { return blocks_[block].exited; }
  void forget_block(const Seat& seat);

  // Whether the end of that launch, and whether any griddepcontrol.wait, lies in the lane's past.
  static bool follows_launch(const WarpClocks& clocks, int lane, std::uint16_t launch);
  static bool follows_grid_wait(const WarpClocks& clocks, int lane);
  bool knows_block_started(const WarpClocks& clocks, int lane, std::uint32_t block);
  // What the lane lacks to use the tensor map that `write` changed, or that the host wrote if there is none.
  std::optional<Lack> lack_for_tensor_map(const WarpClocks& clocks, int lane, Place place, const Record* write);

  std::size_t allocated_bytes() const;

 private:
  struct WarpState {
    WarpClocks clocks;
    Patterns patterns;
    std::uint32_t last_barrier = kNoOp;
    std::map<Place, Entry> passes;      // the last on each mbarrier
    std::vector<TensorIssuer> issuers;  // by lane, once there are any
  };
  struct MapAcquisition {
    Seat seat;
    Mask lanes = 0;
    Time time = 0;
    Frontier released;
  };
  struct BlockState {
    std::array<Clock, kClusterBarrier> arrived;
    Clock exited;
    bool met_cluster = false;
    std::map<Place, std::vector<MapAcquisition>> tensor_maps;
  };
  struct ClusterState {
    Clock arrived;
    Clock completed;
    Frontier exited;
    std::uint64_t exited_blocks = 0;
  };

  WarpState& state_of(std::uint32_t warp) {
    if (warps_[warp].use_count() != 1) make_own(warp);
    return *warps_[warp];
  }
  void make_own(std::uint32_t warp);
  void note(const Actor& actor, Entry entry);
  Patterns::Operation operation_of(const Actor& actor, Place place = 0) const;
  Patterns::Operation operation_of(const Actor& actor, const MemoryAccess& access, Place place) const;
  Clock published_by(const Actor& actor, Order order);
  void follow_reads(const Event& write, Mask lanes, const Signal& left);
  void acquire_tensor_map(const Actor& actor, Place place);

  void fence_async_proxy(const Actor& actor, Fence fence);
  void fence_before_thread_sync(const Actor& actor);
  void fence_after_thread_sync(const Actor& actor);
  void release_own_shared(const Actor& actor);
  void acquire_shared(const Actor& actor);

  FenceOrder fence_order_;
  const Grid* grid_ = nullptr;
  Moorings moorings_;
  std::vector<Clock> points_;
  SparseVector<std::shared_ptr<WarpState>> warps_;  // copies of the run share a warp until it acts
  std::unordered_map<std::uint32_t, Journal> journals_;
  std::uint64_t warps_in_grids_ = 0;
  std::unordered_map<std::uint32_t, BlockState> blocks_;
  std::unordered_map<std::uint32_t, ClusterState> clusters_;
  std::unordered_map<Place, Signal> flags_;
  std::unordered_map<Place, Signal> left_by_reads_;  // see FenceOrder
  std::map<Place, MbarrierSignal> mbarriers_;
};

}  // namespace fenceline::race
