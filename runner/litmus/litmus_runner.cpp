#include "runner/litmus/litmus_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/litmus/knobs.h"
#include "runner/litmus/launcher.h"
#include "runner/tuner.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

// A short run can afford neither long launches nor many compilations.
constexpr double kLaunchInstancesPerSecondOfBudget = 1 << 25;
constexpr double kLeastLaunchLimit = 1 << 20;
constexpr double kSecondsToTryBatches = 0.5;
constexpr double kSecondsToTryFixedRoles = 0.15;

void require_device_for(const harness::Target& target, const DeviceInfo& info) {
  if (target.arch_specific ? info.arch != target.arch : info.arch < target.arch) {
    throw Unsupported(fmt::format("it needs sm_{}{}, and {} is sm_{}", target.arch,
                                  target.arch_specific ? "a" : " or later", info.name, info.arch));
  }
  if (!info.simulated && info.ptx_version < target.ptx_version) {
    throw Unsupported(fmt::format("it needs PTX {}.{}, which the driver ({}) does not read", target.ptx_version / 10,
                                  target.ptx_version % 10, info.driver));
  }
}

bool is_affordable(double instances, const harness::Variant& variant, const harness::Layout& layout,
                   const Budget& budget) {
  if (budget.instances) return instances <= std::max<double>(*budget.instances, 1 << 12);
  return instances <= std::max(kLeastLaunchLimit, budget.seconds * kLaunchInstancesPerSecondOfBudget) &&
         (variant.batch == 1 || budget.seconds >= kSecondsToTryBatches) &&
         (variant.rotate || !layout.can_rotate || budget.seconds >= kSecondsToTryFixedRoles);
}

}  // namespace

LitmusRunner::LitmusRunner(Device& device) : workspace_(std::make_unique<Workspace>(device)) {}

LitmusRunner::~LitmusRunner() = default;

Measurement LitmusRunner::measure(const litmus::Test& test, const std::set<litmus::Outcome>& allowed, const Goal& goal,
                                  const Budget& budget, const std::string& hint) {
  const DeviceInfo& info = workspace_->device.info();
  const harness::Layout layout = harness::plan_layout(test);
  require_device_for(layout.target, info);
  const harness::OutcomeCoding coding = harness::plan_coding(test, layout, allowed);
  Experiment experiment{.knobs = litmus_knobs(test, layout, info.simulated), .tune = !info.simulated};
  Launcher launcher(*workspace_, test, layout, coding, experiment.knobs, budget.seed);
  experiment.starting_points = litmus_starting_points(test, layout, experiment.knobs);
  if (!hint.empty()) experiment.fallback = experiment.knobs.adapt(hint);
  experiment.usable = [&](const Settings& settings) {
    const bool any_cost = info.simulated || !budget.settings.empty();
    return (any_cost || is_affordable(launcher.launch_instances(settings), variant_of(experiment.knobs, settings),
                                      layout, budget)) &&
           launcher.fits(settings);
  };
  experiment.sample = [&](const Settings& settings, double seconds, std::uint64_t instances) {
    return launcher.sample(settings, seconds, instances);
  };
  return tune_and_measure(experiment, goal, budget);
}

std::string harness_ptx(const litmus::Test& test, const std::set<litmus::Outcome>& allowed,
                        const std::string& settings) {
  const harness::Layout layout = harness::plan_layout(test);
  const Knobs knobs = litmus_knobs(test, layout, false);
  const harness::Variant variant = variant_of(knobs, knobs.adapt(settings));
  if (harness::most_teams(layout, variant) == 0) throw Unsupported("its shared memory does not fit a block");
  return harness::emit_harness(test, layout, harness::plan_coding(test, layout, allowed), variant).ptx;
}

}  // namespace fenceline::runner
