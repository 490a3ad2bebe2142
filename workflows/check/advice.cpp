#include "workflows/check/advice.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "analysis/ptx/reader.h"
#include "analysis/repair/advice.h"

namespace fenceline::workflows {
namespace {

constexpr std::uint64_t kStepsOfAdvice = 1'000'000;  // over all trials
constexpr std::uint64_t kLettersPerStep = 16;        // reading PTX takes time too

// It keeps what only the source could tell: the names of the files, and which parameters are pointers.
std::shared_ptr<const DeviceCode> with_ptx(const DeviceCode& original, const std::string& ptx) {
  auto code = std::make_shared<DeviceCode>(DeviceCode{.module = ptx::read_module(ptx, original.module.file)});
  code->module.files = original.module.files;
  for (std::size_t at = 0; at < original.module.functions.size(); ++at) {
    const ptx::Function& known = original.module.functions[at];
    std::copy_n(known.variables.begin(), known.result_count + known.parameter_count,
                code->module.functions[at].variables.begin());
  }
  return code;
}

}  // namespace

void recheck_advice(checker::Report& report, const Kernel& kernel, checker::Options options) {
  if (report.hazards.empty() || !report.ran_to_its_end()) return;
  std::set<int> schedules{0};
  for (const checker::Finding& hazard : report.hazards) schedules.insert(hazard.schedule);
  const std::uint64_t steps_of_one = report.statistics.steps / std::max(report.statistics.schedules, 1);
  if (steps_of_one > kStepsOfAdvice) return;
  options.most_steps = std::min(options.most_steps, kStepsOfAdvice);
  options.on_progress = {};
  Kernel edited = kernel;
  edited.launch.buffers.insert(edited.launch.buffers.end(), report.witness.begin(), report.witness.end());
  std::uint64_t spent = 0;
  const auto retry = [&](const std::string& ptx) -> std::optional<repair::Trial> {
    if (spent > kStepsOfAdvice) return std::nullopt;
    try {
      edited.code = with_ptx(*kernel.code, ptx);
      repair::Trial trial{{edited.code, &edited.code->module}, glance_at_kernel(edited, options, schedules)};
      spent += trial.report.statistics.steps + ptx.size() / kLettersPerStep;
      return trial;
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  repair::try_advice(report.hazards, kernel.code->ptx, retry);
}

}  // namespace fenceline::workflows
