#include "analysis/checker/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/checker/caveats.h"
#include "analysis/checker/evidence.h"
#include "analysis/checker/launch_runner.h"
#include "analysis/checker/other_launches.h"
#include "analysis/checker/splices.h"
#include "analysis/interpreter/special_registers.h"

namespace fenceline::checker {
namespace {

constexpr int kSchedulesOfSmallLaunch = 64;
constexpr int kSchedulesOfEachFill = 3;
constexpr int kFewestFills = 4;
constexpr int kUsualFills = 16;
constexpr int kFillsOfSmallLaunch = 32;
constexpr int kMostFills = 64;
constexpr std::uint64_t kStepsOfCheapFills = 200'000;  // over all of them
constexpr std::uint64_t kStepsOfCostlyFills = 20'000'000;
// Contents may make a loop as long as they like, so a fill gets only so many times the steps that zeros took.
constexpr std::uint64_t kStepsOfFillPerStep = 16;
constexpr std::uint64_t kLeastStepsOfFill = 100'000;
constexpr std::uint64_t kStepsOfWideLaunches = 100'000;  // over all of them

// Tries fills and schedules on one launch.
class Exploration {
 public:
  Exploration(const ptx::Module& module, const interpreter::Launch& launch, const Options& options)
      : options_(options), runner_(module, launch, options) {
    const BoundKernel& kernel = runner_.kernel();
    report.kernel = kernel.program.kernel->name;
    report.shape = kernel.shape;
    report.multiprocessors = kernel.occupancy.multiprocessors;
    for (const BoundKernel& each : std::views::reverse(runner_.kernels())) {
      if (!fits_thread_budget(each.shape)) return;
    }
    // Tracing makes less rest on guesses, so what was seen without it is dropped.
    do evidence_.emplace(runner_, options_);
    while (!try_zeros() || !try_other_fills());
    reach = evidence_->reach();
    for (const interpreter::Region& region : runner_.regions()) {
      if (region.is_variable && region.read_end + region.written_end != 0) report.variables_used.push_back(region.name);
    }
    if (options.starts_alone) reach.ops_before_grid_wait.clear();
    if (!launch.shared_bytes && kernel.program.has_dynamic_shared) {
      const std::uint32_t end = evidence_->shared_end();
      report.shape.shared_bytes = end - std::min(end, kernel.program.dynamic_shared_offset);
    }
    std::move(*evidence_).conclude(report);
  }

  LaunchRunner& runner() { return runner_; }

  Report report;
  Reach reach;  // empty if nothing ran

 private:
  bool fits_thread_budget(const LaunchShape& shape) {
    if (shape.grid.count() <= options_.most_threads / shape.block.count()) return true;
    report.doubts.push_back(
        {Doubt::Cause::Budget,
         fmt::format("the launch of {} blocks of {} threads is over its budget of {} threads; raise --max-threads",
                     shape.grid.count(), shape.block.count(), options_.most_threads)});
    return false;
  }

  // This and those that try something return false if all runs must be made again.
  bool run(const Fill& fill, const std::vector<int>& schedules, std::uint64_t most_steps) {
    const auto take = [&](const Run& run) {
      evidence_->add(run);
      return fill.number != 0 || !evidence_->is_out_of_budget();
    };
    return runner_.run({fill, std::min(most_steps, options_.most_steps), take}, schedules);
  }

  bool try_zeros() {
    runner_.guesses().visits.clear();
    if (!run({}, {0}, options_.most_steps)) return false;
    first_steps_ = evidence_->statistics().steps;
    schedules_ =
        options_.schedules.value_or(first_steps_ < kStepsOfSmallLaunch ? kSchedulesOfSmallLaunch : kUsualSchedules);
    if (!evidence_->is_out_of_budget() && evidence_->reach().schedule_can_matter) {
      std::vector<int> others(schedules_ - 1);
      std::iota(others.begin(), others.end(), 1);
      if (!run({}, others, options_.most_steps)) return false;
    }
    if (report.buffers.empty()) report.buffers = runner_.buffer_uses();
    return true;
  }

  bool try_other_fills() {
    interpreter::Guesses& guesses = runner_.guesses();
    const std::uint64_t steps_of_zeros = evidence_->statistics().steps;
    std::uint64_t most_steps = std::max(kLeastStepsOfFill, kStepsOfFillPerStep * first_steps_);
    std::vector<Fill> tried(1);
    for (int number = 1; number < kMostFills && !evidence_->is_out_of_budget(); ++number) {
      const std::uint64_t spent = evidence_->statistics().steps - steps_of_zeros;
      if (evidence_->has_hazard() && (options_.most_hazards == 1 || number >= kUsualFills)) break;
      if (number >= kFewestFills && spent > std::min(options_.most_steps, kStepsOfCostlyFills)) break;
      const bool is_routine = number < (spent < kStepsOfCheapFills ? kFillsOfSmallLaunch : kUsualFills);
      if (!(guesses.wants_fills && is_routine) && !evidence_->lacks_fit_fill()) {
        if (!guesses.wants_fills || !has_gaps()) break;
        // What no fill reaches may be guarded by a value's differing from itself, which only symbols show.
        if (!std::exchange(guesses.traces, true)) return false;
        most_steps = kStepsOfFillPerStep * std::max(kLeastStepsOfFill, first_steps_);
      }
      tried.push_back(nth_fill(number, evidence_->reach().steering_buffers, runner_.regions(), guesses, options_.seed));
      if (!try_fill(tried.back(), most_steps)) return false;
    }
    return try_splices(tried, most_steps);
  }

  // They may cost as much again as the runs before them.
  bool try_splices(const std::vector<Fill>& tried, std::uint64_t most_steps) {
    const std::uint64_t last_step = 2 * evidence_->statistics().steps + kStepsOfCheapFills;
    for (const Fill& fill : spliced_fills(runner_.guesses(), tried)) {
      if (evidence_->has_hazard() || evidence_->is_out_of_budget() || evidence_->statistics().steps > last_step) break;
      if (!try_fill(fill, most_steps)) return false;
    }
    return true;
  }

  bool has_gaps() { return (gaps_in(evidence_->reach(), runner_).guarded_by & interpreter::kGuessedContents) != 0; }

  // The fills share the schedules out among them.
  bool try_fill(const Fill& fill, std::uint64_t most_steps) {
    if (!run(fill, {0}, most_steps)) return false;
    if (!evidence_->reach().schedule_can_matter) return true;
    std::set<int> schedules{evidence_->hanging_schedule().value_or(0)};
    for (int at = 1; at < kSchedulesOfEachFill; ++at)
      schedules.insert(((fill.number - 1) * (kSchedulesOfEachFill - 1) + at) % schedules_);
    schedules.erase(0);
    return run(fill, {schedules.begin(), schedules.end()}, most_steps);
  }

  const Options& options_;
  LaunchRunner runner_;
  std::optional<Evidence> evidence_;
  std::uint64_t first_steps_ = 0;
  int schedules_ = 1;
};

bool is_among(const Finding& finding, const std::vector<Finding>& known) {
  const auto positions = [](const Finding& each) {
    return std::set{to_string(each.first.site.position()), to_string(each.second.value_or(each.first).site.position())};
  };
  return std::ranges::any_of(known, [&](const Finding& other) { return positions(other) == positions(finding); });
}

// The sizes that were given may fit only the smallest launch, so what only another shows is no verdict.
void add_doubt_from(const Finding& hazard, const OtherLaunch& other, Report& report) {
  if (is_among(hazard, report.hazards)) return;
  const std::string contents = hazard.contents.empty() ? "" : " and if " + hazard.contents;
  add_doubt(report.doubts, doubt_from(hazard, "with " + other.difference + contents, other.request));
}

void add_reach(Exploration& smallest, Exploration& tried, const OtherLaunch& other) {
  smallest.reach.add_ops(tried.reach.ops);
  smallest.reach.ops_before_grid_wait.merge(tried.reach.ops_before_grid_wait);
  std::vector<Caveat>& caveats = smallest.report.caveats;
  if (caveats.empty() || caveats.back().topic != Caveat::Topic::OtherLaunches) {
    caveats.push_back({Caveat::Topic::OtherLaunches, "it was also checked with " + other.difference});
  } else {
    caveats.back().message += ", and with " + other.difference;
  }
}

void add_other_launch(Exploration& smallest, const ptx::Module& module, const OtherLaunch& other, Options options) {
  for (std::vector<timeline::KernelLaunch>* company : {&options.earlier, &options.setup, &options.beside}) {
    for (timeline::KernelLaunch& each : *company) {
      if (!each.launch.is_grid_given) each.launch.grid = other.launch.grid;
    }
  }
  Exploration tried(module, other.launch, options);
  Report& report = smallest.report;
  for (const Finding& hazard : tried.report.hazards) {
    if (!other.may_be_invalid || hazard.kind != Kind::InvalidAccess) add_doubt_from(hazard, other, report);
  }
  for (Finding& note : tried.report.notes) {
    if (!is_among(note, report.notes)) report.notes.push_back(std::move(note));
  }
  for (Doubt& doubt : tried.report.doubts) {
    if (std::ranges::count(report.doubts, doubt.message, &Doubt::message) != 0 ||
        (other.may_be_invalid && doubt.cause == Doubt::Cause::UnknownValue))
      continue;
    report.doubts.push_back({Doubt::Cause::Guess,
                             fmt::format("with {}, {}{}", other.difference, doubt.message, other.request), doubt.site});
  }
  report.statistics.steps += tried.report.statistics.steps;
  add_reach(smallest, tried, other);
}

// Some indices wrap, and some code runs, only after many blocks. So large a grid may well be one that the kernel was
// not made for, and only its conflicts count.
void add_wide_launch(Exploration& smallest, const ptx::Module& module, const OtherLaunch& wide, Options options) {
  options.most_steps = std::min(options.most_steps, 2 * kStepsOfWideLaunches);
  options.schedules = 1;
  Exploration tried(module, wide.launch, options);
  for (const Finding& hazard : tried.report.hazards) {
    if (hazard.second && hazard.bytes && hazard.kind != Kind::Deadlock) add_doubt_from(hazard, wide, smallest.report);
  }
  smallest.report.statistics.steps += tried.report.statistics.steps;
  if (!tried.report.hazards.empty() || !tried.report.doubts.empty()) return;
  add_reach(smallest, tried, wide);
}

bool sizes_its_shared_memory(const interpreter::Program& program) {
  return program.has_dynamic_shared &&
         std::ranges::any_of(program.specials, [](const interpreter::SpecialRegister& special) {
           return name_of(special).ends_with("_smem_size");
         });
}

void add_what_is_left_out(Exploration& smallest, const ptx::Module& module, const interpreter::Launch& launch,
                          const Options& options) {
  Report& report = smallest.report;
  const BoundKernel& kernel = smallest.runner().kernel();
  if (report.ran_to_its_end() && report.hazards.size() < options.most_hazards) {
    const std::uint64_t steps_of_one = report.statistics.steps / std::max(report.statistics.schedules, 1) + 1;
    for (const OtherLaunch& other : other_launches(kernel.program, launch, kernel.shape))
      add_other_launch(smallest, module, other, options);
    const std::uint64_t threads = kernel.shape.grid.count() * kernel.shape.block.count();
    const std::uint64_t most_times = std::min(kStepsOfWideLaunches / steps_of_one, options.most_threads / threads);
    for (const OtherLaunch& wide : wide_launches(kernel.program, launch, kernel.shape, most_times)) {
      if (report.hazards.empty() && report.doubts.empty() && options.beside.empty())
        add_wide_launch(smallest, module, wide, options);
    }
    for (Doubt& doubt : doubts_of(smallest.reach, smallest.runner())) report.doubts.push_back(std::move(doubt));
  }
  if (!launch.shared_bytes && sizes_its_shared_memory(kernel.program))
    report.doubts.push_back(
        {Doubt::Cause::Guess, "the kernel reads the size of its shared memory; give --shared-bytes"});
  for (Caveat& caveat : caveats_of(smallest.reach, smallest.runner())) report.caveats.push_back(std::move(caveat));
}

void add_report_of_other(Report& report, Report other) {
  for (const auto findings : {&Report::hazards, &Report::notes}) {
    for (Finding& finding : other.*findings) {
      if (!is_among(finding, report.*findings)) (report.*findings).push_back(std::move(finding));
    }
  }
  for (Doubt& doubt : other.doubts) add_doubt(report.doubts, std::move(doubt));
  report.executed.insert(report.executed.end(), other.executed.begin(), other.executed.end());
  report.statistics.steps += other.statistics.steps;
}

// One kernel is judged at a time, so each of the others takes its turn as the last.
void add_company(Report& report, const ptx::Module& module, const interpreter::Launch& launch, const Options& options) {
  std::set<const ptx::Function*> judged{&module.kernel(launch.kernel)};
  for (std::size_t index = 0; index < options.beside.size(); ++index) {
    const timeline::KernelLaunch& peer = options.beside[index];
    if (!judged.insert(&peer.module->kernel(peer.launch.kernel)).second) continue;
    Options turned = options;
    turned.beside[index] = {&module, launch};
    turned.judges_company = false;
    add_report_of_other(report, check(*peer.module, peer.launch, turned));
  }
  if (options.setup.empty()) return;
  Options earlier = options;
  earlier.beside.clear();
  earlier.setup.pop_back();
  add_report_of_other(report, check(*options.setup.back().module, options.setup.back().launch, earlier));
}

}  // namespace

Report check(const ptx::Module& module, const interpreter::Launch& launch, const Options& options) {
  Exploration smallest(module, launch, options);
  if (!smallest.reach.ops.empty()) add_what_is_left_out(smallest, module, launch, options);
  Report report = std::move(smallest.report);
  if (options.judges_company) add_company(report, module, launch, options);
  report.verdict = !report.hazards.empty() ? Verdict::Hazard
                   : report.doubts.empty() ? Verdict::Clean
                                           : Verdict::Inconclusive;
  return report;
}

}  // namespace fenceline::checker
