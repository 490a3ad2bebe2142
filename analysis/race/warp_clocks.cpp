#include "analysis/race/warp_clocks.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace fenceline::race {

const Clock& WarpClocks::clock_of(int lane) const {
  return std::ranges::find_if(views_, [&](const View& view) { return has_lane(view.lanes, lane); })->clock;
}

Mask WarpClocks::own_lanes(const Event& event, Mask lanes) const {
  if (!event.is_async()) return lanes;
  if (event.access.agent == Agent::Mbarrier || event.access.agent == Agent::TensorPipe) return 0;
  return lanes_where(lanes, [&](int lane) { return has_waited_for(event.access.agent, lane, event.stamp); });
}

Mask WarpClocks::known_lanes(Past past, const Record& record, Mask lanes, bool any_will_do) const {
  const Event& event = *record.event;
  any_will_do |= !event.access.writes || (lanes & (lanes - 1)) == 0;
  Mask own = 0;
  if (event.seat.warp == seat_.warp && past == Past::Ordered && (any_will_do || event.access.whole_warp)) {
    own = event.widen(own_lanes(event, lanes & record.lanes), record.lanes);
    if (own == record.lanes) return own;
  }
  Mask known = any_will_do ? 0 : record.lanes;
  for (const View& view : views_) {
    if ((view.lanes & lanes) == 0) continue;
    const Mask in_view = event.lanes_in(view.clock[past], record.lanes);
    known = any_will_do ? known | in_view : known & in_view;
  }
  return known | own;
}

Mask WarpClocks::lanes_known_of(const Seat& seat, Time time, int lane, Agent agent) const {
  const bool is_own = seat.warp == seat_.warp && (agent == Agent::Thread || has_waited_for(agent, lane, time));
  Mask known = is_own ? bit_of(lane) : 0;
  for (const Past past : {Past::Ordered, Past::ThroughExit, Past::ThroughScope})
    known |= clock_of(lane)[past].lanes_through(seat.block, channel_of(agent, seat.index), time);
  return known;
}

void WarpClocks::add_own_marks(Mask lanes, Time time, std::vector<Mark>& marks) const {
  marks.push_back({channel_of(Agent::Thread, seat_.index), lanes, time});
  for (const Agent agent :
       {Agent::Copy, Agent::BulkRead, Agent::BulkWrite, Agent::Wgmma, Agent::TensorLoad, Agent::TensorStore}) {
    if ((waited_agents_ >> group_index(agent) & 1) == 0) continue;
    const PerLane<Time>& waited = waited_[group_index(agent)];
    for_each_group(
        lanes, [&](int lane) { return waited[lane]; },
        [&](Mask group) {
          const Time through = waited[first_lane(group)];
          if (through != 0) marks.push_back({channel_of(agent, seat_.index), group, through});
        });
  }
}

void WarpClocks::publish(Mask lanes, Time time, Clock& clock, std::vector<Mark>& marks) const {
  for (const View& view : views_) {
    if ((view.lanes & lanes) != 0) clock.join(view.clock);
  }
  add_own_marks(lanes, time, marks);
}

Clock WarpClocks::published(Mask lanes, Time time) const {
  Clock clock;
  std::vector<Mark> marks;
  publish(lanes, time, clock, marks);
  clock[Past::Ordered].join(Frontier(seat_.block, std::move(marks)));
  return clock;
}

template <typename Change>
void WarpClocks::update(Mask lanes, Change change) {
  for (std::size_t at = 0, count = views_.size(); at < count; ++at) {
    const Mask changing = views_[at].lanes & lanes;
    if (changing == 0) continue;
    Clock clock = views_[at].clock;
    change(clock, changing);
    views_[at].lanes &= ~changing;
    lanes &= ~changing;
    const auto twin = std::ranges::find_if(
        views_, [&](const View& view) { return (view.lanes & lanes) == 0 && view.clock == clock; });
    if (twin != views_.end()) {
      twin->lanes |= changing;
    } else {
      views_.push_back({changing, std::move(clock)});
    }
  }
  std::erase_if(views_, [](const View& view) { return view.lanes == 0; });
}

void WarpClocks::acquire(Mask lanes, const Clock& clock) {
  if (!clock.empty()) update(lanes, [&](Clock& own, Mask /*changing*/) { own.join(clock); });
}

void WarpClocks::adopt(Mask lanes, const Clock& clock) {
  std::erase_if(views_, [&](View& view) { return (view.lanes &= ~lanes) == 0; });
  views_.push_back({lanes, clock});
}

// The lanes share one mark, which says more than each knows. That does no harm: a fenced access must be ordered too.
void WarpClocks::fence(Past past, Mask lanes, Time time) {
  update(lanes, [&](Clock& clock, Mask changing) {
    std::vector<Mark> marks;
    add_own_marks(changing, time, marks);
    clock[past].join(clock[Past::Ordered]);
    if (past == Past::FencedShared || past == Past::FencedPeer) {
      for (const Past restricted : {Past::OwnShared, Past::AnyShared}) clock[past].join(clock[restricted]);
    }
    clock[past].join(Frontier(seat_.block, std::move(marks)));
  });
}

// What another block did to a peer's memory is taken to have been done to ours, as it is in a cluster of two.
void WarpClocks::fence_own_block(Mask lanes, Time time) {
  update(lanes, [&](Clock& clock, Mask changing) {
    std::vector<Mark> marks;
    add_own_marks(changing, time, marks);
    clock[Past::FencedShared].join(clock[Past::Ordered].of_block(seat_.block));
    clock[Past::FencedShared].join(Frontier(seat_.block, std::move(marks)));
    clock[Past::FencedPeer].join(clock[Past::Ordered].without_block(seat_.block));
  });
}

Time WarpClocks::stamp_wgmma(Time time) {
  if (pending_wgmmas_.empty() || pending_wgmmas_.back() != time) {
    pending_wgmmas_.push_back(time);
    ++wgmma_count_;
  }
  return wgmma_count_;
}

void WarpClocks::complete(Agent agent, Mask lanes, Time through) {
  if (agent == Agent::BulkWrite) complete(Agent::BulkRead, lanes, through);
  if (agent == Agent::Wgmma) {
    while (!pending_wgmmas_.empty() && pending_wgmmas_.front() <= through) pending_wgmmas_.pop_front();
    through = wgmma_count_ - pending_wgmmas_.size();
  }
  waited_agents_ |= 1U << group_index(agent);
  PerLane<Time>& waited = waited_[group_index(agent)];
  for (const int lane : Lanes{lanes}) waited[lane] = std::max(waited[lane], through);
}

}  // namespace fenceline::race
