#include "workflows/fuzz/judges.h"

#include <fmt/core.h>

#include "analysis/model/budget.h"
#include "runner/litmus/litmus_runner.h"
#include "support/error.h"
#include "support/unsupported.h"
#include "workflows/check/check_test.h"
#include "workflows/run/inquiry.h"
#include "workflows/run/run_record.h"
#include "workflows/run/runnable.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr int kQuickSchedules = 4;
constexpr int kThoroughSchedules = 400;
constexpr std::uint64_t kCheckerSteps = 200'000;
constexpr std::uint64_t kThoroughSimulatedInstances = 4000;
constexpr double kQuickGpuSeconds = 0.005;
constexpr double kThoroughGpuSeconds = 0.1;

// Of a program with too many executions, the first race is still something to compare.
model::Judgement judge_within_limits(const litmus::Test& test) try {
  return model::judge(test, kModelLimits);
} catch (const model::TooLarge&) {
  const model::Judgement first = model::judge_until(test, {.race = true}, kModelLimits);
  if (!first.racy) throw;
  return {.racy = true, .race = first.race};
}

class DeviceExecutor {
 public:
  explicit DeviceExecutor(std::unique_ptr<runner::Device> device) : device_(std::move(device)), runner_(*device_) {}

  runner::Measurement run(const litmus::Test& test, const model::Judgement& judgement, Effort effort) {
    if (litmus::has_host_thread(test)) throw Unsupported("it has a host thread");
    require_runnable(test, judgement);
    const bool is_quick = effort == Effort::Quick;
    const runner::Goal goal = goal_of(test, judgement);
    const runner::Budget on_gpu{.seconds = is_quick ? kQuickGpuSeconds : kThoroughGpuSeconds};
    const runner::PreparedTest prepared(*device_, test, judgement.allowed, on_gpu);
    if (!device_->info().simulated()) {
      runner::Measurement seen = runner_.measure(prepared, goal, on_gpu);
      if (!is_quick && seen.count(goal.forbidden) > 0) seen.notes = {blame_for(prepared, goal, seen.settings)};
      return seen;
    }
    const std::string one_small_launch = prepared.knobs.print(prepared.knobs.adapt("rotate=0,groups=2"));
    runner::Measurement seen = runner_.measure(prepared, goal, {.instances = 1, .settings = one_small_launch});
    if (!is_quick) seen.add(runner_.measure(prepared, goal, {.instances = kThoroughSimulatedInstances}));
    return seen;
  }

 private:
  std::string blame_for(const runner::PreparedTest& prepared, const runner::Goal& goal, const std::string& settings) {
    const runner::CompiledHarness ran = prepared.kernels_for(*device_, settings);
    const Inquiry inquiry =
        inquire({read_machine_code({{prepared.test, ran.harness.ptx, ran.image}})}, goal, {.settings = settings},
                [&](const runner::Budget& repeat) { return runner_.measure(prepared, goal, repeat); });
    return fmt::format("blame: {}, as {}", name_of(inquiry.blame), inquiry.reason);
  }

  std::unique_ptr<runner::Device> device_;
  runner::LitmusRunner runner_;
};

}  // namespace

Executor executor_on(std::unique_ptr<runner::Device> device) {
  return [executor = std::make_shared<DeviceExecutor>(std::move(device))](
             const litmus::Test& test, const model::Judgement& judgement, Effort effort) {
    return executor->run(test, judgement, effort);
  };
}

Judges software_judges() {
  return {.model = judge_within_limits,
          .checker =
              [](const litmus::Test& test, Effort effort) {
                return check_test(test, {.most_steps = kCheckerSteps,
                                         .strict = true,
                                         .schedules = effort == Effort::Quick ? kQuickSchedules : kThoroughSchedules});
              },
          .simulator = executor_on(runner::open_device({runner::Backend::Sim}))};
}

}  // namespace fenceline::workflows::fuzz
