#include "analysis/race/detector.h"

#include <algorithm>
#include <tuple>

#include "analysis/race/access_check.h"
#include "analysis/race/tensor_check.h"

namespace fenceline::race {
namespace {

constexpr std::uint8_t kMbarrierBytes = 8;

// A step makes one event for each way in which it touches memory.
auto manner_of(const MemoryAccess& access) {
  return std::tuple(access.reads, access.writes, access.agent, access.proxy, access.order, access.mbarrier,
                    access.tensor_op);
}

}  // namespace

Detector::Detector(Settings settings)
    : most_conflicts_(settings.most_conflicts),
      keeps_every_access_(settings.staleness == Staleness::Chosen),
      volatiles_(settings.volatiles),
      survey_(std::move(settings.survey)),
      ordering_(settings.staleness),
      arrays_(std::move(settings.arrays)),
      stale_reads_(settings.staleness, settings.seed) {}

void Detector::begin(const Grid& grid, const Moorings& moorings) {
  grid_ = &grid;
  ordering_.begin(grid, moorings);
  stored_.begin(grid);
  lists_ops_before_grid_wait_ =
      grid.is_judged && !moorings.prerequisite && std::ranges::any_of(grid.ops, &OpTraits::waits_for_grid);
}

std::size_t Detector::peak_bytes() const { return std::max(peak_bytes_, allocated_bytes()); }

Record Detector::record_of(const Actor& actor, const MemoryAccess& access, Purpose purpose) {
  if (!step_events_.empty() && (step_events_[0]->time != actor.time || step_events_[0]->seat.warp != actor.warp))
    step_events_.clear();
  const Time sees_through = !stale_ ? actor.time : stale_->write ? stale_->write->time : 0;
  for (const auto& known : step_events_) {
    if (known->purpose == purpose && known->sees_through == sees_through &&
        manner_of(known->access) == manner_of(access))
      return {known, actor.lanes, access.repeats_value};
  }
  WarpClocks& clocks = ordering_.clocks(actor.warp);
  const boost::intrusive_ptr<SharedEvent> event = shadow_.new_event();
  event->seat = clocks.seat();
  event->op = actor.op;
  event->time = actor.time;
  event->sees_through = sees_through;
  event->access = access;
  event->purpose = purpose;
  event->launch = grid_->launch;
  event->reaches_everyone = access.scope >= grid_->widest_scope;
  event->is_kept = keeps_every_access_;
  event->result_is_used = grid_->ops[actor.op].result_is_used;
  const bool on_mbarrier = access.agent == Agent::Mbarrier;
  event->channel_block = on_mbarrier ? owner_of(access.mbarrier) : event->seat.block;
  event->channel = channel_of(access.agent, on_mbarrier ? offset_of(access.mbarrier) : event->seat.index);
  event->stamp = access.agent == Agent::Wgmma ? clocks.stamp_wgmma(actor.time) : actor.time;
  event->last_barrier = ordering_.last_barrier(actor.warp);
  if (access.writes && event->is_strong()) event->past = clocks.clock_of(first_lane(actor.lanes))[Past::Ordered];
  step_events_.emplace_back(event);
  return {event, actor.lanes, access.repeats_value};
}

void Detector::accessed(const Actor& actor, const MemoryAccess& access, Place place, std::uint32_t bytes) {
  if (access.writes && access.agent == Agent::Thread) stored_.note_store(actor);
  if (access.order == Order::Weak) return check_lanes(actor, access, place, bytes);
  for (Place element = place; element < place + bytes && volatiles_ != nullptr; element += access.element_bytes) {
    if (grid_->is_judged) volatiles_->note(actor.op, access, element);
    if (!grid_->is_judged && grid_->has_peers && access.reads) volatiles_->note_poll(element);
  }
  MemoryAccess meant = access;
  if (is_volatile_data(actor.op)) meant.order = Order::Weak;
  check_lanes(actor, meant, place, bytes);
  replaced_.reset();
  stale_.reset();
}

std::optional<Halves> Detector::stale_value(const Actor& actor, const MemoryAccess& access, Place place) {
  replaced_.reset();
  if (is_volatile_data(actor.op)) return std::nullopt;
  // After a fence an atomic releases, and the writes that it would come before have acquired nothing from it.
  if (access.is_atomic && ordering_.has_fenced(actor, Scope::Cluster)) return std::nullopt;
  const bool follows_own_block = access.is_atomic && ordering_.has_fenced(actor, Scope::Cta);
  stale_ = stale_reads_.choose(ordering_.clocks(actor.warp), first_lane(actor.lanes), place, access.element_bytes,
                               latest_write(place).get(), follows_own_block);
  return stale_ ? std::optional(stale_->value) : std::nullopt;
}

boost::intrusive_ptr<const SharedEvent> Detector::latest_write(Place place) {
  const Cell* cell = shadow_.find(place);
  return cell == nullptr || cell->writes.empty() ? nullptr : cell->writes.records().back().event;
}

std::optional<Event> Detector::overwrite_under(const Actor& poller, Place place) {
  const Cell* cell = shadow_.find(place);
  if (cell == nullptr || cell->writes.empty()) return std::nullopt;
  const Record& write = cell->writes.records().back();
  const Event& event = *write.event;
  const auto is_later_barrier = [&](const Entry& entry) {
    return entry.what == Entry::What::Barrier && entry.time > event.time;
  };
  if (write.is_first_write || write.repeats_value || event.launch != grid_->launch || event.seat.warp == poller.warp ||
      std::ranges::any_of(ordering_.journal(poller.warp).entries(), is_later_barrier))
    return std::nullopt;
  return event;
}

void Detector::check_lanes(const Actor& actor, const MemoryAccess& access, Place place, std::uint32_t bytes) {
  Record record = record_of(actor, access, Purpose::Data);
  if (access.agent == Agent::BulkWrite && (actor.lanes & (actor.lanes - 1)) != 0 && grid_->is_judged) {
    log_.add(scene(), Lack::OrderOfEqualStores, record, record.lanes, record, place, bytes);
  }
  // Lanes that come together with an asynchronous access have all asked for the same one.
  if (access.whole_warp || record.event->is_async()) return check(record, place, bytes);
  for (const int lane : Lanes{actor.lanes}) {
    record.lanes = bit_of(lane);
    if (!record.event->is_strong()) {
      check(record, place, bytes);
      continue;
    }
    // PTX ISA 8.2.4: a vector access is so many scalar ones.
    for (Place element = place; element < place + bytes; element += access.element_bytes) {
      check_flag({actor.warp, record.lanes, actor.op, actor.time}, record, element);
    }
  }
}

void Detector::check(Record& record, Place place, std::uint64_t bytes, const History* history) {
  ++accesses_;
  const Event& event = *record.event;
  if (survey_ && is_global(place)) survey_(record, place, bytes);
  if (survey_ && !event.is_strong()) return;
  if (is_shared(place)) {
    const std::uint32_t owner = owner_of(place);
    if (owner != event.seat.block && !check_owner(record, place, bytes)) return;
    shared_ends_[owner] = std::max<std::uint32_t>(shared_ends_[owner], offset_of(place) + bytes);
  } else if (lists_ops_before_grid_wait_ &&
             !Ordering::follows_grid_wait(ordering_.clocks(event.seat.warp), first_lane(record.lanes))) {
    ops_before_grid_wait_.insert(event.op);
  }
  if (is_tensor(place)) return check_tensor_access(scene(), log_, stored_, record, place, bytes);
  arrays_.add(*grid_, ordering_, record, place);
  const bool may_lose_tile =
      event.access.writes && is_shared(place) && owner_of(place) == grid_->first.block && grid_->is_judged;
  AccessCheck judge(scene(), log_, stored_, unwritten_, record, history);
  shadow_.update(place, bytes, [&](Cell& cell, Place start, std::uint64_t length) {
    if (may_lose_tile) unread_.note(cell, event, length);
    judge(cell, start, length);
  });
}

// An access follows what it acquires, and is part of what it releases.
void Detector::check_flag(const Actor& actor, Record& record, Place place) {
  const Event& event = *record.event;
  const boost::intrusive_ptr<const SharedEvent> latest = stale_ ? stale_->write : latest_write(place);
  const Signal* signal = stale_ ? &stale_->signal : ordering_.signal_at(place);
  if (event.access.reads) {
    read_flag_ |= ordering_.read_flag(actor, event, place, latest.get(), signal) || event.result_is_used;
    stale_reads_.note_read(record, place);
  }
  if (event.observes()) {
    const Record* newest = stale_ ? &shadow_.find(place)->writes.records().back() : nullptr;
    ordering_.note_look(actor, event, place, newest != nullptr && newest->event != latest ? newest : nullptr);
  }
  if (replaced_ && event.access.writes && (grid_->is_judged || grid_->has_peers))
    stale_reads_.note_write(record, place, {*replaced_, latest, signal != nullptr ? *signal : Signal{}});
  check(record, place, event.access.element_bytes);
  if (!event.access.writes) return;
  wrote_flag_ = true;
  ordering_.write_flag(actor, event, place, latest.get());
}

void Detector::accessed_at_turn(const Actor& actor, const MemoryAccess& access, Place place, std::size_t turn) {
  std::shared_ptr<History>& history = histories_[place];
  if (history.use_count() != 1) history = history ? std::make_shared<History>(*history) : std::make_shared<History>();
  Record record = record_of(actor, access, Purpose::Data);
  const Event& event = *record.event;
  const Version& source = (*history)[turn];
  const bool observes = can_observe(event, source.write.get());
  if (access.reads && event.is_strong()) ordering_.read_flag(actor, event, place, source.write.get(), &source.signal);
  check(record, place, 1, history.get());
  if ((access.reads || access.is_atomic) && !event.is_async()) history->note_read(turn, record, observes);
  if (!access.writes && !access.is_atomic) return;
  Version version{.extends_previous = access.is_atomic && observes};
  if (version.extends_previous) version.signal = source.signal;
  if (event.is_strong() && !event.is_async())
    version.signal.add(event.seat, ordering_.released_by(actor, event, place));
  history->insert_after(turn, record, std::move(version));
}

std::size_t Detector::oldest_visible_turn(const Actor& actor, Place place) const {
  const auto history = histories_.find(place);
  if (history == histories_.end()) return 0;
  return history->second->oldest_visible(ordering_.clocks(actor.warp), first_lane(actor.lanes));
}

void Detector::check_mbarrier(const Actor& actor, Purpose purpose, bool writes, Place mbarrier, bool is_commit) {
  MemoryAccess access{.reads = !writes, .writes = writes};
  if (purpose >= Purpose::MbarrierArrival) {
    access.order = Order::Relaxed;
    access.scope = Scope::Sys;
    access.element_bytes = kMbarrierBytes;
    access.is_atomic = writes;
  }
  if (is_commit) access.agent = Agent::TensorPipe;
  // Threads that initialize an mbarrier by one instruction are taken to give it one count.
  if (const Cell* cell = purpose == Purpose::MbarrierInit ? shadow_.find(mbarrier) : nullptr) {
    access.repeats_value = !cell->writes.empty() && cell->writes.records().back().event->op == actor.op;
  }
  Record record = record_of(actor, access, purpose);
  check(record, mbarrier, kMbarrierBytes);
}

void Detector::mbarrier_used(const Actor& actor, MbarrierEvent event, Place mbarrier) {
  switch (event) {
    case MbarrierEvent::Initialized:
    case MbarrierEvent::Invalidated:
      ordering_.reset_mbarrier(mbarrier);
      return check_mbarrier(actor, event == MbarrierEvent::Initialized ? Purpose::MbarrierInit : Purpose::MbarrierInval,
                            true, mbarrier);
    case MbarrierEvent::Arrived:
      check_mbarrier(actor, Purpose::MbarrierArrival, true, mbarrier);
      return ordering_.arrive_at_mbarrier(actor, mbarrier);
    case MbarrierEvent::Touched:
      if (grid_->ops[actor.op].signals_copies) {
        ordering_.journal(actor.warp)
            .add({.what = Entry::What::CopiesArrive,
                  .lanes = actor.lanes,
                  .op = actor.op,
                  .time = actor.time,
                  .place = mbarrier});
      }
      return check_mbarrier(actor, Purpose::MbarrierUse, true, mbarrier);
    case MbarrierEvent::CopiesArrived: return ordering_.land_copies(actor, mbarrier);
    case MbarrierEvent::Committed:
      check_mbarrier(actor, Purpose::MbarrierUse, true, mbarrier, true);
      return ordering_.commit_to_mbarrier(actor, mbarrier);
    case MbarrierEvent::CommitArrived: return ordering_.land_commit(actor, mbarrier);
    case MbarrierEvent::Passed:
      ordering_.pass_mbarrier(actor, mbarrier);
      return check_mbarrier(actor, Purpose::MbarrierUse, false, mbarrier);
  }
}

// PTX ISA 2.2.2: a peer's shared memory is there only from its start to its exit.
bool Detector::check_owner(const Record& record, Place place, std::uint64_t bytes) {
  const std::uint32_t owner = owner_of(place);
  const auto exit = exits_.find(owner);
  if (!grid_->is_judged) return exit == exits_.end();
  if (exit != exits_.end()) {
    log_.add(scene(), Lack::LiveOwner, exit->second, exit->second.lanes, record, place, bytes);
    return false;
  }
  if (!grid_->starts_together &&
      !ordering_.knows_block_started(ordering_.clocks(record.event->seat.warp), first_lane(record.lanes), owner)) {
    log_.add(scene(), Lack::StartedOwner, record, record.lanes, record, place, bytes);
  }
  return true;
}

Mask Detector::lanes_open_at_exit(std::uint32_t block, const Cell& cell, const Record& record, Place place) {
  const Event& event = *record.event;
  if (event.seat.block == block && !event.is_async()) return 0;
  if (event.purpose != Purpose::Data && event.time <= ordering_.phases_seen_through(place)) return 0;
  // Even a relaxed wait shows that the operation is over.
  const Place mbarrier = event.access.mbarrier;
  if (mbarrier != 0 && owner_of(mbarrier) == block && event.time <= ordering_.phases_seen_through(mbarrier)) return 0;
  if (event.purpose == Purpose::Data && event.is_strong() && event.access.writes && !event.is_async()) {
    const auto saw_it = [&](const Record& read) {
      return read.event->observes() && read.event->seat.block == block && read.event->time > event.time;
    };
    if (std::ranges::any_of(cell.reads.records(), saw_it) || std::ranges::any_of(cell.writes.records(), saw_it))
      return 0;
  }
  const Clock& known = ordering_.known_at_exit(block);
  return record.lanes & ~event.lanes_in(known[Past::Ordered], record.lanes) &
         ~event.lanes_in(known[Past::ThroughExit], record.lanes);
}

void Detector::block_exited(std::uint32_t block, const Actor& last) {
  peak_bytes_ = peak_bytes();
  const Record exit = record_of(last, {}, Purpose::Data);
  shadow_.release(shared_place(block, 0), shared_ends_[block], [&](const Cell& cell, Place place, std::uint64_t bytes) {
    if (!grid_->is_judged || is_tensor(place)) return;
    for (const Trail* trail : {&cell.writes, &cell.reads}) {
      for (const Record& record : trail->records()) {
        const Mask open = lanes_open_at_exit(block, cell, record, place);
        if (open == 0) continue;
        // Only a pair that shares its tensor memory is let off, as CUTLASS and DeepGEMM need.
        const bool lacks_only_scope =
            is_tensor(shared_place(block, shared_ends_[block] - 1)) &&
            record.event->purpose == Purpose::MbarrierArrival &&
            record.event->lanes_in(ordering_.known_at_exit(block)[Past::ThroughScope], open) == open;
        log_.add(scene(), lacks_only_scope ? Lack::ScopeOfRefill : Lack::OrderBeforeExit, record, open, exit, place,
                 bytes);
      }
    }
  });
  if (grid_->blocks_per_cluster > 1) exits_.emplace(block, exit);
  arrays_.forget_block(block);
  meetings_.forget_block(block);
  ordering_.forget_block(exit.event->seat);
}

}  // namespace fenceline::race
