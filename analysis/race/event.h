// One access to memory by some lanes of a warp, as the shadow memory remembers it.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "analysis/race/clock.h"
#include "analysis/trace/grid.h"

namespace fenceline::race {

inline constexpr std::uint32_t kNoOp = std::numeric_limits<std::uint32_t>::max();

// An mbarrier is memory too: its initialization is a plain store, and its uses are atomics of the widest scope.
enum class Purpose : std::uint8_t { Data, MbarrierInit, MbarrierInval, MbarrierArrival, MbarrierUse };

struct Event {
  Seat seat;
  std::uint32_t op = 0;
  Time time = 0;
  Time sees_through = 0;  // the same, or for a stale read the time of the write that it returns
  MemoryAccess access;
  Purpose purpose = Purpose::Data;
  bool result_is_used = false;
  bool reaches_everyone = false;  // by its scope
  bool is_kept = false;           // no later access stands for it
  std::uint16_t launch = 0;

  // It is in a frontier that has reached `stamp` on this channel of this block.
  std::uint32_t channel_block = 0;
  Channel channel = 0;
  Time stamp = 0;

  // For explanations.
  std::uint32_t last_barrier = kNoOp;  // the op, passed by its warp
  Frontier past;                       // of a strong write

  bool is_async() const { return access.agent != Agent::Thread; }
  bool is_strong() const { return access.order != Order::Weak; }
  // Whether what it reads can tell its thread that a write has happened.
  bool observes() const { return access.reads && result_is_used && is_strong() && !is_async(); }
  // Of `lanes`, those whose part in this event lies in `frontier`.
  Mask lanes_in(const Frontier& frontier, Mask lanes) const {
    return widen(frontier.lanes_through(channel_block, channel, stamp), lanes);
  }
  // A read or a tcgen05.st that a warp makes as one is over for every lane when it is over for any.
  Mask widen(Mask known, Mask lanes) const {
    const bool ends_as_one = access.whole_warp && (!access.writes || access.agent == Agent::TensorStore);
    return ends_as_one && (known & lanes) != 0 ? lanes : known & lanes;
  }
};

// PTX ISA 8.7, for accesses of different threads to overlapping bytes.
inline bool are_morally_strong(const Event& one, const Event& other) {
  if (!one.is_strong() || !other.is_strong()) return false;
  const Scope needed = scope_between(one.seat, other.seat);
  const auto scalar_bytes = [](const Event& event) {
    return event.access.element_bytes / (event.access.is_packed ? 2 : 1);
  };
  return one.access.scope >= needed && other.access.scope >= needed && one.access.proxy == other.access.proxy &&
         one.access.alias == other.access.alias &&
         (one.access.element_bytes == other.access.element_bytes || scalar_bytes(one) == scalar_bytes(other));
}

// PTX ISA 8.9.2. `write` is null for what the run found there.
inline bool can_observe(const Event& reader, const Event* write) {
  return write != nullptr && write->purpose == Purpose::Data && !write->is_async() &&
         are_morally_strong(*write, reader);
}

// Lives as long as some byte remembers it, and keeps count of its kind for the memory budget.
class SharedEvent : public Event, public boost::intrusive_ref_counter<SharedEvent, boost::thread_unsafe_counter> {
 public:
  explicit SharedEvent(std::size_t& census) : census_(census) { ++census_; }
  SharedEvent(const SharedEvent&) = delete;
  SharedEvent& operator=(const SharedEvent&) = delete;
  ~SharedEvent() { --census_; }

 private:
  std::size_t& census_;
};

struct Record {
  boost::intrusive_ptr<const SharedEvent> event;
  Mask lanes = 0;
  bool repeats_value = false;
  bool is_first_write = false;  // nothing in this run had written its bytes
};

}  // namespace fenceline::race
