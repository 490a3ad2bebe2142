#include "analysis/race/signals.h"

#include <algorithm>
#include <utility>

namespace fenceline::race {
namespace {

// A pattern of two accesses to one location is missed if the thread uses this many others between them, which can
// only add a hazard.
constexpr std::size_t kLocationsKept = 8;

std::size_t scopes_within(Scope scope) {
  return std::clamp<std::size_t>(static_cast<std::size_t>(scope), 1, std::tuple_size_v<ByScope>);
}

void join_each(ByScope& clocks, const ByScope& others) {
  for (std::size_t at = 0; at < clocks.size(); ++at) clocks[at].join(others[at]);
}

void release_within(Scope scope, ByScope& released, const Clock& clock) {
  for (std::size_t at = 0; at < scopes_within(scope); ++at) released[at].join(clock);
}

Clock acquired_within(Scope scope, const ByScope& offered) {
  Clock clock;
  for (std::size_t at = 0; at < scopes_within(scope); ++at) clock.join(offered[at]);
  return clock;
}

void take_turn_in(FenceOrder& order, WarpClocks& clocks, Mask lane, const Patterns::Operation& fence) {
  clocks.acquire(lane, acquired_within(fence.scope, order.so_far.offered_to(clocks.seat())));
  const Clock known = clocks.published(lane, fence.time);
  Clock before;
  for (const Past past : {Past::Ordered, Past::Sequenced, Past::ThroughExit, Past::ThroughScope})
    before[Past::Sequenced].join(known[past]);
  ByScope released;
  release_within(fence.scope, released, order.staleness == Staleness::Chosen ? known : before);
  order.so_far.add(clocks.seat(), released);
}

// For each scope, the number of the one that holds the seat.
std::array<std::uint32_t, std::tuple_size_v<ByScope>> groups_of(const Seat& seat) {
  return {seat.block, seat.cluster, seat.device, 0};
}

}  // namespace

void Signal::add(const Seat& from, const ByScope& released) {
  const auto groups = groups_of(from);
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (released[at].empty()) continue;
    std::shared_ptr<Node>* link = &to_groups_[at];
    for (std::uint32_t rest = groups[at];; link = &(*link)->children[rest % kFanOut], rest /= kFanOut) {
      if (link->use_count() != 1) *link = *link ? std::make_shared<Node>(**link) : std::make_shared<Node>();
      if (rest == 0) break;
    }
    (*link)->clock.join(released[at]);
  }
}

ByScope Signal::offered_to(const Seat& reader) const {
  const auto groups = groups_of(reader);
  ByScope offered;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    const Node* node = to_groups_[at].get();
    for (std::uint32_t rest = groups[at]; node != nullptr && rest != 0; rest /= kFanOut)
      node = node->children[rest % kFanOut].get();
    if (node != nullptr) offered[at] = node->clock;
  }
  return offered;
}

Patterns::Patterns(const Patterns& other) : started_(other.started_) {
  for (const int lane : Lanes{started_}) lanes_[lane] = std::make_unique<Begun>(*other.lanes_[lane]);
}

Patterns::AtLocation* Patterns::Begun::find(Place place) {
  const auto entry = std::ranges::find(locations, place, &AtLocation::place);
  return entry == locations.end() ? nullptr : &*entry;
}

Patterns::AtLocation& Patterns::Begun::at(Place place) {
  if (AtLocation* known = find(place)) return *known;
  if (locations.size() == kLocationsKept) locations.erase(locations.begin());
  return locations.emplace_back(AtLocation{.place = place});
}

Patterns::Begun& Patterns::begun(int lane) {
  if (!lanes_[lane]) lanes_[lane] = std::make_unique<Begun>();
  started_ |= bit_of(lane);
  return *lanes_[lane];
}

void Patterns::fence(WarpClocks& clocks, const Operation& fence, FenceOrder& order) {
  for (const int lane : Lanes{fence.lanes}) {
    const Mask one = bit_of(lane);
    if (acquires(fence.order) && lanes_[lane])
      clocks.acquire(one, acquired_within(fence.scope, lanes_[lane]->observed));
    if (fence.order == Order::Sc && lanes_[lane])
      clocks.acquire(one, acquired_within(fence.scope, lanes_[lane]->before_next_sc));
    if (fence.order == Order::Sc && order.staleness != Staleness::Never) take_turn_in(order, clocks, one, fence);
    if (!releases(fence.order)) continue;
    std::fill_n(begun(lane).fenced.begin(), scopes_within(fence.scope), clocks.published(one, fence.time));
    if (fence.order != Order::Sc) continue;
    lanes_[lane]->last_sc = fence;
    lanes_[lane]->known_at_last_sc = lanes_[lane]->fenced[0];
  }
}

ByScope Patterns::left_by(const Operation& read) {
  ByScope left;
  Begun* lane = lanes_[first_lane(read.lanes)].get();
  if (lane != nullptr && lane->last_sc.time != 0 && std::exchange(lane->last_sc.place, read.place) != read.place)
    release_within(std::min(read.scope, lane->last_sc.scope), left, lane->known_at_last_sc);
  return left;
}

void Patterns::follow(WarpClocks& clocks, const Operation& write, const ByScope& left) {
  for (const int lane : Lanes{write.lanes}) {
    Begun& own = begun(lane);
    for (std::size_t at = 0; at < scopes_within(write.scope); ++at) own.before_next_sc[at].join(left[at]);
    if (own.last_sc.time > write.time)
      clocks.acquire(bit_of(lane), acquired_within(std::min(write.scope, own.last_sc.scope), left));
  }
}

void Patterns::fence_initializations(const WarpClocks& clocks, Mask lanes, Time time) {
  for (const int lane : Lanes{lanes}) {
    Clock clock;
    clock[Past::Initialized] =
        Frontier(clocks.seat().block, {{channel_of(Agent::Thread, clocks.seat().index), bit_of(lane), time}});
    release_within(Scope::Cluster, begun(lane).fenced, clock);
  }
}

void Patterns::release_only(Mask lanes, Scope scope, const Clock& clock) {
  for (const int lane : Lanes{lanes}) release_within(scope, begun(lane).fenced, clock);
}

Clock Patterns::observed_within(Scope scope, int lane) const {
  return lanes_[lane] ? acquired_within(scope, lanes_[lane]->observed) : Clock{};
}

void Patterns::read(WarpClocks& clocks, const Operation& read, const ByScope& offered) {
  const bool is_acquire = acquires(read.order);
  if (is_acquire) {
    clocks.acquire(read.lanes, acquired_within(read.scope, offered));
    for (const int lane : Lanes{read.lanes & started_}) {
      const AtLocation* earlier = lanes_[lane]->find(read.place);
      if (earlier != nullptr) clocks.acquire(bit_of(lane), acquired_within(read.scope, earlier->observed));
    }
  }
  const std::size_t taken = is_acquire ? scopes_within(read.scope) : 0;
  if (std::all_of(offered.begin() + taken, offered.end(),
                  [&](const Clock& clock) { return clock.empty() || (is_acquire && clock == offered[0]); }))
    return;
  for (const int lane : Lanes{read.lanes}) {
    join_each(begun(lane).observed, offered);
    join_each(begun(lane).at(read.place).observed, offered);
  }
}

ByScope Patterns::write(const WarpClocks& clocks, const Operation& write) {
  ByScope released;
  for (const int lane : Lanes{write.lanes & started_}) {
    join_each(released, lanes_[lane]->fenced);
    if (const AtLocation* earlier = lanes_[lane]->find(write.place)) join_each(released, earlier->released);
  }
  if (!releases(write.order)) return released;
  const Clock now = clocks.published(write.lanes, write.time);
  release_within(write.scope, released,
                 write.vector_began == 0 ? now : clocks.published(write.lanes, write.vector_began - 1));
  if (write.place != 0) release_within(write.scope, begun(first_lane(write.lanes)).at(write.place).released, now);
  return released;
}

}  // namespace fenceline::race
