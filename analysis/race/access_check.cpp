#include "analysis/race/access_check.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace fenceline::race {
namespace {

// More would only raise the count of a finding that is already made.
constexpr int kMostHazardsInTrail = 32;
constexpr std::size_t kMostOtherWitnesses = 16;  // missing one can only add a hazard
constexpr std::uint32_t kWarpsInWarpgroup = 4;
constexpr std::size_t kMostLaterWrites = 16;  // likewise

// PTX ISA 8.9.2: whether a chain of atomics leads from the write to the reduction.
bool reduction_observes(const History& history, const Event& write, const Event& reduction) {
  std::size_t turn = history.latest();
  while (turn > 0 && history[turn].write.get() != &reduction) --turn;
  for (; turn > 1; --turn) {
    const Event& reader = *history[turn].write;
    const Event& source = *history[turn - 1].write;
    if (!reader.access.is_atomic || !are_morally_strong(source, reader)) return false;
    if (&source == &write) return true;
  }
  return false;
}

}  // namespace

AccessCheck::AccessCheck(const Scene& scene, ConflictLog& log, StoredLoads& stored, UnwrittenReads& unwritten,
                         Record& access, const History* history)
    : scene_(scene),
      log_(log),
      stored_(stored),
      unwritten_(unwritten),
      access_(access),
      history_(history),
      event_(*access.event),
      traits_(scene.grid.ops[event_.op]),
      clocks_(scene.ordering.clocks(event_.seat.warp)),
      lane_(first_lane(access.lanes)),
      likeness_(likeness_of(access)) {}

void AccessCheck::operator()(Cell& cell, Place place, std::uint64_t bytes) {
  cell_ = &cell;
  place_ = place;
  bytes_ = bytes;
  witness_.reset();
  met_equal_store_ = false;
  const bool is_unwritten = cell.writes.empty();
  access_.is_first_write = event_.access.writes && is_unwritten;
  if (!is_unwritten) {
    judge_trail(cell.writes);
    check_mbarrier_lifetime(cell);
  } else if ((event_.access.reads || event_.access.is_atomic) && is_shared(place) &&
             !scene_.grid.is_toolkit_scratch(place) && scene_.grid.is_judged) {
    unwritten_.note(access_, place, bytes);
  }
  if (!event_.access.writes) {
    if (is_unwritten && event_.access.proxy == Proxy::TensorMap &&
        scene_.ordering.lack_for_tensor_map(clocks_, lane_, place, nullptr)) {
      log_lack(Lack::HostMapAcquire, access_, access_.lanes);
    }
    return cell.reads.add(access_);
  }
  if (!cell.reads.empty()) judge_trail(cell.reads);
  // A weak write conflicts with all that its forerunners do, and each of them is either before it or reported.
  if (!event_.is_strong() && !event_.is_kept) {
    cell.reads.clear();
    if (!met_equal_store_) cell.writes.clear();
  }
  cell.writes.add(access_);
}

// PTX ISA, mbarrier: from its init to its inval, only the other mbarrier operations may touch it. Threads that all run
// one init are let pass, as long as nobody has used it.
void AccessCheck::check_mbarrier_lifetime(const Cell& cell) {
  const Record& last = cell.writes.records().back();
  const Purpose purpose = last.event->purpose;
  if (purpose == Purpose::Data || purpose == Purpose::MbarrierInval || event_.purpose > Purpose::MbarrierInit) return;
  if (purpose == Purpose::MbarrierInit && last.event->op == event_.op) return;
  log_lack(Lack::Invalidation, last, last.lanes);
}

void AccessCheck::judge_trail(Trail& trail) {
  const std::span<const Record> all = trail.records();
  const std::span<const Record> records = trail.records_unlike(likeness_);
  const bool needs_only_order = all.size() > 1 && history_ == nullptr && !event_.access.writes &&
                                event_.access.proxy == Proxy::Generic && !event_.access.whole_warp &&
                                !event_.access.non_coherent && records.size() == all.size();
  if (needs_only_order && trail.is_known_to_lie_in(clocks_.clock_of(lane_)[Past::Ordered])) return;

  Since since{.value_is_same = access_.repeats_value};
  if (records.size() < all.size() && likeness_ == kRepeatedStores) {
    judge(all.back(), since);
    met_equal_store_ |= all.size() > 1;
  } else if (records.size() < all.size()) {
    since.value_is_same = false;
  }
  int hazards = 0;
  for (const Record& earlier : std::views::reverse(records)) {
    if (!judge(earlier, since) && ++hazards == kMostHazardsInTrail) break;
    since.value_is_same &= earlier.repeats_value;
    if (!earlier.event->access.is_atomic) since.overwritten_at = earlier.event->time;
  }
  if (needs_only_order && hazards == 0) trail.try_remembering(clocks_.clock_of(lane_)[Past::Ordered]);
}

Mask AccessCheck::unknown_lanes(Past past, const Record& earlier) const {
  return earlier.lanes & ~clocks_.known_lanes(past, earlier, access_.lanes, traits_.follows_its_lanes);
}

// A proxy fence after a read that observed a write lies on the path from that write too.
Mask AccessCheck::unfenced_lanes(Past past, const Record& earlier) const {
  if (history_ != nullptr && history_->is_observed(*earlier.event, past, clocks_, lane_)) return 0;
  return unknown_lanes(past, earlier);
}

bool AccessCheck::log_lack(Lack lack, const Record& earlier, Mask lanes) {
  // Cooperative groups order the lanes that use their scratch by shuffles, which is their own affair.
  if (scene_.grid.is_toolkit_scratch(place_)) return true;
  if (scene_.grid.is_judged) log_.add(scene_, lack, earlier, lanes, access_, place_, bytes_);
  return is_tolerated(lack);
}

bool AccessCheck::judge(const Record& earlier, const Since& since) {
  const Event& other = *earlier.event;
  if (other.launch != event_.launch && Ordering::follows_launch(clocks_, lane_, other.launch)) {
    if (event_.access.non_coherent) return log_lack(Lack::HeldBackLoad, earlier, earlier.lanes);
    const bool needs_acquire =
        event_.access.proxy == Proxy::TensorMap && scene_.ordering.lack_for_tensor_map(clocks_, lane_, place_, nullptr);
    return !needs_acquire || log_lack(Lack::MapAcquire, earlier, earlier.lanes);
  }
  if (history_ != nullptr && is_behind_finished_copy(earlier)) return true;
  Mask open = unknown_lanes(Past::Ordered, earlier);
  if (&other == &event_) open &= ~access_.lanes;
  if (open != 0 && other.access.proxy == Proxy::TensorMap) open &= ~lanes_done_with_map(earlier);
  const bool takes_plain_path = event_.access.proxy == Proxy::Generic && !event_.access.non_coherent;
  if (open == 0) return (takes_plain_path && event_.access.alias == other.access.alias) || judge_ordered(earlier);
  if (are_morally_strong(other, event_)) return true;
  if (is_shared(place_)) {
    open &= unknown_lanes(Past::AnyShared, earlier);
    if (owner_of(place_) == other.channel_block) open &= unknown_lanes(Past::OwnShared, earlier);
  }
  if (other.purpose == Purpose::MbarrierInit) open &= unknown_lanes(Past::Initialized, earlier);
  if (open != 0 && other.is_strong() && other.access.writes && !other.is_async()) {
    open &= ~observed_lanes(earlier, since);
    if (open == 0 && event_.access.proxy == Proxy::Async && witness_ && witness_->is_fenced) return true;
  }
  if (open == 0) return judge_ordered(earlier);
  if (is_behind_finished_reduction(earlier)) return true;
  const Lack lack = lack_of_order(earlier, open, since);
  met_equal_store_ |= lack == Lack::OrderOfEqualStores;
  if ((lack == Lack::BarrierBeforeExit || lack == Lack::ScopeOfRefill) && !judge_ordered(earlier)) return false;
  return log_lack(lack, earlier, open);
}

// What precedes a copy at its destination precedes whatever follows the copy there. A plain copy clears the cell's
// trails, unless every access is kept.
bool AccessCheck::is_behind_finished_copy(const Record& earlier) const {
  return std::ranges::any_of(cell_->writes.records(), [&](const Record& write) {
    const Event& copy = *write.event;
    return copy.is_async() && !copy.is_strong() && copy.time > earlier.event->time &&
           unknown_lanes(Past::Ordered, write) == 0;
  });
}

// A reduction never clears them. A weak access is before it, or has been reported. A strong one must be before it, or
// be a write that it observed.
bool AccessCheck::is_behind_finished_reduction(const Record& earlier) const {
  const Event& other = *earlier.event;
  const std::span<const Record> all = cell_->writes.records();
  return std::ranges::any_of(all.last(std::min(all.size(), kMostLaterWrites)), [&](const Record& write) {
    const Event& reduction = *write.event;
    if (!reduction.is_async() || !reduction.access.is_atomic || unknown_lanes(Past::Ordered, write) != 0) return false;
    if (history_ != nullptr && reduction_observes(*history_, other, reduction)) return true;
    if (reduction.time <= other.time) return false;
    if (!other.is_strong()) return true;
    // Another run may land two reductions the other way round, and no value read would show it.
    if (history_ == nullptr && other.access.writes && !other.is_async() && &write == &all.back()) return true;
    const Mask own = other.seat.warp == reduction.seat.warp && !other.is_async() ? write.lanes : 0;
    return (earlier.lanes & ~own & ~other.lanes_in(reduction.past, earlier.lanes)) == 0;
  });
}

bool AccessCheck::judge_ordered(const Record& earlier) {
  const Event& other = *earlier.event;
  if (event_.access.non_coherent) return log_lack(Lack::Coherence, earlier, earlier.lanes);
  if (event_.access.alias != other.access.alias && unfenced_lanes(Past::FencedAlias, earlier) != 0)
    return log_lack(Lack::ProxyFence, earlier, earlier.lanes);
  if (event_.access.proxy == Proxy::TensorMap) {
    const std::optional<Lack> lack = scene_.ordering.lack_for_tensor_map(clocks_, lane_, place_, &earlier);
    return !lack || log_lack(*lack, earlier, earlier.lanes);
  }
  // The completion of an operation in the async proxy carries its own fence.
  if (event_.access.proxy != Proxy::Async || other.access.proxy != Proxy::Generic) return true;
  const Mask unfenced = unfenced_lanes(fenced_past(other), earlier);
  return unfenced == 0 ||
         log_lack(is_safely_unfenced(earlier) ? Lack::ToleratedProxyFence : Lack::ProxyFence, earlier, unfenced);
}

Past AccessCheck::fenced_past(const Event& generic) const {
  if (!is_shared(place_)) return Past::FencedGlobal;
  return owner_of(place_) == generic.seat.block ? Past::FencedShared : Past::FencedPeer;
}

// Production code leaves out the fence between cp.async and wgmma, which no GPU has been seen to break. A bulk copy
// does overtake a load, but not one whose value has gone on to memory, as that of a finished cp.async has. Triton
// also refills the bytes of an mbarrier that it has invalidated.
bool AccessCheck::is_safely_unfenced(const Record& earlier) {
  const Event& generic = *earlier.event;
  if (generic.purpose == Purpose::MbarrierInval) return true;
  if (generic.access.writes && !generic.is_async()) return has_been_read_back(earlier);
  if (generic.access.writes) return generic.access.agent == Agent::Copy && event_.access.agent == Agent::Wgmma;
  return generic.is_async() || !generic.result_is_used || stored_.is_stored_before(generic, clocks_, lane_);
}

// A bulk copy overtakes a store too, but not one that a finished read has seen. The assembler may drop a load whose
// result is unused, and give a thread its own store from a register.
bool AccessCheck::has_been_read_back(const Record& store) {
  if (!event_.access.writes || !is_shared(place_) || store.event->purpose != Purpose::Data) return false;
  return std::ranges::any_of(cell_->reads.records(), [&](const Record& read) {
    const Event& load = *read.event;
    if (load.is_async() || load.time <= store.event->time || unknown_lanes(Past::Ordered, read) != 0) return false;
    if (scene_.grid.ops[load.op].follows_its_lanes) return true;
    const bool is_own =
        load.seat.warp == store.event->seat.warp && (read.lanes & ~store.lanes) == 0 && !load.access.whole_warp;
    return !is_own && load.result_is_used && stored_.is_stored_before(load, clocks_, lane_);
  });
}

// PTX ISA, cp.async.bulk.wait_group: a bulk group is done with its tensor maps, also those of loads.
Mask AccessCheck::lanes_done_with_map(const Record& copy) const {
  const Event& event = *copy.event;
  const Frontier& past = clocks_.clock_of(lane_)[Past::Ordered];
  const bool is_own = event.seat.warp == event_.seat.warp && clocks_.has_waited_for(Agent::BulkRead, lane_, event.time);
  return (is_own ? bit_of(lane_) : 0) |
         past.lanes_through(event.seat.block, channel_of(Agent::BulkRead, event.seat.index), event.time);
}

// Among the newest `most` records of each trail.
template <typename Fits>
AccessCheck::Witness AccessCheck::latest_witness(const Event& write, std::size_t most, Fits fits) const {
  Witness found;
  for (const Trail* trail : {&cell_->writes, &cell_->reads}) {
    const std::span<const Record> records = trail->records();
    for (const Record& read : std::views::reverse(records.last(std::min(most, records.size())))) {
      if (found.event != nullptr && read.event->time <= found.event->time) break;
      const Mask known =
          read.event->observes() && fits(*read.event) ? read.lanes & ~unknown_lanes(Past::Ordered, read) : 0;
      if (known == 0) continue;
      found = {read.event.get(), bit_of(last_lane(known)) - 1, (known & unknown_lanes(fenced_past(write), read)) == 0};
    }
  }
  return found;
}

// PTX ISA 8.9.5: a write precedes whatever follows a read that observed it, directly or through atomics. So the thread
// that drew the last ticket may reset the counter with a plain store.
Mask AccessCheck::observed_lanes(const Record& write, const Since& since) {
  if (history_ != nullptr) return history_->is_observed(*write.event, Past::Ordered, clocks_, lane_) ? write.lanes : 0;
  const auto saw_it = [&](const Event& read) {
    return read.sees_through >= write.event->time && are_morally_strong(*write.event, read) &&
           (since.overwritten_at == 0 || since.overwritten_at > read.sees_through);
  };
  if (!witness_)
    witness_ = latest_witness(*write.event, std::numeric_limits<std::size_t>::max(), [](const Event&) { return true; });
  if (witness_->event == nullptr) return 0;
  // The latest read may have missed the write, by its scope or its value, where one before it did not.
  if (!saw_it(*witness_->event)) {
    const Witness earlier = latest_witness(*write.event, kMostOtherWitnesses, saw_it);
    if (earlier.event == nullptr) return 0;
    witness_ = earlier;
  }
  return witness_->event == write.event.get() ? witness_->lanes_before : write.lanes;
}

bool AccessCheck::warpgroup_peer_waited(const Event& wgmma) const {
  const std::uint32_t first = wgmma.seat.index - wgmma.seat.index % kWarpsInWarpgroup;
  if (event_.seat.block == wgmma.seat.block && event_.seat.index - first < kWarpsInWarpgroup) return false;
  const Clock& clock = clocks_.clock_of(lane_);
  for (std::uint32_t peer = first; peer < first + kWarpsInWarpgroup; ++peer) {
    for (const Past past : {Past::Ordered, Past::ThroughScope}) {
      if (clock[past].lanes_through(wgmma.seat.block, channel_of(Agent::Wgmma, peer), wgmma.stamp) != 0) return true;
    }
  }
  return false;
}

Lack AccessCheck::lack_of_order(const Record& earlier, Mask lanes, const Since& since) const {
  const Event& other = *earlier.event;
  const auto is_plain_store = [](const Event& event) {
    return event.access.writes && !event.access.is_atomic && !event.is_async();
  };
  if (since.value_is_same && is_plain_store(other) && is_plain_store(event_)) return Lack::OrderOfEqualStores;
  // cuda::pipeline counts its threads out with no release. A use that can really come too late is a fault of its own.
  if (event_.purpose == Purpose::MbarrierInval && other.purpose >= Purpose::MbarrierArrival)
    return Lack::OrderBeforeInval;
  if ((lanes & unknown_lanes(Past::ThroughExit, earlier)) == 0) return Lack::BarrierBeforeExit;
  // A stage that is handed back to its producer as CUTLASS does it: by one thread of a warpgroup, at .cta scope.
  if (event_.access.agent == Agent::Mbarrier && event_.access.writes && is_shared(place_)) {
    const bool is_old_use = !other.access.writes || other.access.agent == Agent::Mbarrier;
    if (is_old_use && (lanes & unknown_lanes(Past::ThroughScope, earlier)) == 0) return Lack::ScopeOfRefill;
    if (other.access.agent == Agent::Wgmma && warpgroup_peer_waited(other)) return Lack::WaitOfEachWarp;
  }
  return Lack::Order;
}

}  // namespace fenceline::race
