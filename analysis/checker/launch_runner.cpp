#include "analysis/checker/launch_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "analysis/checker/leftovers.h"
#include "analysis/checker/rehearsal.h"
#include "analysis/interpreter/flow.h"
#include "analysis/interpreter/run.h"
#include "support/parallel.h"
#include "support/text.h"

namespace fenceline::checker {
namespace {

using interpreter::Outcome;
using interpreter::Schedule;

// An unrolled kernel shows one fault between this many pairs of ops.
constexpr std::size_t kConflictsPerHazard = 64;
// Each repeat can find more words to start at zero, if contents choose them.
constexpr int kMostRepeatsForZeros = 2;
// Which runs are made side by side does not depend on the number of cores, so neither does the report.
constexpr std::uint64_t kStepsWorthAThread = 20'000;
constexpr std::uint64_t kBytesOfRunsAhead = std::uint64_t{256} << 20;

VolatileRoles volatile_roles_in(const KernelGrid& grid) {
  std::vector<bool> is_volatile(grid.ops.size());
  for (std::uint32_t op = 0; op < is_volatile.size(); ++op)
    is_volatile[op] = grid.ops[op].order != Order::Weak && contains(grid.opcode(op), ".volatile");
  if (std::ranges::count(is_volatile, true) == 0) return {};
  return {std::move(is_volatile), ops_that_keep_threads(grid.program())};
}

bool has_equal_stores(const std::vector<Conflict>& conflicts) {
  return std::ranges::any_of(conflicts, [](const Conflict& conflict) {
    const Event& store = conflict.second.event;
    return conflict.lack == Lack::OrderOfEqualStores && store.purpose == Purpose::Data && !store.is_async();
  });
}

std::optional<Event> reset_behind(const Outcome& outcome, interpreter::Memory& memory, Detector& detector) {
  if (!outcome.is_stuck || outcome.faults.empty()) return std::nullopt;
  const interpreter::Fault& hang = outcome.faults.back();
  if (hang.kind != interpreter::Fault::Kind::Deadlock || hang.place == 0) return std::nullopt;
  const std::optional<Event> store = detector.overwrite_under(hang.actor, hang.place);
  const bool zeroes = store && store->purpose == Purpose::Data && memory.load(hang.place / 4 * 4, 4).bits == 0;
  return zeroes ? store : std::nullopt;
}

}  // namespace

// One run, with all that it leaves behind.
struct LaunchRunner::Attempt {
  Attempt(const LaunchRunner& runner, int number, const Premises& premises, interpreter::Guesses& guesses)
      : number(number),
        schedule(nth_schedule(number, runner.options_.seed)),
        memory(runner.initial_),
        buffers(memory),
        volatiles(premises.volatiles),
        detector(
            {.staleness = schedule.staleness,
             .seed = schedule.seed,
             .most_conflicts =
                 std::max(runner.options_.most_hazards, runner.options_.most_hazards * kConflictsPerHazard),
             .volatiles = &volatiles,
             .arrays = {premises.watched_arrays, [&paths = guesses.paths_of(runner.kernel().program)](
                                                     std::uint32_t op) { return paths.constant_stored_by(op); }}}) {}

  int number;
  Schedule schedule;
  interpreter::Memory memory;
  interpreter::Buffers buffers;
  VolatileRoles volatiles;
  Detector detector;
  std::optional<interpreter::Memory> at_start;  // of the last launch, as are the next two
  Numbering numbering;
  std::optional<interpreter::Exemplars> exemplars;
  std::vector<Outcome> outcomes;

  Tag steering() const {
    Tag all = 0;
    for (const Outcome& each : outcomes) all |= each.steering_buffers;
    return all;
  }
};

LaunchRunner::LaunchRunner(const ptx::Module& module, const interpreter::Launch& launch, const Options& options)
    : options_(options),
      chain_({options.setup, options.beside, options.earlier}, module, launch, initial_),
      names_(chain_.grids(), regions_),
      shortcut_(kernel().shape, options) {
  guesses_.grid = !launch.is_grid_given;
  if (!options.volatile_is_relaxed) volatiles_ = volatile_roles_in(names_.grid());
}

void LaunchRunner::prepare(Attempt& attempt, const Fill& fill, interpreter::Guesses& guesses) const {
  interpreter::Memory& memory = attempt.memory;
  chain_.prepare(attempt.buffers);
  for (const auto& [region, pattern] : fill.patterns) memory.fill(interpreter::region_base(region), pattern);
  for (const interpreter::Input& word : fill.exceptions)
    memory.store(word.place, word.bytes, {word.bits, memory.regions()[interpreter::region_of(word.place)].tag});
  for (const auto& [place, bytes] : guesses.zero_words) {
    // The given part of a buffer keeps its values.
    if (memory.load(place, 1).tag != 0) memory.zero(place, bytes, 0);
  }
  guesses.fill = fill.number;
  guesses.stand_ins = fill.stand_ins;
  guesses.replaces_approximations = fill.replaces_approximations;
  guesses.zeroed = 0;
}

std::function<void(std::uint64_t, std::uint64_t)> LaunchRunner::progress_of(const BoundKernel& each,
                                                                            const Premises& premises) const {
  if (!options_.on_progress) return {};
  return [&](std::uint64_t steps, std::uint64_t blocks) {
    constexpr std::size_t kLongestName = 30;
    if (premises.run != awaited_run_) return;
    options_.on_progress(fmt::format("{}: run {}, block {} of {}, {:.1f} million steps",
                                     each.program.kernel->name.substr(0, kLongestName), premises.run, blocks,
                                     each.shape.grid.count(), static_cast<double>(steps) / 1e6));
  };
}

LaunchRunner::Premises LaunchRunner::premises() const {
  return {awaited_run_, guesses_.zero_words.size() + guesses_.regions_with_zero_words.size(), volatiles_,
          watched_arrays_, shortcut_.is_open() ? std::optional(shortcut_.must_run()) : std::nullopt};
}

std::unique_ptr<LaunchRunner::Attempt> LaunchRunner::attempt(const Job& job, int number, const Premises& premises,
                                                             interpreter::Guesses& guesses) const {
  auto made = std::make_unique<Attempt>(*this, number, premises, guesses);
  Attempt& run = *made;
  prepare(run, job.fill, guesses);
  if (chain_.runs_side_by_side()) {
    if (number == 0) run.at_start.emplace(run.memory);
    const interpreter::Limits limits{job.most_steps, options_.most_memory_bytes, {}, progress_of(kernel(), premises)};
    run.outcomes = chain_.run_side_by_side(
        {run.memory, run.buffers, run.schedule, limits, &run.detector, chain_.moor(run.detector.ordering()), &guesses});
    return made;
  }
  chain_.run(run.buffers, run.detector, [&](const BoundKernel& each, const Numbering& first) {
    run.numbering = first;
    if ((number == 0 || premises.must_run) && &each == &kernel()) run.at_start.emplace(run.memory);
    const interpreter::Limits limits{job.most_steps, options_.most_memory_bytes, each.occupancy,
                                     progress_of(each, premises)};
    if (premises.must_run) {
      interpreter::Exemplars::Rehearse rehearse;
      if (run.volatiles.empty())
        rehearse = Rehearsal{chain_, *run.at_start, run.schedule, limits, guesses, run.detector};
      run.exemplars.emplace(each.program, each.shape, *premises.must_run, rehearse);
    }
    run.outcomes.push_back(interpreter::run(each.program, each.shape, run.memory, run.schedule, limits, &run.detector,
                                            first, &guesses, run.exemplars ? &*run.exemplars : nullptr));
    return run.outcomes.back().end_time;
  });
  return made;
}

Sequel LaunchRunner::learn_from(Attempt& run, int& repeats_for_zeros) {
  const Outcome& outcome = run.outcomes.back();
  ++awaited_run_;
  runs_ahead_ = outcome.steps < kStepsWorthAThread
                    ? 0
                    : std::min(kBytesOfRunsAhead, options_.most_memory_bytes) / (outcome.peak_bytes + 1);
  addresses_ = run.buffers.addresses();
  add_regions(run.memory.regions());
  if (!guesses_.traces && (guesses_.wants_tracing || has_equal_stores(run.detector.conflicts()))) {
    guesses_.traces = true;
    return Sequel::RepeatAllRuns;
  }
  const Sequel ruling = run.exemplars ? shortcut_.rule_on(*run.exemplars, outcome, run.detector) : Sequel::RunHolds;
  if (ruling != Sequel::RunHolds) return ruling;
  const bool watches_more = watch_indexed_arrays(run.detector);
  if (run.volatiles.learn()) {
    volatiles_ = run.volatiles;
    return Sequel::RepeatAllRuns;
  }
  const bool took_signal_for_input = (guesses_.zeroed & run.steering()) != 0;
  if (!watches_more && (!took_signal_for_input || repeats_for_zeros >= kMostRepeatsForZeros)) return Sequel::RunHolds;
  ++repeats_for_zeros;
  return Sequel::RepeatRun;
}

bool LaunchRunner::show(const Job& job, Attempt& run) {
  const Outcome& outcome = run.outcomes.back();
  const std::uint64_t left_out = run.exemplars ? run.exemplars->left_out() : 0;
  // The simulator computes what the checker leaves unknown, so the value shows in the result whichever way it goes.
  const auto rerun = [&](const auto& spoil) {
    interpreter::Memory spoiled = *run.at_start;
    Schedule simulation{.simulates = true};
    if (left_out != 0) simulation.only_clusters = run.exemplars->clusters_run();
    spoil(spoiled, simulation);
    const interpreter::Limits limits{kStepsOfSmallLaunch + 4 * outcome.steps, options_.most_memory_bytes,
                                     kernel().occupancy};
    interpreter::Buffers spoiled_buffers(spoiled, run.buffers.addresses());
    const Outcome other =
        chain_.runs_side_by_side()
            ? chain_.run_side_by_side({spoiled, spoiled_buffers, simulation, limits}).back()
            : interpreter::run(kernel().program, kernel().shape, spoiled, simulation, limits, nullptr, run.numbering);
    return spoiled.global_digest() + other.faults.size() + other.halts.size();
  };
  const std::uint64_t derived = left_out == 0 ? 0 : left_out - std::min(left_out, run.exemplars->rehearsed());
  return job.take(
      {job.fill, run.number, outcome, std::span(run.outcomes).first(run.outcomes.size() - 1), run.steering(),
       derived * kernel().shape.cluster.count(), run.detector, run.detector.conflicts(), run.memory.regions(),
       [&] { return run.number == 0 ? find_used(run.detector.unwritten_reads(), names_, rerun) : std::nullopt; },
       reset_behind(outcome, run.memory, run.detector)});
}

// Each starts from what is known now. One that has run in vain, as an earlier one has changed that, is dropped.
void LaunchRunner::attempt_side_by_side(const Job& job, std::span<const int> schedules,
                                        const std::function<bool(Attempt&)>& settle) {
  const Premises shared = premises();
  std::vector<interpreter::Guesses> guesses(schedules.size(), guesses_.without_clues());
  std::atomic<bool> is_wanted = true;
  in_parallel(
      schedules.size(),
      [&](std::size_t index) {
        Premises own = shared;
        own.run += static_cast<int>(index);
        return is_wanted ? attempt(job, schedules[index], own, guesses[index]) : nullptr;
      },
      [&](std::size_t index, std::future<std::unique_ptr<Attempt>>& future) {
        if (!is_wanted) return;
        const std::unique_ptr<Attempt> run = future.get();
        guesses_.learn_from(guesses[index]);
        is_wanted = settle(*run) && shared.still_hold(premises());
      });
}

bool LaunchRunner::run(const Job& job, std::span<const int> schedules) {
  Sequel sequel = Sequel::RunHolds;
  int repeats_for_zeros = 0;
  const auto settle = [&](Attempt& run) {
    sequel = learn_from(run, repeats_for_zeros);
    if (sequel != Sequel::RunHolds) return false;
    repeats_for_zeros = 0;
    schedules = schedules.subspan(show(job, run) ? 1 : schedules.size());
    return !schedules.empty();
  };
  while (!schedules.empty() && sequel != Sequel::RepeatAllRuns) {
    const std::size_t count = sequel == Sequel::RunHolds ? std::min<std::size_t>(runs_ahead_, schedules.size()) : 1;
    if (count > 1) {
      attempt_side_by_side(job, schedules.first(count), settle);
    } else {
      settle(*attempt(job, schedules.front(), premises(), guesses_));
    }
  }
  return sequel != Sequel::RepeatAllRuns;
}

// A table that nothing writes needs no watching.
bool LaunchRunner::watch_indexed_arrays(const Detector& detector) {
  const std::size_t before = watched_arrays_.size();
  for (const Place array : detector.arrays().indexed()) {
    if (interpreter::is_shared(array) || regions_[interpreter::region_of(array)].written_end != 0)
      watched_arrays_.insert(array);
  }
  return watched_arrays_.size() > before;
}

void LaunchRunner::add_regions(const Regions& regions) {
  for (std::size_t at = 0; at < regions.size(); ++at) {
    interpreter::Region& known = at < regions_.size() ? regions_[at] : regions_.emplace_back(regions[at]);
    known.read_end = std::max(known.read_end, regions[at].read_end);
    known.written_end = std::max(known.written_end, regions[at].written_end);
    if (known.element_bytes == 0) known.element_bytes = regions[at].element_bytes;
  }
}

std::vector<BufferUse> LaunchRunner::buffer_uses() const {
  std::vector<BufferUse> uses;
  for (const auto& [name, address] : addresses_) {
    const interpreter::Region& region = regions_[interpreter::region_of(address)];
    BufferUse use{.name = name, .read_end = region.read_end, .written_end = region.written_end};
    const std::vector<interpreter::Binding::PointerField>& pointers = kernel().binding.pointers;
    const auto pointer =
        std::ranges::find_if(pointers, [&](const auto& field) { return field.target.buffer == use.name; });
    if (pointer != pointers.end()) {
      use.parameter = static_cast<int>(pointer->parameter);
      use.parameter_offset = pointer->offset;
    }
    uses.push_back(std::move(use));
  }
  std::ranges::sort(uses, {}, [](const BufferUse& use) {
    return std::tuple(static_cast<unsigned>(use.parameter), use.parameter_offset, use.name);
  });
  return uses;
}

}  // namespace fenceline::checker
