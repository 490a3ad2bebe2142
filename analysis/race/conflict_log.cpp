#include "analysis/race/conflict_log.h"

#include <ranges>
#include <utility>

namespace fenceline::race {
namespace {

Distance distance_between(const Seat& one, int one_lane, const Seat& other, int other_lane) {
  if (one.warp == other.warp) return one_lane == other_lane ? Distance::Thread : Distance::Warp;
  return one.block == other.block ? Distance::Block : one.cluster == other.cluster ? Distance::Cluster : Distance::Grid;
}

Time time_known_of(const Frontier& frontier, const Seat& seat, int lane) {
  return frontier.time_of(seat.block, channel_of(Agent::Thread, seat.index), lane);
}

// A lane of the write whose thread is the side's, or has it in its past.
std::optional<int> lane_following(const Record& write, const Side& side) {
  const Event& event = *write.event;
  if (!event.is_strong() || event.is_async() || event.purpose == Purpose::MbarrierUse || event.time <= side.event.time)
    return std::nullopt;
  if (event.seat.warp == side.event.seat.warp && has_lane(write.lanes, side.lane)) return side.lane;
  if (time_known_of(event.past, side.event.seat, side.lane) >= side.event.time) return first_lane(write.lanes);
  if (event.seat.warp == side.event.seat.warp && side.event.access.whole_warp && !side.event.access.writes)
    return first_lane(write.lanes);
  return std::nullopt;
}

// Of all that fit, the one with the latest read and the earliest write.
std::optional<Handover> find_handover(const Scene& scene, const Conflict& conflict) {
  const Side& second = conflict.second;
  const Frontier& past = scene.ordering.clocks(second.event.seat.warp).clock_of(second.lane)[Past::Ordered];
  std::optional<Handover> best;
  for (std::uint32_t index = 0; index < scene.grid.warps_per_block(); ++index) {
    const Seat reader = scene.grid.seat_of(second.event.seat.warp - second.event.seat.index + index);
    for (const Entry& read : std::views::reverse(scene.ordering.journal(reader.warp).entries())) {
      if (read.time <= conflict.first.event.time || (best && read.time <= best->read.time)) break;
      if (read.what != Entry::What::Poll && read.what != Entry::What::Pass) continue;
      Mask lanes = past.lanes_through(reader.block, channel_of(Agent::Thread, index), read.time);
      if (reader.warp == second.event.seat.warp) lanes |= bit_of(second.lane);
      const Cell* cell =
          (lanes & read.lanes) == 0 || read.time == second.event.time ? nullptr : scene.shadow.find(read.place);
      if (cell == nullptr) continue;
      for (const Record& write : cell->writes.records()) {
        if (write.event->time > (read.what == Entry::What::Pass ? read.through : read.time)) break;
        const std::optional<int> lane = lane_following(write, conflict.first);
        if (!lane) continue;
        best = Handover{{*write.event, *lane}, reader, first_lane(lanes & read.lanes), read};
        break;
      }
    }
  }
  if (!best) return best;
  best->write.journal = scene.ordering.journal(best->write.event.seat.warp).excerpt_from(conflict.first.event.time);
  best->reader_journal = scene.ordering.journal(best->reader.warp).excerpt_from(best->read.time);
  return best;
}

void find_pass(const Scene& scene, Conflict& conflict, Place mbarrier) {
  const Seat& seat = conflict.second.event.seat;
  for (std::uint32_t index = 0; index < scene.grid.warps_per_block(); ++index) {
    for (const Entry& entry : scene.ordering.journal(seat.warp - seat.index + index).entries()) {
      if (entry.what != Entry::What::Pass || entry.place != mbarrier) continue;
      const bool is_own = index == seat.index && has_lane(entry.lanes, conflict.second.lane);
      if (conflict.pass && std::pair(is_own, entry.time) < std::pair(conflict.is_own_pass, conflict.pass->time))
        continue;
      conflict.pass = entry;
      conflict.is_own_pass = is_own;
    }
  }
}

std::optional<Entry> find_neighbours_signal(const Side& first, const Frontier& past) {
  for (const Entry& entry : std::views::reverse(*first.journal)) {
    if (entry.time <= first.event.time) break;
    const bool signals = entry.what == Entry::What::Release || entry.what == Entry::What::Fence;
    if (signals && entry.lanes != 0 && !has_lane(entry.lanes, first.lane) &&
        time_known_of(past, first.event.seat, first_lane(entry.lanes)) >= entry.time)
      return entry;
  }
  return std::nullopt;
}

void gather_evidence(const Scene& scene, Conflict& conflict) {
  const Side& second = conflict.second;
  const Frontier& past = scene.ordering.clocks(second.event.seat.warp).clock_of(second.lane)[Past::Ordered];
  conflict.known_through = conflict.distance == Distance::Thread
                               ? second.event.time
                               : time_known_of(past, conflict.first.event.seat, conflict.first.lane);
  if (conflict.lack != Lack::Order && conflict.lack != Lack::ScopeOfRefill) return;
  const Clock& clock = scene.ordering.clocks(second.event.seat.warp).clock_of(second.lane);
  conflict.lacks_only_scope =
      conflict.first.event.lanes_in(clock[Past::ThroughScope], bit_of(conflict.first.lane)) != 0;
  if (conflict.distance != Distance::Thread) conflict.handover = find_handover(scene, conflict);
  if (conflict.distance > Distance::Warp) conflict.neighbours_signal = find_neighbours_signal(conflict.first, past);
  if (const Place mbarrier = mbarrier_of(conflict.first)) find_pass(scene, conflict, mbarrier);
}

}  // namespace

Place mbarrier_of(const Side& side) {
  const Agent agent = side.event.access.agent;
  if (agent != Agent::Copy && agent != Agent::TensorPipe) return side.event.access.mbarrier;
  const Entry::What signal = agent == Agent::Copy ? Entry::What::CopiesArrive : Entry::What::TensorCommit;
  for (const Entry& entry : *side.journal) {
    const bool follows = entry.time > side.event.time && has_lane(entry.lanes, side.lane);
    if (follows && entry.what == signal) return entry.place;
  }
  return 0;
}

void ConflictLog::add(const Scene& scene, Lack lack, const Record& first, Mask lanes, const Record& second, Place place,
                      std::uint64_t bytes) {
  const Event& one = *first.event;
  const Event& other = *second.event;
  const int one_lane = first_lane(lanes);
  const Mask other_lanes = second.lanes & ~bit_of(one_lane);
  const int other_lane = first_lane(other_lanes != 0 && one.seat.warp == other.seat.warp ? other_lanes : second.lanes);
  const Distance distance = distance_between(one.seat, one_lane, other.seat, other_lane);
  const bool has_first_write = first.is_first_write || second.is_first_write;
  const Key key{one.op, other.op, lack, distance, has_first_write, one.launch, one.access.writes, one.access.agent};
  bool is_new = false;
  if (!last_ || last_->first != key) {
    const auto entry = numbers_.try_emplace(key, conflicts_.size());
    last_ = *entry.first;
    is_new = entry.second;
  }
  if (!is_new) {
    ++conflicts_[last_->second].count;
    conflicts_[last_->second].first_lanes |= lanes;
    return;
  }
  Conflict conflict{lack, {one, one_lane}, {other, other_lane}, distance, place, bytes, has_first_write};
  conflict.first_lanes = lanes;
  // Agents that no grid seats have no journals.
  if (scene.grid.blocks != 0) {
    conflict.first.journal = scene.ordering.journal(one.seat.warp).excerpt_from(one.time);
    conflict.second.journal = scene.ordering.journal(other.seat.warp).excerpt_from(other.time);
    if (lack != Lack::OrderBeforeExit) gather_evidence(scene, conflict);
  }
  hazard_count_ += is_tolerated(lack) ? 0 : 1;
  conflicts_.push_back(std::move(conflict));
}

}  // namespace fenceline::race
