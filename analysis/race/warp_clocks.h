// What lies in the past of each lane of one warp. Lanes are not ordered with each other, but mostly know the same of
// everyone else, so they share a clock; what a lane knows of itself is kept apart until it publishes it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "analysis/race/clock.h"
#include "analysis/race/event.h"
#include "analysis/trace/grid.h"

namespace fenceline::race {

class WarpClocks {
 public:
  explicit WarpClocks(const Seat& seat) : seat_(seat), views_{{kAllLanes, {}}} {}

  const Seat& seat() const { return seat_; }
  const Clock& clock_of(int lane) const;

  // The lanes of `record` that lie in the past of an access by `lanes`. If those act as one, each of them must know
  // of a write, unless `any_will_do`.
  Mask known_lanes(Past past, const Record& record, Mask lanes, bool any_will_do = false) const;
  // The lanes of a warp whose accesses up to `time` the lane follows, if only in a way that gives a note.
  Mask lanes_known_of(const Seat& seat, Time time, int lane, Agent agent = Agent::Thread) const;
  // Whether the lane has itself waited for its operation with this stamp.
  bool has_waited_for(Agent agent, int lane, Time stamp) const {
    return group_index(agent) < waited_.size() && waited_[group_index(agent)][lane] >= stamp;
  }

  // All that the lanes know, and all that they have done up to `time`.
  Clock published(Mask lanes, Time time) const;
  // The same in two parts, for a barrier that gathers many warps.
  void publish(Mask lanes, Time time, Clock& clock, std::vector<Mark>& marks) const;

  void acquire(Mask lanes, const Clock& clock);
  // For a clock that already holds what the lanes published.
  void adopt(Mask lanes, const Clock& clock);
  // A proxy fence: all that is ordered before it is from now on in that past too.
  void fence(Past past, Mask lanes, Time time);
  // The same for a fence that covers only this block's shared memory, in a cluster.
  void fence_own_block(Mask lanes, Time time);

  // A wgmma's stamp is its number in the warp, which is the same in the other warps of its warpgroup.
  Time stamp_wgmma(Time time);
  void complete(Agent agent, Mask lanes, Time through);

 private:
  struct View {
    Mask lanes;
    Clock clock;
  };

  static std::size_t group_index(Agent agent) {
    return static_cast<std::size_t>(agent) - static_cast<std::size_t>(Agent::Copy);
  }
  Mask own_lanes(const Event& event, Mask lanes) const;
  void add_own_marks(Mask lanes, Time time, std::vector<Mark>& marks) const;
  template <typename Change>
  void update(Mask lanes, Change change);

  Seat seat_;
  std::vector<View> views_;
  std::array<PerLane<Time>, 6> waited_{};  // for each agent that completes in groups
  unsigned waited_agents_ = 0;
  std::deque<Time> pending_wgmmas_;
  Time wgmma_count_ = 0;
};

}  // namespace fenceline::race
