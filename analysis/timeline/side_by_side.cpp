// Launches that take turns in one memory.
#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/interpreter/running_grid.h"
#include "analysis/timeline/kernel_chain.h"
#include "support/random.h"

namespace fenceline::timeline {
namespace {

using interpreter::Outcome;
using interpreter::RunningGrid;

interpreter::Limits limits_of(const BoundKernel& kernel, interpreter::Limits limits) {
  limits.occupancy = kernel.occupancy;
  return limits;
}

class TurnTaking {
 public:
  TurnTaking(const KernelChain& chain, const KernelChain::Stage& stage, std::vector<Outcome>& outcomes)
      : chain_(chain), stage_(stage), outcomes_(outcomes), random_(stage.schedule.seed) {}

  void add(std::size_t launch) {
    const BoundKernel& kernel = chain_.kernels()[launch];
    stage_.buffers.set_parameters(kernel.program, kernel.binding);
    players_.push_back({launch, RunningGrid(kernel.program, kernel.shape, stage_.memory, stage_.schedule,
                                            limits_of(kernel, stage_.limits), stage_.detector,
                                            chain_.grids()[launch].first, stage_.guesses)});
  }

  void run() {
    for (Player& player : players_) live_.push_back(&player);
    if (stage_.schedule.turns == interpreter::Schedule::Turns::Backward) std::ranges::reverse(live_);
    while (!live_.empty()) {
      if (stage_.schedule.turns > interpreter::Schedule::Turns::Backward)
        std::swap(live_.front(), live_[random_.below(live_.size())]);
      const auto next = std::ranges::find_if(live_, [&](const Player* player) { return can_go_on(*player); });
      Player& player = next == live_.end() ? *live_.front() : **next;
      std::erase(live_, &player);
      if (take_turn(player)) live_.push_back(&player);
    }
  }

 private:
  struct Player {
    std::size_t launch;
    RunningGrid grid;
    RunningGrid::State state = RunningGrid::State::Busy;
    std::uint64_t writes_seen = 0;
  };

  bool can_go_on(const Player& player) const {
    return player.state == RunningGrid::State::Busy || player.writes_seen != writes_;
  }

  // One that cannot go on gets a turn only when none can, and is then run to its end. Returns whether it lives.
  bool take_turn(Player& player) {
    if (stage_.detector != nullptr)
      stage_.detector->begin(chain_.grids()[player.launch], stage_.moorings[player.launch]);
    const bool is_stuck = !can_go_on(player);
    if (!is_stuck) player.state = player.grid.advance(player.writes_seen != writes_, time_);
    const bool lives = !is_stuck && player.state != RunningGrid::State::Ended;
    if (!lives) outcomes_[player.launch] = player.grid.finish(time_);
    time_ = player.grid.time();
    writes_ += player.grid.has_written() ? 1 : 0;
    player.writes_seen = writes_;
    return lives;
  }

  const KernelChain& chain_;
  const KernelChain::Stage& stage_;
  std::vector<Outcome>& outcomes_;
  Random random_;
  std::deque<Player> players_;
  std::vector<Player*> live_;  // in the order of their next turns
  std::uint64_t writes_ = 0;   // turns that changed memory
  trace::Time time_ = 0;
};

void absorb_outcome(Outcome& whole, const Outcome& part) {
  whole.faults.insert(whole.is_stuck ? whole.faults.begin() : whole.faults.end(), part.faults.begin(),
                      part.faults.end());
  whole.halts.insert(whole.halts.end(), part.halts.begin(), part.halts.end());
  whole.steps += part.steps;
  whole.blocks_waited_for_blocks |= part.blocks_waited_for_blocks;
  whole.is_stuck |= part.is_stuck;
  whole.was_cut_short |= part.was_cut_short;
  whole.schedule_can_matter |= part.schedule_can_matter;
  whole.steering_buffers |= part.steering_buffers;
  whole.shared_end = std::max(whole.shared_end, part.shared_end);
  for (std::size_t op = 0; op < whole.coverage.size(); ++op) whole.coverage[op].add(part.coverage[op]);
}

// What waits for a launch that could not be run to its end has not been shown to hang.
void excuse_hangs(std::vector<Outcome>& outcomes) {
  const auto was_stopped = [](const Outcome& outcome) {
    return !outcome.halts.empty() || outcome.was_cut_short ||
           std::ranges::any_of(outcome.faults, &interpreter::Fault::stopped_threads);
  };
  if (std::ranges::none_of(outcomes, was_stopped)) return;
  for (Outcome& outcome : outcomes) {
    if (std::exchange(outcome.is_stuck, false)) outcome.faults.pop_back();
  }
}

}  // namespace

std::vector<race::Moorings> KernelChain::moor(race::Ordering& ordering) const {
  std::vector<race::Moorings> moorings;
  while (moorings.size() < grids_.size()) moorings.push_back({ordering.new_point(), ordering.new_point()});
  return moorings;
}

std::vector<Outcome> KernelChain::run_side_by_side(const Stage& stage) const {
  std::vector<Outcome> outcomes(kernels_.size());
  // Nothing can race with a setup, so the detector does not see it.
  for (std::size_t launch = 0; launch < setups_; ++launch) {
    const BoundKernel& kernel = kernels_[launch];
    stage.buffers.set_parameters(kernel.program, kernel.binding);
    outcomes[launch] =
        interpreter::run(kernel.program, kernel.shape, stage.memory, {.simulates = stage.schedule.simulates},
                         limits_of(kernel, stage.limits), nullptr, grids_[launch].first, stage.guesses);
  }
  TurnTaking turns(*this, stage, outcomes);
  for (std::size_t launch = setups_; launch < kernels_.size(); ++launch) turns.add(launch);
  turns.run();
  excuse_hangs(outcomes);
  for (std::size_t launch = 0; launch + 1 < kernels_.size(); ++launch) {
    if (grids_[launch].is_judged) absorb_outcome(outcomes.back(), std::exchange(outcomes[launch], {}));
  }
  return outcomes;
}

}  // namespace fenceline::timeline
