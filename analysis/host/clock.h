// Vector clocks. An agent is a thread, or the copies that one instruction queues; each of its accesses is one tick.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/random.h"

namespace fenceline::host {

// Tells explored states apart.
class Digest {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    ((value_ = Random(value_ ^ static_cast<std::uint64_t>(numbers)).next()), ...);
  }
  template <typename Range>
  void add_all(const Range& numbers) {
    add(numbers.size());
    for (const auto number : numbers) add(number);
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

// Tick 0 stands for the initial values, which every clock has seen.
struct Stamp {
  int agent = 0;
  int tick = 0;
};

class Clock {
 public:
  bool has_seen(Stamp stamp) const {
    return stamp.tick <= (stamp.agent < std::ssize(ticks_) ? ticks_[stamp.agent] : 0);
  }

  void see(Stamp stamp) {
    if (stamp.agent >= std::ssize(ticks_)) ticks_.resize(stamp.agent + 1);
    ticks_[stamp.agent] = std::max(ticks_[stamp.agent], stamp.tick);
  }

  void join(const Clock& other) {
    for (int agent = static_cast<int>(other.ticks_.size()) - 1; agent >= 0; --agent) see({agent, other.ticks_[agent]});
  }

  void digest(Digest& digest) const { digest.add_all(ticks_); }

 private:
  std::vector<int> ticks_;
};

}  // namespace fenceline::host
