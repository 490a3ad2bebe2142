// Release and acquire patterns (PTX ISA 8.8 and 8.9.4), through flags in memory and through mbarriers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "analysis/race/clock.h"
#include "analysis/race/warp_clocks.h"
#include "analysis/trace/grid.h"

namespace fenceline::race {

// A clock for each of the scopes cta, cluster, gpu and sys.
using ByScope = std::array<Clock, 4>;

// What the value at one location carries: the releases of the write that made it, and of the atomics since.
class Signal {
 public:
  // `released` holds what goes at least as far as each scope.
  void add(const Seat& from, const ByScope& released);
  // What an acquire of each scope gains over a narrower one.
  ByScope offered_to(const Seat& reader) const;

 private:
  // A tree over the digits of a group's number, lowest first. Copies share nodes, since each old value of a counter
  // keeps its signal, and that has a clock for every block that has counted.
  static constexpr std::uint32_t kFanOut = 4;
  struct Node {
    Clock clock;
    std::array<std::shared_ptr<Node>, kFanOut> children;
  };

  std::array<std::shared_ptr<Node>, std::tuple_size_v<ByScope>> to_groups_;
};

struct MbarrierSignal {
  struct Arrivals {
    Signal signal;
    Frontier landed;     // copies, which every waiter sees whatever its scope
    Frontier any_scope;  // the releases, had their scopes been wide enough
    Frontier fenced;     // those of them that a proxy fence followed
    Clock committed;     // what each tcgen05.commit brought, likewise whatever the scope
    Time through = 0;
  };
  struct Commit {
    Actor issuer;
    Clock brings;
  };

  Arrivals so_far;
  Arrivals completed;  // as of the end of the last phase
  std::vector<Commit> pending_commits;
  std::uint32_t phases = 0;
  Time seen_through = 0;  // the end of the last phase that some wait has passed
};

// The order of fence.sc (PTX ISA 8.9.3) in one run. A race is a missing edge under any of its orders. So the edges
// of this one count only in a search that tries all the others; elsewhere they just keep a load from being stale.
//
// A read can force the order, though. If it follows one fence and misses a write that precedes another, its own fence
// came first (8.10.6). So the read leaves at its place what that fence knew, and a later write carries it to the other.
struct FenceOrder {
  Staleness staleness = Staleness::Never;
  Signal so_far;
};

// The halves of patterns that the lanes of a warp have begun.
class Patterns {
 public:
  struct Operation {
    Mask lanes = 0;
    Time time = 0;
    Order order = Order::Relaxed;
    Scope scope = Scope::None;
    Place place = 0;
    Time vector_began = 0;
  };

  Patterns() = default;
  Patterns(const Patterns& other);
  Patterns(Patterns&&) = default;

  void fence(WarpClocks& clocks, const Operation& fence, FenceOrder& order);
  void fence_initializations(const WarpClocks& clocks, Mask lanes, Time time);
  // The halves of a fence that orders only some operations.
  void release_only(Mask lanes, Scope scope, const Clock& clock);
  Clock observed_within(Scope scope, int lane) const;
  // Whether the lane has run a fence that releases at least so far, for Cta or Cluster.
  bool has_fenced(int lane, Scope scope) const {
    return lanes_[lane] && !lanes_[lane]->fenced[scope == Scope::Cta ? 0 : 1].empty();
  }
  // A strong read, of a write that offers this.
  void read(WarpClocks& clocks, const Operation& read, const ByScope& offered);
  // What a strong write releases.
  ByScope write(const WarpClocks& clocks, const Operation& write);

  // What the lane's last fence.sc knew, for the read to leave at its place. Empty if it has left that there before.
  ByScope left_by(const Operation& read);
  // A read that left this has missed the lane's write.
  void follow(WarpClocks& clocks, const Operation& write, const ByScope& left);

 private:
  struct AtLocation {
    Place place = 0;
    ByScope released;
    ByScope observed;
  };
  struct Begun {
    ByScope fenced;
    ByScope observed;
    std::vector<AtLocation> locations;  // the last few
    Operation last_sc;
    Clock known_at_last_sc;
    ByScope before_next_sc;

    AtLocation* find(Place place);
    AtLocation& at(Place place);
  };

  Begun& begun(int lane);

  PerLane<std::unique_ptr<Begun>> lanes_;
  Mask started_ = 0;
};

}  // namespace fenceline::race
