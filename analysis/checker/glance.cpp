#include "analysis/checker/glance.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/checker/evidence.h"
#include "analysis/checker/launch_runner.h"

namespace fenceline::checker {

Report glance(const ptx::Module& module, const interpreter::Launch& launch, const Options& options,
              const std::set<int>& schedules) {
  LaunchRunner runner(module, launch, options);
  Report report{
      .verdict = Verdict::Inconclusive, .kernel = runner.kernel().program.kernel->name, .shape = runner.kernel().shape};
  const auto is_too_large = [&](const BoundKernel& each) {
    return each.shape.grid.count() > options.most_threads / each.shape.block.count();
  };
  if (std::ranges::any_of(runner.kernels(), is_too_large)) return report;
  std::optional<Evidence> evidence;
  const auto take = [&](const Run& run) {
    evidence->add(run);
    return !evidence->is_out_of_budget();
  };
  const Fill zeros;
  const std::vector<int> numbers(schedules.begin(), schedules.end());
  do {
    runner.guesses().visits.clear();
    evidence.emplace(runner, options);
  } while (!runner.run({zeros, options.most_steps, take}, numbers));
  std::move(*evidence).conclude(report);
  if (!report.hazards.empty()) report.verdict = Verdict::Hazard;
  return report;
}

}  // namespace fenceline::checker
