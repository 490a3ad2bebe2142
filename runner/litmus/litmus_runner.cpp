#include "runner/litmus/litmus_runner.h"

#include <algorithm>

#include "litmus/traits.h"
#include "runner/litmus/knobs.h"
#include "runner/litmus/launcher.h"
#include "runner/tuner.h"
#include "support/interleaved.h"

namespace fenceline::runner {
namespace {

// A short run cannot afford long launches.
constexpr double kLaunchInstancesPerSecondOfBudget = 1 << 26;
constexpr double kLeastLaunchLimit = 1 << 21;
constexpr double kSmallestLaunchLimit = 1 << 12;
constexpr double kStressShareOfBudget = 0.01;
constexpr double kLeastStressLimitSeconds = 0.002;
constexpr double kCostOfSystemFence = 32;
constexpr double kCostOfEndlessWait = 128;

bool fences_the_system(const litmus::Thread& thread) {
  return std::ranges::any_of(thread.code, [](const litmus::Instruction& instruction) {
    return instruction.scope == litmus::Scope::Sys && releases(instruction.order);
  });
}

double most_launch_instances(const PreparedTest& prepared, const Budget& budget) {
  if (budget.instances) return std::max<double>(*budget.instances, kSmallestLaunchLimit);
  const double cost = prepared.may_wait_for_ever                                      ? kCostOfEndlessWait
                      : std::ranges::any_of(prepared.test.threads, fences_the_system) ? kCostOfSystemFence
                                                                                      : 1;
  return std::max(kLeastLaunchLimit, budget.seconds * kLaunchInstancesPerSecondOfBudget) / cost;
}

}  // namespace

LitmusRunner::LitmusRunner(Device& device) : workspace_(std::make_unique<Workspace>(device)) {}

LitmusRunner::~LitmusRunner() = default;

Measurement LitmusRunner::measure(const PreparedTest& prepared, const Goal& goal, const Budget& budget) {
  const bool simulated = workspace_->device.info().simulated();
  const Knobs& knobs = prepared.knobs;
  Launcher launcher(*workspace_, prepared, budget.seed);
  Experiment experiment{.knobs = knobs, .tune = !simulated};
  if (simulated || last_.test != prepared.test.name) last_ = {prepared.test.name};
  std::set<Settings>& in_vain = last_.in_vain;
  std::vector<Settings> known;
  // A simulated run depends on its seed alone.
  if (!simulated) {
    if (!budget.start.empty()) known.push_back(*(experiment.fallback = knobs.adapt(budget.start)));
    for (const std::string& settings : experience_.suggestions(prepared.test)) known.push_back(knobs.adapt(settings));
    for (const std::string& settings : budget.suggestions) known.push_back(knobs.adapt(settings));
  }
  experiment.starting_points = interleaved(known, prepared.starting_points);
  std::ranges::stable_partition(experiment.starting_points,
                                [&](const Settings& settings) { return !in_vain.contains(settings); });
  const double most_instances = most_launch_instances(prepared, budget);
  const double most_stress = std::max(kLeastStressLimitSeconds, kStressShareOfBudget * tuned_seconds(budget));
  experiment.usable = [&](const Settings& settings) {
    const bool is_quick = prepared.variants.contains(variant_of(knobs, settings)) &&
                          stress_seconds(knobs, settings, prepared.test.threads.size()) <= most_stress;
    const bool affordable =
        launcher.launch_instances(settings) <= most_instances && (is_quick || settings == experiment.fallback);
    return (affordable || simulated || !budget.settings.empty()) && launcher.fits(settings);
  };
  experiment.sample = [&](const Settings& settings, double seconds, std::uint64_t instances) {
    Measurement sample = launcher.sample(settings, seconds, instances);
    if (sample.count(goal.sought) == 0) in_vain.insert(settings);
    return sample;
  };
  Measurement measurement = tune_and_measure(experiment, goal, budget);
  if (const std::uint64_t sought = measurement.count(goal.sought) + measurement.sought_while_tuning; sought > 0) {
    experience_.remember(prepared.test, measurement.settings, sought / (measurement.instances() + 1.0));
  }
  std::ranges::copy(harness::notes_on(prepared.layout), std::back_inserter(measurement.notes));
  return measurement;
}

}  // namespace fenceline::runner
