// Chooses who runs next, starts blocks, lands asynchronous operations, and runs ops.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "analysis/interpreter/alike/exemplars.h"
#include "analysis/interpreter/failure.h"
#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/ops/wgmma.h"
#include "analysis/interpreter/run.h"
#include "analysis/interpreter/running_grid.h"
#include "analysis/interpreter/step.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint32_t kStepsInTurn = 1 << 14;
constexpr std::uint64_t kPatiencePerWarp = 8;
constexpr std::uint64_t kTurnsBetweenFairOnes = 64;
constexpr std::uint32_t kCalmRoundsOfHang = 8;
constexpr std::size_t kMostHaltedClusters = 8;
constexpr std::uint64_t kStepsBetweenProgress = 1 << 19;
constexpr std::size_t kWaitersPerNewcomer = 2;
// With more warps than this, looking at all of them for each turn would cost more than the turns.
constexpr std::size_t kCrowd = 256;
constexpr std::size_t kTurnsOfListPerWarp = 4;
constexpr int kRoundsOfBlockInCrowd = 16;
constexpr std::size_t kEndedShare = 8;  // of a crowd, ended clusters are removed when one in this many has ended
constexpr std::size_t kStallOdds = 8;
constexpr std::size_t kLongestStallPerWarp = 128;
constexpr std::uint32_t kNoMerge = std::numeric_limits<std::uint32_t>::max();

}  // namespace

class Scheduler {
 public:
  Scheduler(Machine& machine, Limits limits, Exemplars* exemplars)
      : machine_(machine),
        schedule_(machine.schedule),
        limits_(std::move(limits)),
        exemplars_(machine.program.cancels_clusters ? nullptr : exemplars),
        cluster_count_(schedule_.only_clusters.empty() ? machine.shape.grid.count() / machine.shape.cluster.count()
                                                       : schedule_.only_clusters.size()),
        is_random_(schedule_.turns == Schedule::Turns::Random),
        is_ranked_(schedule_.turns == Schedule::Turns::Ranked) {
    limits_.steps = std::min<std::uint64_t>(limits_.steps, std::numeric_limits<Time>::max() / 4);
    machine_.cancel_cluster = [this] { return cancel_cluster(); };
  }

  // One that `shares` the memory stops wherever another grid might help it on.
  RunningGrid::State run(bool shares = false) {
    while (!must_stop()) {
      while (machine_.clusters.size() < (exemplars_ == nullptr ? resident_clusters() : 1) && has_room() &&
             start_next_cluster())
        continue;
      bool ran = is_ranked_ ? run_ranked_turn() : is_random_ ? run_random_turn() : run_round();
      if (ended_clusters_ > (ran && machine_.warps.size() > kCrowd ? machine_.clusters.size() / kEndedShare : 0))
        remove_ended_clusters();
      const auto is_patient = [&] { return machine_.starvation <= kPatiencePerWarp * machine_.warps.size(); };
      if (ran && is_patient()) continue;
      if (land_overdue_transfer() && !ran) continue;
      ran |= run_idle_warps();
      if (ended_clusters_ != 0) remove_ended_clusters();
      if (ran && is_patient()) continue;
      machine_.starvation = 0;
      if (shares && !machine_.some_halted && !machine_.warps.empty() && (started_ == cluster_count_ || !has_room()))
        return waits_for_ever(ran) ? RunningGrid::State::Waiting : RunningGrid::State::Busy;
      if (start_awaited_cluster(ran) || ran) continue;
      if (!machine_.warps.empty() && !machine_.some_halted && !stopped_) diagnose_deadlock(machine_);
      break;
    }
    if (lack_of_room_ && !machine_.outcome.is_stuck) machine_.raise(std::move(*lack_of_room_));
    return RunningGrid::State::Ended;
  }

 private:
  std::uint64_t cluster_bytes() const {
    const std::uint64_t warps =
        (machine_.shape.block.count() + kWarpSize - 1) / kWarpSize * machine_.shape.cluster.count();
    return warps * (sizeof(Warp) + machine_.program.register_count *
                                       (sizeof(Row) + sizeof(Taint) + (machine_.traces ? sizeof(PerLane<Symbol>) : 0)));
  }

  bool stop_for_memory(std::size_t clusters) {
    const std::size_t observed = (machine_.observer == nullptr ? 0 : machine_.observer->allocated_bytes()) +
                                 (exemplars_ == nullptr ? 0 : exemplars_->allocated_bytes());
    const std::uint64_t bytes = clusters * cluster_bytes() + machine_.memory.allocated_bytes() + observed;
    machine_.outcome.peak_bytes = std::max(machine_.outcome.peak_bytes, bytes);
    if (bytes <= limits_.memory_bytes) return false;
    machine_.raise(Halt{Halt::Cause::Budget,
                        fmt::format("the run needs more than its budget of {} MiB of memory; raise --max-memory",
                                    limits_.memory_bytes >> 20)});
    return stopped_ = true;
  }

  bool must_stop() {
    if (stopped_ || stop_for_memory(machine_.clusters.size())) return true;
    if (limits_.on_progress && machine_.outcome.steps >= next_progress_) {
      next_progress_ = machine_.outcome.steps + kStepsBetweenProgress;
      limits_.on_progress(machine_.outcome.steps, started_ * machine_.shape.cluster.count());
    }
    if (exemplars_ != nullptr && exemplars_->has_given_up()) {
      if (exemplars_->left_out() != 0) return stopped_ = true;
      exemplars_ = nullptr;
      for (Warp* warp : machine_.warps) warp->exemplar = nullptr;
    }
    if (machine_.observer != nullptr && machine_.observer->has_seen_enough()) {
      machine_.outcome.was_cut_short = true;
      return stopped_ = true;
    }
    return false;
  }

  // A GPU starts blocks in the order of their numbers, and libraries rely on it, so the other order has no limit.
  bool has_room() const {
    const std::uint64_t most = machine_.occupancy.blocks() / machine_.shape.cluster.count();
    return most == 0 || machine_.clusters.size() < most || schedule_.turns == Schedule::Turns::Backward;
  }

  // Those that poll and count their polls never fall asleep, so they are given a while to give up.
  bool waits_for_ever(bool ran) {
    const auto is_waiting = [&](Warp* warp) { return ready_lanes(*warp) == 0 || polls_in_vain(machine_, *warp); };
    const bool is_calm = std::exchange(progress_seen_, machine_.progress) == machine_.progress;
    calm_rounds_ = is_calm && std::ranges::all_of(machine_.warps, is_waiting) ? calm_rounds_ + 1 : 0;
    return !ran || calm_rounds_ >= kCalmRoundsOfHang;
  }

  // A full GPU would hang here. The run goes on as if it had room, to see whether that is all that is wrong.
  bool start_awaited_cluster(bool ran) {
    if (started_ == cluster_count_ || must_stop()) return false;
    // What only its own cluster can steer waits for no other. Those that have stopped are soon enough to show why.
    if (exemplars_ != nullptr && !machine_.clusters.empty() &&
        (ran || !machine_.some_halted || machine_.clusters.size() == kMostHaltedClusters))
      return false;
    if (!has_room() && !lack_of_room_ && !machine_.some_halted) {
      if (!waits_for_ever(ran)) return false;
      lack_of_room_ = lack_of_room(machine_);
    }
    machine_.outcome.blocks_waited_for_blocks |=
        !ran && !machine_.clusters.empty() && !machine_.some_halted && schedule_.turns != Schedule::Turns::Backward;
    // Each arrival wakes all that wait, so a crowd is joined by a crowd.
    std::size_t more = machine_.clusters.size() / kWaitersPerNewcomer;
    const bool has_started = start_next_cluster();
    for (; has_started && more > 0 && (has_room() || lack_of_room_) && start_next_cluster(); --more) continue;
    return has_started;
  }

  std::uint64_t take_next_cluster() {
    const std::uint64_t turn = schedule_.turns == Schedule::Turns::Backward ? cluster_count_ - 1 - started_ : started_;
    ++started_;
    return schedule_.only_clusters.empty() ? turn : schedule_.only_clusters[turn];
  }

  // One of the extreme schedules refuses every request, so that each cluster also runs by itself.
  bool grants_cancels() const {
    return machine_.program.cancels_clusters &&
           (schedule_.turns != Schedule::Turns::Backward || schedule_.landing != Schedule::Landing::Early);
  }

  // Some must be left to cancel.
  std::uint64_t resident_clusters() const {
    if (!grants_cancels()) return schedule_.resident_clusters;
    return std::clamp<std::uint64_t>(cluster_count_ / 2, 1, schedule_.resident_clusters);
  }

  std::optional<std::uint64_t> cancel_cluster() {
    if (started_ == cluster_count_ || !grants_cancels()) return std::nullopt;
    return take_next_cluster();
  }

  bool start_next_cluster() {
    while (started_ < cluster_count_ && !stop_for_memory(machine_.clusters.size() + 1)) {
      const std::uint64_t number = take_next_cluster();
      if (exemplars_ != nullptr && exemplars_->stand_in_for(number, machine_)) continue;
      machine_.start_cluster(number);
      if (exemplars_ != nullptr) watch(*machine_.clusters.back(), number);
      return true;
    }
    return false;
  }

  void watch(Cluster& cluster, std::uint64_t number) {
    Exemplar* const exemplar = exemplars_->watch(machine_, cluster, number);
    for (Block& block : cluster.blocks) {
      for (Warp& warp : block.warps) warp.exemplar = exemplar;
    }
  }

  void remove_ended_clusters() {
    ended_clusters_ = 0;
    for (std::vector<Warp*>* warps : {&machine_.warps, &runnable_})
      std::erase_if(*warps, [](const Warp* warp) { return warp->block->cluster->live_threads == 0; });
    std::erase_if(machine_.clusters, [&](const std::unique_ptr<Cluster>& cluster) {
      if (cluster->live_threads != 0) return false;
      if (Exemplar* const exemplar = cluster->blocks[0].warps[0].exemplar)
        exemplars_->finish(*exemplar, machine_.traces);
      for (const Block& block : cluster->blocks) {
        const Place base = shared_place(block.number, 0);
        machine_.memory.release(base, machine_.outcome.shared_end);
        machine_.mbarriers.erase(machine_.mbarriers.lower_bound(base),
                                 machine_.mbarriers.lower_bound(shared_place(block.number + 1, 0)));
      }
      return true;
    });
  }

  // What one step issued: the oldest, or any warp's oldest if turns are random.
  bool land_overdue_transfer() {
    Warp* chosen = nullptr;
    std::size_t seen = 0;
    for (Warp* warp : machine_.warps) {
      if (warp->transfers.empty()) continue;
      ++seen;
      if (seen == 1 || (is_random_ ? machine_.random.one_in(seen)
                                   : warp->transfers[0].issuer.time < chosen->transfers[0].issuer.time))
        chosen = warp;
    }
    if (chosen == nullptr) return false;
    const Time issued = chosen->transfers[0].issuer.time;
    while (!chosen->transfers.empty() && chosen->transfers[0].issuer.time == issued)
      land_transfer(machine_, *chosen, 0);
    return true;
  }

  bool is_idle(Warp& warp) const {
    return ready_lanes(warp) != 0 && (warp.stalled_until > machine_.time || polls_in_vain(machine_, warp));
  }
  bool run_unless_idle(Warp& warp) { return !is_idle(warp) && run_turn(warp); }

  // Ends the stalls, or failing that lets each warp that polls in vain look again.
  bool run_idle_warps() {
    bool ran = false;
    for (Warp* warp : machine_.warps) ran |= std::exchange(warp->stalled_until, 0) > machine_.time;
    if (ran) return true;
    for (std::size_t at = 0; at < machine_.warps.size() && !stopped_; ++at) {
      ran |= is_idle(*machine_.warps[at]) && run_turn(*machine_.warps[at]);
    }
    return ran;
  }

  // Only those that complete on an mbarrier may overtake: groups finish in the order of their commits.
  void land_at_random() {
    Warp& warp = *machine_.random.pick(machine_.warps);
    for (std::size_t count = machine_.random.below(warp.transfers.size() + 1); count > 0 && !warp.transfers.empty();
         --count) {
      const std::size_t index = machine_.random.below(warp.transfers.size());
      land_transfer(machine_, warp, warp.transfers[index].bytes ? index : 0);
    }
  }

  // A chain of blocks that wait for each other then needs one round, and not some for each link.
  void run_block_on(Block& block) {
    bool ran = true;
    for (int round = 0; ran && round < kRoundsOfBlockInCrowd; ++round) {
      ran = false;
      for (Warp& warp : block.warps) ran |= !stopped_ && run_unless_idle(warp);
    }
  }

  bool run_round() {
    bool ran = false;
    const std::size_t count = machine_.warps.size();
    for (std::size_t at = 0; at < count && !stopped_; ++at) {
      Warp& warp = *machine_.warps[schedule_.turns == Schedule::Turns::Backward ? count - 1 - at : at];
      if (!run_unless_idle(warp)) continue;
      ran = true;
      if (count > kCrowd) run_block_on(*warp.block);
      must_stop();
    }
    return ran;
  }

  bool run_random_turn() {
    const std::size_t count = machine_.warps.size();
    if (count == 0) return false;
    if (schedule_.landing == Schedule::Landing::Random && machine_.random.one_in(2)) land_at_random();
    if (count > kCrowd) return run_turn_in_crowd();
    constexpr int kBlindPicks = 4;
    for (int pick = 0; pick < kBlindPicks; ++pick) {
      if (run_unless_idle(*machine_.random.pick(machine_.warps))) return true;
    }
    list_runnable_warps();
    return !runnable_.empty() && run_turn(*machine_.random.pick(runnable_));
  }

  void list_runnable_warps() {
    runnable_.clear();
    turns_since_listing_ = 0;
    for (Warp* warp : machine_.warps) {
      if (ready_lanes(*warp) != 0 && !is_idle(*warp)) runnable_.push_back(warp);
    }
  }

  // From a random one on, so that neighbours stay together.
  void list_crowd() {
    list_runnable_warps();
    const auto first = static_cast<std::ptrdiff_t>(machine_.random.below(runnable_.size() + 1));
    std::ranges::rotate(runnable_, runnable_.begin() + first);
    if (machine_.random.one_in(2)) std::ranges::reverse(runnable_);
  }

  // One list serves many turns, which go to those at its end, whose state is then at hand. A warp that waits leaves it,
  // unless it is of the block that has just run.
  bool run_turn_in_crowd() {
    if (runnable_.empty() || ++turns_since_listing_ > kTurnsOfListPerWarp * machine_.warps.size()) list_crowd();
    while (!runnable_.empty()) {
      std::swap(
          runnable_.rbegin()[static_cast<std::ptrdiff_t>(machine_.random.below(std::min(runnable_.size(), kCrowd)))],
          runnable_.back());
      Warp& warp = *runnable_.back();
      const std::uint64_t progress = machine_.progress;
      const bool ran = run_unless_idle(warp);
      if (!ran || warp.yielded != 0) runnable_.pop_back();
      if (ran && progress != machine_.progress && runnable_.size() < kCrowd) {
        for (Warp& peer : warp.block->warps) runnable_.push_back(&peer);
      }
      if (ran) return true;
      if (runnable_.empty() && turns_since_listing_ != 0) list_crowd();
    }
    return false;
  }

  // A warp that has used up a whole turn may be spinning, and goes last.
  std::pair<bool, std::uint64_t> rank_of(const Warp& warp) {
    if (warp.yielded != 0) return {true, machine_.random.next()};
    return {false, Random(Random(schedule_.seed).next() + warp.number).next()};
  }

  bool run_ranked_turn() {
    if (++ranked_turns_ % kTurnsBetweenFairOnes == 0) return run_random_turn();
    Warp* first = nullptr;
    for (Warp* warp : machine_.warps) {
      if (ready_lanes(*warp) == 0 || is_idle(*warp)) continue;
      if (first == nullptr || rank_of(*warp) < rank_of(*first)) first = warp;
    }
    return first != nullptr && run_turn(*first);
  }

  Mask ready_lanes(Warp& warp) const {
    const Mask sleeping = warp.waiting_for(Wait::Change);
    if (sleeping != 0 && warp.slept_at != machine_.progress) warp.wake(sleeping);
    return warp.live & ~warp.blocked;
  }

  // The lanes that are furthest behind go first, which brings them back together after a branch.
  bool choose_lanes(Warp& warp, bool at_random) {
    const Mask ready = ready_lanes(warp) & ~warp.yielded;
    if (ready == 0) return false;
    std::uint32_t chosen = kNoMerge;
    for (const int lane : Lanes{ready}) chosen = std::min(chosen, warp.next_ops[lane]);
    if (at_random) {
      std::size_t paths = 0;
      for_each_group(
          ready, [&](int lane) { return warp.next_ops[lane]; },
          [&](Mask path) {
            ++paths;
            if (paths == 1 || machine_.random.one_in(paths)) chosen = warp.next_ops[first_lane(path)];
          });
    }
    warp.next_op = chosen;
    warp.merge_op = kNoMerge;
    for (const int lane : Lanes{ready}) {
      if (warp.next_ops[lane] == chosen) warp.active |= bit_of(lane);
      if (warp.next_ops[lane] > chosen) warp.merge_op = std::min(warp.merge_op, warp.next_ops[lane]);
    }
    return true;
  }

  bool ends_turn(const Op& op) {
    const bool is_visible = op.category >= Category::Barrier || op.order != Order::Weak ||
                            (op.category == Category::Access && schedule_.simulates);
    return is_visible && std::exchange(ran_visible_op_, true) && machine_.random.one_in(schedule_.switch_odds);
  }

  bool run_turn(Warp& warp) {
    const Mask ready = ready_lanes(warp);
    if (ready == 0) return false;
    if ((ready & ~warp.yielded) == 0) warp.yielded = 0;
    ran_visible_op_ = false;
    std::uint32_t steps_left = kStepsInTurn;
    bool ran = false;
    for (bool goes_on = true; goes_on && choose_lanes(warp, is_ranked_ || (is_random_ && !ran));) {
      ran = true;
      goes_on = run_active_lanes(warp, steps_left);
      warp.set_aside(warp.active);
    }
    if (ran && warp.block->cluster->live_threads == 0) ++ended_clusters_;
    return ran;
  }

  // Returns whether the warp's turn goes on.
  bool run_active_lanes(Warp& warp, std::uint32_t& steps_left) {
    do {
      const Op& op = machine_.program.ops[warp.next_op];
      if (is_random_ && ends_turn(op)) {
        // Some races need one warp to stand still while others do a lot.
        if (machine_.random.one_in(kStallOdds))
          warp.stalled_until = machine_.time + machine_.random.below(kLongestStallPerWarp * machine_.warps.size());
        return false;
      }
      if (machine_.outcome.steps >= limits_.steps) {
        machine_.raise(
            Halt{Halt::Cause::Budget,
                 fmt::format("the run did not end within its budget of {} steps; raise --max-steps", limits_.steps),
                 warp.next_op});
        stopped_ = true;
        return false;
      }
      run_op(warp, op);
      if (--steps_left == 0) {
        warp.yielded |= warp.active;
        ++machine_.starvation;
        return false;
      }
    } while (warp.active != 0 && warp.next_op < warp.merge_op);
    return true;
  }

  void run_op(Warp& warp, const Op& op) {
    ++machine_.outcome.steps;
    ++machine_.time;
    Step step{machine_, warp, op, warp.next_op++, warp.active};
    Outcome::Coverage& coverage = machine_.outcome.coverage[step.index];
    coverage.reached += step.lanes == kAllLanes ? kWarpSize : std::popcount(step.lanes);
    if (!warp.forks.empty()) close_forks(step);
    if (!warp.tensor_load_results.empty()) land_needed_tensor_loads(step);
    const Mask reaching = step.lanes;
    const Shift guard_shift =
        op.guard == kNoGuard || warp.exemplar == nullptr ? kSame : warp.exemplar->enter_guard(step);
    const Taint guard = op.guard == kNoGuard ? Taint{} : apply_guard(step);
    if (step.lanes != 0) {
      coverage.ran = true;
      if (!warp.wgmma_uses.empty()) check_wgmma_registers(step);
      if (op.gathering == Gathering::None) {
        step.run();
      } else {
        gather(step);
      }
    }
    if (op.guard != kNoGuard && !op.out.empty()) spread_guard(step, reaching, guard);
    if (guard_shift != kSame) warp.exemplar->leave_guard(step, reaching, guard_shift);
  }

  void gather(Step& step) {
    Warp& warp = step.warp;
    bool all_here = step.lanes == warp.live;
    if (step.op.gathering == Gathering::Aligned) step.need_uniform_guard();
    if (step.op.gathering == Gathering::Members) {
      step.need_known(step.taint(step.op.in.back()), "which lanes take part");
      const Row& members = step.row(step.op.in.back());
      const Mask strangers =
          lanes_where(step.lanes, [&](int lane) { return !has_lane(static_cast<Mask>(members[lane]), lane); });
      if (strangers != 0)
        step.halt(strangers, Fault::Kind::DivergentBarrier, "is run by a lane that its mask leaves out");
      all_here = lanes_where(step.lanes, [&](int lane) { return (members[lane] & warp.live) != step.lanes; }) == 0;
    }
    if (all_here && step.lanes != 0) return step.run();
    warp.block_lanes(step.lanes, Wait::Warp);
    run_gathered(machine_, warp);
  }

  Machine& machine_;
  const Schedule& schedule_;
  Limits limits_;
  Exemplars* exemplars_;  // null once clusters must run together
  std::uint64_t cluster_count_;
  bool is_random_;
  bool is_ranked_;
  std::uint64_t ranked_turns_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t next_progress_ = kStepsBetweenProgress;
  std::uint64_t progress_seen_ = 0;
  std::uint32_t calm_rounds_ = 0;
  std::optional<Fault> lack_of_room_;
  bool stopped_ = false;
  std::size_t ended_clusters_ = 0;
  bool ran_visible_op_ = false;
  std::vector<Warp*> runnable_;
  std::size_t turns_since_listing_ = 0;
};

namespace {

void set_up(Machine& machine, const Limits& limits) {
  if (machine.traces) machine.memory.start_tracing();
  machine.time = machine.numbering.time;
  machine.occupancy = limits.occupancy;
  machine.outcome.coverage.resize(machine.program.ops.size());
  machine.shared_limit = machine.shape.shared_bytes == 0
                             ? kFirstSharedByte + machine.program.static_shared_bytes
                             : machine.program.dynamic_shared_offset + machine.shape.shared_bytes;
}

}  // namespace

struct RunningGrid::Parts {
  Parts(const Program& program, const LaunchShape& shape, Memory& memory, Schedule own, const Limits& limits,
        Observer* observer, const Numbering& numbering, Guesses* guesses, Exemplars* exemplars)
      : schedule(std::move(own)),
        shape(shape),
        machine{program, this->shape, memory, schedule, observer, numbering, Random(schedule.seed), guesses},
        scheduler(machine, limits, exemplars) {
    set_up(machine, limits);
    for (std::uint64_t at = 0; at < memory.regions()[kParameterRegion].bytes; ++at)
      parameters.push_back(memory.load(region_base(kParameterRegion) + at, 1));
  }

  void take_turn(bool shares, Time now) {
    machine.time = std::max(machine.time, now);
    machine.memory.regions()[kParameterRegion].bytes = parameters.size();
    for (std::size_t at = 0; at < parameters.size(); ++at)
      machine.memory.store(region_base(kParameterRegion) + at, 1, parameters[at]);
    const std::uint64_t progress = machine.progress;
    if (state != State::Ended) state = scheduler.run(shares);
    has_written = machine.progress != progress;
  }

  Schedule schedule;
  LaunchShape shape;
  Machine machine;
  Scheduler scheduler;
  std::vector<Word> parameters;
  State state = State::Busy;
  bool has_written = false;
};

RunningGrid::RunningGrid(const Program& program, const LaunchShape& shape, Memory& memory, const Schedule& schedule,
                         const Limits& limits, Observer* observer, const Numbering& numbering, Guesses* guesses,
                         Exemplars* exemplars)
    : parts_(
          std::make_unique<Parts>(program, shape, memory, schedule, limits, observer, numbering, guesses, exemplars)) {}

RunningGrid::RunningGrid(RunningGrid&&) noexcept = default;
RunningGrid::~RunningGrid() = default;

RunningGrid::State RunningGrid::advance(bool others_wrote, Time now) {
  if (others_wrote) ++parts_->machine.progress;
  parts_->take_turn(true, now);
  return parts_->state;
}

bool RunningGrid::has_written() const { return parts_->has_written; }

Time RunningGrid::time() const { return parts_->machine.time; }

std::string RunningGrid::origin_of(Tag tag) const {
  const Machine& machine = parts_->machine;
  const std::size_t number = tag - kUnknown;
  return number < machine.origins.size() ? describe_op(machine.program, machine.origins[number].op) : "an instruction";
}

Outcome RunningGrid::finish(Time now) {
  if (parts_->state != State::Ended) parts_->take_turn(false, now);
  parts_->machine.outcome.end_time = time();
  return std::move(parts_->machine.outcome);
}

Outcome run(const Program& program, const LaunchShape& shape, Memory& memory, const Schedule& schedule,
            const Limits& limits, Observer* observer, const Numbering& numbering, Guesses* guesses,
            Exemplars* exemplars) {
  Machine machine{program, shape, memory, schedule, observer, numbering, Random(schedule.seed), guesses};
  set_up(machine, limits);
  Scheduler(machine, limits, exemplars).run();
  machine.outcome.end_time = machine.time;
  return std::move(machine.outcome);
}

}  // namespace fenceline::interpreter
