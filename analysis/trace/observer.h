// What a run tells whoever watches it. It says what happened; what that orders is the observer's affair.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "analysis/trace/event.h"

namespace fenceline::trace {

// One element of a strong access. Only a .b128 has a second half.
using Halves = std::array<Word, 2>;

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void accessed(const Actor& actor, const MemoryAccess& access, Place place, std::uint32_t bytes) = 0;
  // These two come just before `accessed`, for strong accesses of one element, if the schedule has stale reads.
  virtual void replaced(const Halves& old) = 0;
  virtual std::optional<Halves> stale_value(const Actor& actor, const MemoryAccess& access, Place place) = 0;
  virtual void fenced(const Actor& actor, Fence fence, Place tensor_map) = 0;
  // The lanes shuffled from a lane that takes no part.
  virtual void read_absent_lane(const Actor& actor) = 0;
  virtual void warp_synchronized(const Actor& actor) = 0;

  // `barrier_arrived` is for those who do not wait. Those who wait for the cluster's barrier come to `cluster_waited`.
  virtual void barrier_arrived(const Actor& actor, int barrier) = 0;
  virtual void barrier_completed(std::uint32_t block, int barrier, std::span<const Actor> waiters) = 0;
  virtual void cluster_waited(const Actor& actor) = 0;
  virtual void grid_waited(const Actor& actor) = 0;

  virtual void committed(const Actor& actor, Agent agent) = 0;
  // What the lanes issued up to `through` is complete.
  virtual void waited(const Actor& actor, Agent agent, Time through) = 0;

  virtual void mbarrier_used(const Actor& actor, MbarrierEvent event, Place mbarrier) = 0;
  // `settled`: no operation that signals this mbarrier is still in flight.
  virtual void phase_completed(Place mbarrier, Time time, bool settled) = 0;

  virtual void threads_exited(const Actor& actor) = 0;
  virtual void block_exited(std::uint32_t block, const Actor& last) = 0;

  // Asked between turns.
  virtual bool has_seen_enough() const = 0;
  virtual std::size_t allocated_bytes() const = 0;
};

}  // namespace fenceline::trace
