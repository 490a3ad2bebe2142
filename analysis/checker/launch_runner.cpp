#include "analysis/checker/launch_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "analysis/checker/leftovers.h"
#include "analysis/checker/rehearsal.h"
#include "analysis/interpreter/flow.h"
#include "analysis/interpreter/run.h"
#include "support/text.h"

namespace fenceline::checker {
namespace {

using interpreter::Outcome;
using interpreter::Schedule;

// An unrolled kernel shows one fault between this many pairs of ops.
constexpr std::size_t kConflictsPerHazard = 64;
// Each repeat can find more words to start at zero, if contents choose them.
constexpr int kMostRepeatsForZeros = 2;

// First the extremes, in which each warp runs as far ahead as it can and copies land as late or as early as they may.
Schedule nth_schedule(int number, std::uint64_t seed) {
  using Turns = Schedule::Turns;
  using Landing = Schedule::Landing;
  constexpr std::uint32_t kClustersAtOnce = 8;
  switch (number) {
    case 0: return {};
    case 1: return {.turns = Turns::Backward, .refuses_first_wait = true, .outlasts_polls = true};
    case 2:
      return {.turns = Turns::Forward,
              .landing = Landing::Early,
              .resident_clusters = kClustersAtOnce,
              .outlasts_polls = true};
    case 3:
      return {.turns = Turns::Backward,
              .landing = Landing::Early,
              .resident_clusters = kClustersAtOnce,
              .staleness = Staleness::Always};
    default:
      const bool is_ranked = number >= kUsualSchedules && number % 2 == 0;
      return {.turns = is_ranked ? Turns::Ranked : Turns::Random,
              .landing = !is_ranked        ? Landing::Random
                         : number % 4 == 0 ? Landing::Late
                                           : Landing::Early,
              .seed = seed * 1000003 + number,
              .switch_odds = std::array<std::uint32_t, 3>{1, 2, 6}[number % 3],
              .resident_clusters = kClustersAtOnce,
              .refuses_first_wait = number % 4 == 3,
              .outlasts_polls = is_ranked && number % 3 == 0,
              .staleness = number % 2 == 1 ? Staleness::Random : Staleness::Never};
  }
}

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

LaunchRunner::LaunchRunner(const ptx::Module& module, const interpreter::Launch& launch, const Options& options)
    : options_(options),
      chain_({options.setup, options.beside, options.earlier}, module, launch, initial_),
      names_(chain_.grids(), regions_),
      shortcut_(kernel().shape, options) {
  guesses_.grid = !launch.is_grid_given;
  if (!options.volatile_is_relaxed) volatiles_ = volatile_roles_in(names_.grid());
}

void LaunchRunner::prepare(interpreter::Memory& memory, interpreter::Buffers& buffers, const Fill& fill) {
  chain_.prepare(buffers);
  for (const auto& [region, pattern] : fill.patterns) memory.fill(interpreter::region_base(region), pattern);
  for (const interpreter::Input& word : fill.exceptions)
    memory.store(word.place, word.bytes, {word.bits, regions_[interpreter::region_of(word.place)].tag});
  guesses_.fill = fill.number;
  for (const auto& [place, bytes] : guesses_.zero_words) memory.zero(place, bytes, 0);
  guesses_.stand_ins = fill.stand_ins;
  guesses_.replaces_approximations = fill.replaces_approximations;
  addresses_ = buffers.addresses();
}

std::function<void(std::uint64_t, std::uint64_t)> LaunchRunner::progress_of(const BoundKernel& each) {
  if (!options_.on_progress) return {};
  return [&, run = ++runs_](std::uint64_t steps, std::uint64_t blocks) {
    constexpr std::size_t kLongestName = 30;
    options_.on_progress(fmt::format("{}: run {}, block {} of {}, {:.1f} million steps",
                                     each.program.kernel->name.substr(0, kLongestName), run, blocks,
                                     each.shape.grid.count(), static_cast<double>(steps) / 1e6));
  };
}

bool LaunchRunner::run(const Fill& fill, int number, std::uint64_t most_steps,
                       const std::function<void(const Run&)>& take) {
  const Schedule schedule = nth_schedule(number, options_.seed);
  for (int repeats = 0;; ++repeats) {
    interpreter::Memory memory = initial_;
    interpreter::Buffers buffers(memory);
    prepare(memory, buffers, fill);
    guesses_.zeroed = 0;
    Detector detector({.staleness = schedule.staleness,
                       .seed = schedule.seed,
                       .most_conflicts = std::max(options_.most_hazards, options_.most_hazards * kConflictsPerHazard),
                       .volatiles = &volatiles_,
                       .arrays = {watched_arrays_, [&](std::uint32_t op) { return paths().constant_stored_by(op); }}});
    std::vector<Outcome> outcomes;
    Tag steering = 0;
    Numbering numbering;
    std::optional<interpreter::Memory> at_start;
    std::optional<interpreter::Exemplars> exemplars;
    const auto run_kernel = [&](const BoundKernel& each, const Numbering& first) {
      numbering = first;
      if ((number == 0 || shortcut_.is_open()) && &each == &kernel()) at_start.emplace(memory);
      const interpreter::Limits limits{most_steps, options_.most_memory_bytes, each.occupancy, progress_of(each)};
      if (shortcut_.is_open()) {
        interpreter::Exemplars::Rehearse rehearse;
        if (volatiles_.empty()) rehearse = Rehearsal{chain_, *at_start, schedule, limits, guesses_, detector};
        exemplars.emplace(each.program, each.shape, shortcut_.must_run(), rehearse);
      }
      outcomes.push_back(interpreter::run(each.program, each.shape, memory, schedule, limits, &detector, first,
                                          &guesses_, exemplars ? &*exemplars : nullptr));
      steering |= outcomes.back().steering_buffers;
      return outcomes.back().end_time;
    };
    if (chain_.runs_side_by_side()) {
      if (number == 0) at_start.emplace(memory);
      outcomes = chain_.run_side_by_side({memory,
                                          buffers,
                                          schedule,
                                          {most_steps, options_.most_memory_bytes, {}, progress_of(kernel())},
                                          &detector,
                                          chain_.moor(detector.ordering()),
                                          &guesses_});
      for (const Outcome& each : outcomes) steering |= each.steering_buffers;
    } else {
      chain_.run(buffers, detector, run_kernel);
    }
    const Outcome& outcome = outcomes.back();
    const std::vector<Conflict>& conflicts = detector.conflicts();

    add_regions(memory.regions());
    if (!guesses_.traces && (guesses_.wants_tracing || has_equal_stores(conflicts))) {
      guesses_.traces = true;
      return false;
    }
    using Ruling = Shortcut::Ruling;
    const Ruling ruling = exemplars ? shortcut_.rule_on(*exemplars, outcome, detector) : Ruling::RunHolds;
    if (ruling == Ruling::RepeatAllRuns) return false;
    if (ruling == Ruling::RepeatRun) {
      --repeats;
      continue;
    }
    const std::uint64_t left_out = exemplars ? exemplars->left_out() : 0;
    const bool took_signal_for_input = (guesses_.zeroed & steering) != 0;
    const bool watches_more = watch_indexed_arrays(detector);
    if (volatiles_.learn()) return false;
    if (watches_more || (took_signal_for_input && repeats < kMostRepeatsForZeros)) continue;

    // The simulator computes what the checker leaves unknown, so the value shows in the result whichever way it goes.
    const auto rerun = [&](const auto& spoil) {
      interpreter::Memory spoiled = *at_start;
      Schedule simulation{.simulates = true};
      if (left_out != 0) simulation.only_clusters = exemplars->clusters_run();
      spoil(spoiled, simulation);
      const interpreter::Limits limits{kStepsOfSmallLaunch + 4 * outcome.steps, options_.most_memory_bytes,
                                       kernel().occupancy};
      interpreter::Buffers spoiled_buffers(spoiled, buffers.addresses());
      const Outcome other =
          chain_.runs_side_by_side()
              ? chain_.run_side_by_side({spoiled, spoiled_buffers, simulation, limits}).back()
              : interpreter::run(kernel().program, kernel().shape, spoiled, simulation, limits, nullptr, numbering);
      return spoiled.global_digest() + other.faults.size() + other.halts.size();
    };
    take({fill, number, outcome, std::span(outcomes).first(outcomes.size() - 1), steering,
          (left_out == 0 ? 0 : left_out - std::min(left_out, exemplars->rehearsed())) * kernel().shape.cluster.count(),
          detector, conflicts, memory.regions(),
          [&] { return number == 0 ? find_used(detector.unwritten_reads(), names_, rerun) : std::nullopt; },
          reset_behind(outcome, memory, detector)});
    return true;
  }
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
