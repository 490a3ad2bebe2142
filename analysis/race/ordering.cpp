#include "analysis/race/ordering.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace fenceline::race {
namespace {

// A mark on this channel of block 0 stands for a griddepcontrol.wait, and one on those below it for a whole launch.
constexpr Channel kGridWaitChannel = ~Channel{0};
constexpr Channel kWorkChannel = kGridWaitChannel - (1 << 20);
constexpr std::uint64_t kTensorMapBytes = 128;
constexpr std::size_t kAcquisitionsKept = 64;
constexpr std::size_t kReadPlacesKept = 1 << 14;  // to forget them can only add a hazard

constexpr Channel channel_of_launch(std::uint16_t launch) { return kGridWaitChannel - 1 - launch; }

Frontier whole_of(Channel channel) { return Frontier(0, {{channel, kAllLanes, 1}}); }

}  // namespace

void Ordering::begin(const Grid& grid, const Moorings& moorings) {
  grid_ = &grid;
  moorings_ = moorings;
  points_[moorings.end][Past::Ordered].join(whole_of(channel_of_launch(grid.launch)));
  warps_in_grids_ = std::max(warps_in_grids_, grid.first.warp + grid.blocks * grid.warps_per_block());
}

void Ordering::seat(const Seat& seat) {
  warps_[seat.warp] = std::make_shared<WarpState>(WarpState{.clocks = WarpClocks(seat)});
  warps_[seat.warp]->clocks.acquire(kAllLanes, points_[moorings_.start]);
}

void Ordering::make_own(std::uint32_t warp) {
  if (!warps_[warp]) return seat(grid_->seat_of(warp));
  warps_[warp] = std::make_shared<WarpState>(*warps_[warp]);
}

Point Ordering::new_point() {
  points_.emplace_back();
  return points_.size() - 1;
}

void Ordering::mark(Point point, std::uint32_t series, Time time) {
  points_[point][Past::Ordered].join(Frontier(series, {{kWorkChannel, kAllLanes, time}}));
}

bool Ordering::has_mark(const Frontier& past, std::uint32_t series, Time time) {
  return past.lanes_through(series, kWorkChannel, time) != 0;
}

Clock Ordering::published_by(const Actor& actor, Order order) {
  WarpState& warp = state_of(actor.warp);
  if (order != Order::Relaxed) return warp.clocks.published(actor.lanes, actor.time);
  return warp.patterns.write(warp.clocks, {actor.lanes, actor.time, order, Scope::Cluster})[1];
}

void Ordering::arrive(const Actor& actor, Point point, Order order) { points_[point].join(published_by(actor, order)); }

// Only the warps of a grid have journals.
void Ordering::note(const Actor& actor, Entry entry) {
  if (actor.warp >= warps_in_grids_) return;
  entry.lanes = actor.lanes;
  entry.op = actor.op;
  entry.time = actor.time;
  journals_[actor.warp].add(entry);
}

Patterns::Operation Ordering::operation_of(const Actor& actor, Place place) const {
  const OpTraits& op = grid_->ops[actor.op];
  return {actor.lanes, actor.time, op.order, std::min(op.scope, grid_->widest_scope), place};
}

Patterns::Operation Ordering::operation_of(const Actor& actor, const MemoryAccess& access, Place place) const {
  return {actor.lanes, actor.time,         access.order, std::min({access.scope, access.reach, grid_->widest_scope}),
          place,       access.vector_began};
}

void Ordering::fence(const Actor& actor, Fence fence, Place tensor_map) {
  WarpState& warp = state_of(actor.warp);
  switch (fence) {
    case Fence::Memory:
      note(actor, {.what = Entry::What::Fence});
      return warp.patterns.fence(warp.clocks, operation_of(actor), fence_order_);
    case Fence::MbarrierInit: return warp.patterns.fence_initializations(warp.clocks, actor.lanes, actor.time);
    case Fence::Alias: return warp.clocks.fence(Past::FencedAlias, actor.lanes, actor.time);
    case Fence::TensorMapRelease: return warp.clocks.fence(Past::MapReleased, actor.lanes, actor.time);
    case Fence::TensorMapAcquire: return acquire_tensor_map(actor, tensor_map);
    case Fence::BeforeThreadSync: return fence_before_thread_sync(actor);
    case Fence::AfterThreadSync: return fence_after_thread_sync(actor);
    case Fence::RestrictedRelease: return release_own_shared(actor);
    case Fence::RestrictedAcquire: return acquire_shared(actor);
    default: return fence_async_proxy(actor, fence);
  }
}

// PTX ISA, membar/fence: .sync_restrict limits a fence to the objects of one state space.
void Ordering::release_own_shared(const Actor& actor) {
  WarpState& warp = state_of(actor.warp);
  for (const int lane : Lanes{actor.lanes}) {
    const Clock known = warp.clocks.published(bit_of(lane), actor.time);
    Clock released;
    for (const Past past : {Past::Ordered, Past::OwnShared, Past::AnyShared})
      released[Past::OwnShared].join(known[past].of_block(warp.clocks.seat().block));
    released[Past::FencedShared] = known[Past::FencedShared];
    warp.patterns.release_only(bit_of(lane), Scope::Cluster, released);
  }
}

void Ordering::acquire_shared(const Actor& actor) {
  WarpState& warp = state_of(actor.warp);
  for (const int lane : Lanes{actor.lanes}) {
    Clock observed = warp.patterns.observed_within(Scope::Cluster, lane);
    observed[Past::AnyShared].join(std::exchange(observed[Past::Ordered], {}));
    warp.clocks.acquire(bit_of(lane), observed);
  }
}

void Ordering::fence_async_proxy(const Actor& actor, Fence fence) {
  note(actor, {.what = Entry::What::ProxyFence});
  WarpClocks& warp = clocks(actor.warp);
  const bool has_peers = grid_->blocks_per_cluster > 1;
  if (fence == Fence::AsyncProxy || fence == Fence::AsyncProxyGlobal)
    warp.fence(Past::FencedGlobal, actor.lanes, actor.time);
  if (fence == Fence::AsyncProxyGlobal) return;
  if (fence == Fence::AsyncProxyBlock && has_peers) return warp.fence_own_block(actor.lanes, actor.time);
  warp.fence(Past::FencedShared, actor.lanes, actor.time);
  if (has_peers) warp.fence(Past::FencedPeer, actor.lanes, actor.time);
}

void Ordering::synchronize_warp(const Actor& actor) {
  note(actor, {.what = Entry::What::WarpSync});
  WarpClocks& warp = clocks(actor.warp);
  warp.adopt(actor.lanes, warp.published(actor.lanes, actor.time));
}

void Ordering::arrive_at_barrier(const Actor& actor, int barrier) {
  const Seat& seat = clocks(actor.warp).seat();
  note(actor, {.what = Entry::What::Barrier});
  if (barrier != kClusterBarrier) return blocks_[seat.block].arrived[barrier].join(published_by(actor, Order::Release));
  clusters_[seat.cluster].arrived.join(published_by(actor, grid_->ops[actor.op].order));
}

void Ordering::complete_barrier(std::uint32_t block, int barrier, std::span<const Actor> waiters) {
  if (barrier == kClusterBarrier) {
    ClusterState& cluster = clusters_[block];
    cluster.completed = std::exchange(cluster.arrived, {});
    cluster.completed[Past::ThroughExit].join(cluster.exited);
    return;
  }
  BlockState& state = blocks_[block];
  Clock clock = std::exchange(state.arrived[barrier], {});
  if (waiters.empty()) return;
  // A thread that has arrived may exit before or after the barrier completes.
  const bool has_arrivers = !clock.empty();
  std::vector<Mark> marks;
  std::uint64_t threads = 0;
  for (const Actor& waiter : waiters) {
    clocks(waiter.warp).publish(waiter.lanes, waiter.time, clock, marks);
    threads += std::popcount(waiter.lanes);
  }
  clock[Past::Ordered].join(
      Frontier(block, std::move(marks), threads == grid_->threads_per_block ? waiters[0].time : 0));
  if (grid_->ops[waiters[0].op].waits_for_block && !has_arrivers)
    clock[Past::ThroughExit].join(state.exited[Past::Ordered]);
  for (const Actor& waiter : waiters) {
    WarpState& warp = state_of(waiter.warp);
    warp.clocks.adopt(waiter.lanes, clock);
    warp.last_barrier = waiter.op;
    note(waiter, {.what = Entry::What::Barrier});
  }
}

void Ordering::wait_for_cluster(const Actor& actor) {
  WarpState& warp = state_of(actor.warp);
  warp.clocks.acquire(actor.lanes, clusters_[warp.clocks.seat().cluster].completed);
  warp.last_barrier = actor.op;
  blocks_[warp.clocks.seat().block].met_cluster = true;
}

bool Ordering::knows_block_started(const WarpClocks& clocks, int lane, std::uint32_t block) {
  const Clock& clock = clocks.clock_of(lane);
  return blocks_[clocks.seat().block].met_cluster || clock[Past::Ordered].mentions(block) ||
         clock[Past::ThroughScope].mentions(block);
}

void Ordering::wait_for_prerequisite(const Actor& actor) {
  note(actor, {.what = Entry::What::GridWait});
  Clock clock;
  if (moorings_.prerequisite) {
    clock = points_[*moorings_.prerequisite];
    link(*moorings_.prerequisite, moorings_.end);
  }
  if (grid_->is_judged || grid_->has_peers) clock[Past::Ordered].join(whole_of(kGridWaitChannel));
  clocks(actor.warp).acquire(actor.lanes, clock);
}

bool Ordering::follows_launch(const WarpClocks& clocks, int lane, std::uint16_t launch) {
  return clocks.clock_of(lane)[Past::Ordered].lanes_through(0, channel_of_launch(launch), 1) != 0;
}

bool Ordering::follows_grid_wait(const WarpClocks& clocks, int lane) {
  return clocks.clock_of(lane)[Past::Ordered].lanes_through(0, kGridWaitChannel, 1) != 0;
}

void Ordering::commit(const Actor& actor, Agent agent) { note(actor, {.what = Entry::What::Commit, .agent = agent}); }

void Ordering::wait(const Actor& actor, Agent agent, Time through) {
  note(actor, {.what = Entry::What::Wait, .agent = agent, .through = through});
  clocks(actor.warp).complete(agent, actor.lanes, through);
}

const Signal* Ordering::signal_at(Place place) const {
  const auto flag = flags_.find(place);
  return flag == flags_.end() ? nullptr : &flag->second;
}

bool Ordering::read_flag(const Actor& actor, const Event& event, Place place, const Event* latest,
                         const Signal* signal) {
  WarpState& warp = state_of(actor.warp);
  if (latest != nullptr && latest->is_strong() && (event.result_is_used || acquires(event.access.order))) {
    note(actor, {.what = Entry::What::Poll, .place = place});
  }
  const bool is_signalled = signal != nullptr && can_observe(event, latest);
  if (!is_signalled && !acquires(event.access.order)) return false;
  warp.patterns.read(warp.clocks, operation_of(actor, event.access, place),
                     is_signalled ? signal->offered_to(event.seat) : ByScope{});
  return is_signalled;
}

ByScope Ordering::released_by(const Actor& actor, const Event& event, Place place) {
  WarpState& warp = state_of(actor.warp);
  return warp.patterns.write(warp.clocks, operation_of(actor, event.access, place));
}

void Ordering::note_look(const Actor& actor, const Event& event, Place place, const Record* missed) {
  const ByScope left = state_of(actor.warp).patterns.left_by(operation_of(actor, event.access, place));
  if (!left[0].empty()) {
    if (left_by_reads_.size() == kReadPlacesKept) left_by_reads_.clear();
    left_by_reads_[place].add(event.seat, left);
  }
  if (missed == nullptr || left[0].empty() || !warps_[missed->event->seat.warp]) return;
  Signal own;
  own.add(event.seat, left);
  follow_reads(*missed->event, missed->lanes, own);
}

void Ordering::follow_reads(const Event& write, Mask lanes, const Signal& left) {
  WarpState& warp = state_of(write.seat.warp);
  warp.patterns.follow(warp.clocks, {lanes, write.time, write.access.order, write.access.scope},
                       left.offered_to(write.seat));
}

void Ordering::write_flag(const Actor& actor, const Event& event, Place place, const Event* latest) {
  if (const auto left = left_by_reads_.find(place); left != left_by_reads_.end())
    follow_reads(event, actor.lanes, left->second);
  if (!flags_.empty() && !(event.access.is_atomic && can_observe(event, latest))) flags_.erase(place);
  const ByScope released = released_by(actor, event, place);
  if (released[0].empty()) return;
  note(actor, {.what = Entry::What::Release});
  flags_[place].add(event.seat, released);
}

void Ordering::arrive_at_mbarrier(const Actor& actor, Place mbarrier) {
  WarpState& warp = state_of(actor.warp);
  note(actor, {.what = Entry::What::Release, .place = mbarrier});
  const ByScope released = warp.patterns.write(warp.clocks, operation_of(actor));
  MbarrierSignal::Arrivals& arrivals = mbarriers_[mbarrier].so_far;
  arrivals.signal.add(warp.clocks.seat(), released);
  if (owner_of(mbarrier) != warp.clocks.seat().block) {
    arrivals.any_scope.join(released[0][Past::Ordered]);
    arrivals.fenced.join(released[0][Past::FencedShared]);
  }
  arrivals.any_scope.join(released[0][Past::ThroughScope]);
}

void Ordering::land_copies(const Actor& issuer, Place mbarrier) {
  const Seat seat = grid_->seat_of(issuer.warp);
  mbarriers_[mbarrier].so_far.landed.join(
      Frontier(seat.block, {{channel_of(Agent::Copy, seat.index), issuer.lanes, issuer.time}}));
}

// A phase that ends with operations in flight vouches for none of them: any could have been the late one.
void Ordering::complete_phase(Place mbarrier, Time time, bool settled) {
  MbarrierSignal& state = mbarriers_[mbarrier];
  const Mark all_issued{channel_of(Agent::Mbarrier, offset_of(mbarrier)), kAllLanes, time};
  if (settled) state.so_far.landed.join(Frontier(owner_of(mbarrier), {all_issued}));
  state.so_far.through = time;
  state.completed = state.so_far;
  ++state.phases;
}

void Ordering::pass_mbarrier(const Actor& actor, Place mbarrier) {
  WarpState& warp = state_of(actor.warp);
  MbarrierSignal& state = mbarriers_[mbarrier];
  state.seen_through = state.completed.through;
  Entry& last = warp.passes[mbarrier];
  const bool is_repeat = last.through == state.completed.through && (last.lanes & actor.lanes) != 0;
  last = {.what = Entry::What::Pass,
          .is_stale = is_repeat || state.phases == 0,
          .lanes = actor.lanes,
          .through = state.completed.through,
          .place = mbarrier};
  note(actor, last);

  ByScope offered = state.completed.signal.offered_to(warp.clocks.seat());
  if (offered[1] == offered[0]) offered[1] = {};
  offered[0].join(state.completed.committed);
  offered[0][Past::Ordered].join(state.completed.landed);
  offered[0][Past::ThroughScope].join(state.completed.any_scope);
  offered[0][Past::FencedShared].join(state.completed.fenced);
  warp.patterns.read(warp.clocks, operation_of(actor, mbarrier), offered);
}

Time Ordering::phases_seen_through(Place mbarrier) const {
  const auto entry = mbarriers_.find(mbarrier);
  return entry == mbarriers_.end() ? 0 : entry->second.seen_through;
}

void Ordering::acquire_tensor_map(const Actor& actor, Place place) {
  const WarpClocks& warp = clocks(actor.warp);
  std::vector<MapAcquisition>& acquisitions = blocks_[warp.seat().block].tensor_maps[place / kTensorMapBytes];
  for (const int lane : Lanes{actor.lanes}) {
    const Frontier& released = warp.clock_of(lane)[Past::MapReleased];
    if (acquisitions.empty() || acquisitions.back().time != actor.time || acquisitions.back().released != released) {
      if (acquisitions.size() == kAcquisitionsKept) acquisitions.erase(acquisitions.begin());
      acquisitions.push_back({warp.seat(), 0, actor.time, released});
    }
    acquisitions.back().lanes |= bit_of(lane);
  }
}

std::optional<Lack> Ordering::lack_for_tensor_map(const WarpClocks& clocks, int lane, Place place,
                                                  const Record* write) {
  const Clock& clock = clocks.clock_of(lane);
  const auto holds_write = [&](const Frontier& released) {
    return write == nullptr || write->event->lanes_in(released, write->lanes) == write->lanes;
  };
  for (const MapAcquisition& acquisition : blocks_[clocks.seat().block].tensor_maps[place / kTensorMapBytes]) {
    Mask known = clock[Past::Ordered].lanes_through(
        acquisition.seat.block, channel_of(Agent::Thread, acquisition.seat.index), acquisition.time);
    if (acquisition.seat.warp == clocks.seat().warp) known |= bit_of(lane);
    if ((known & acquisition.lanes) != 0 && holds_write(acquisition.released)) return std::nullopt;
  }
  return write == nullptr                        ? Lack::HostMapAcquire
         : holds_write(clock[Past::MapReleased]) ? Lack::MapAcquire
                                                 : Lack::MapRelease;
}

void Ordering::exit_threads(const Actor& actor) {
  const WarpClocks& warp = clocks(actor.warp);
  const Clock clock = warp.published(actor.lanes, actor.time);
  blocks_[warp.seat().block].exited.join(clock);
  if (grid_->has_peers) points_[moorings_.end].join(clock);
  if (grid_->blocks_per_cluster > 1) clusters_[warp.seat().cluster].exited.join(clock[Past::Ordered]);
}

void Ordering::forget_block(const Seat& seat) {
  const std::uint32_t first = seat.warp - seat.index;
  for (std::uint32_t warp = first; warp < first + grid_->warps_per_block(); ++warp) {
    warps_[warp].reset();
    journals_[warp].close();
  }
  blocks_.erase(seat.block);
  mbarriers_.erase(mbarriers_.lower_bound(shared_place(seat.block, 0)),
                   mbarriers_.lower_bound(shared_place(seat.block + 1, 0)));
  if (++clusters_[seat.cluster].exited_blocks == grid_->blocks_per_cluster) clusters_.erase(seat.cluster);
}

std::size_t Ordering::allocated_bytes() const {
  constexpr std::size_t kTypicalSignalBytes = 640;
  return (flags_.size() + left_by_reads_.size() + 2 * mbarriers_.size()) * kTypicalSignalBytes;
}

}  // namespace fenceline::race
