#include "workflows/confirm/confirm.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "runner/isolation.h"
#include "support/unsupported.h"
#include "workflows/confirm/steering.h"

namespace fenceline::runner {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProvocationTally, provocation, runs, differing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutputComparison, tallies, trusted_differing, example, patterned)

}  // namespace fenceline::runner

namespace fenceline::workflows {
namespace {

using ConfirmStatus = Confirmation::Status;
using instrumentation::StallPoint;

constexpr double kConfirmHangSeconds = 10;
constexpr double kSimulatedHangSeconds = 600;
constexpr std::size_t kMostAims = 12;

// The trusted kernel runs alone first, so that a hang or fault after it can be laid to the faulty one.
enum ConfirmJob : std::size_t { kOpenDevice, kRunTrusted, kCompare, kConfirmJobCount };

runner::ComparedKernel aimed_at_hazards(const Kernel& faulty, const checker::Report& report) {
  runner::ComparedKernel aimed{faulty.code->ptx, &faulty.code->module};
  std::set<StallPoint> places;
  for (const checker::Finding& hazard : report.hazards) {
    if (places.size() >= kMostAims) break;
    places.insert({hazard.first.site.function, hazard.first.site.instruction});
    if (!hazard.second) continue;
    places.insert({hazard.second->site.function, hazard.second->site.instruction});
    aimed.aims_within_warp |= hazard.kind == checker::Kind::MissingWarpSync;
  }
  aimed.aims.assign(places.begin(), places.end());
  if (aimed.aims.empty()) aimed.aims = instrumentation::memory_access_points(faulty.code->module);
  return aimed;
}

// A repair touches only synchronization, so the nth access with some opcode is still the nth.
runner::ComparedKernel aimed_alike(const Kernel& trusted, const runner::ComparedKernel& faulty) {
  runner::ComparedKernel aimed{trusted.code->ptx, &trusted.code->module};
  for (const StallPoint& place : faulty.aims) {
    if (place.function >= std::ssize(aimed.module->functions)) continue;
    const std::vector<ptx::Instruction>& before = faulty.module->functions[place.function].instructions;
    const std::vector<ptx::Instruction>& after = aimed.module->functions[place.function].instructions;
    const std::string& opcode = before[place.instruction].opcode;
    auto earlier =
        std::ranges::count(before.begin(), before.begin() + place.instruction, opcode, &ptx::Instruction::opcode);
    for (int index = 0; index < std::ssize(after); ++index) {
      if (after[index].opcode == opcode && earlier-- == 0) aimed.aims.push_back({place.function, index});
    }
  }
  return aimed;
}

// Returns whether to go on.
bool take_result(Confirmation& confirmation, std::size_t job, const runner::JobResult& result) {
  using Kind = runner::JobResult::Kind;
  if (job == kOpenDevice && result.kind != Kind::Done) throw Unavailable(result.text);
  if (result.kind == Kind::Done) {
    if (job == kOpenDevice) confirmation.device = result.text;
    if (job != kCompare) return true;
    confirmation.conclude_from(nlohmann::json::parse(result.text));
  } else if (result.kind == Kind::BadInput || result.kind == Kind::Unavailable) {
    confirmation.conclude(ConfirmStatus::NotRun, result.text);
  } else if (job == kRunTrusted) {
    confirmation.conclude(ConfirmStatus::NotRun, fmt::format("{} failed ({})", confirmation.reference, result.text));
  } else {
    const bool hung = result.kind == Kind::Hang;
    confirmation.conclude(hung ? ConfirmStatus::Hung : ConfirmStatus::Faulted,
                          fmt::format("it {} ({}), and {} alone does not", hung ? "hung" : "faulted", result.text,
                                      confirmation.reference));
  }
  return false;
}

runner::ConcreteLaunch common_launch(const Kernel& suspect, const checker::Report& report, const Kernel& trusted) {
  if (suspect.predecessor) throw Unsupported("a dependent launch can be checked, but not run");
  if (!suspect.setup.empty() || !suspect.beside.empty())
    throw Unsupported("a launch with a setup or a peer can be checked, but not run");
  const checker::Report trusted_report = check_kernel(trusted);
  runner::ConcreteLaunch concrete =
      runner::make_concrete(suspect.code->module, suspect.launch, {&report, &trusted_report});
  const runner::ConcreteLaunch own = runner::make_concrete(trusted.code->module, trusted.launch, {&trusted_report});
  if (own.kernel != concrete.kernel || own.parameters != concrete.parameters) {
    throw Unsupported("the two kernels differ in name or parameters");
  }
  if (std::ranges::none_of(concrete.buffers, &runner::ConcreteBuffer::is_written)) {
    throw Unsupported("this launch writes no buffer, so there is no output to compare");
  }
  mark_steering_buffers(concrete, trusted, trusted_report);
  return concrete;
}

}  // namespace

Confirmation confirm(const Kernel& suspect, const checker::Report& report, const Reference& reference,
                     const runner::DeviceChoice& choice, double seconds) {
  Confirmation confirmation{.simulated = choice.backend == runner::Backend::Sim,
                            .has_hazard = !report.hazards.empty(),
                            .reference = reference.name};
  runner::ConcreteLaunch concrete;
  try {
    concrete = common_launch(suspect, report, reference.kernel);
  } catch (const Unsupported& reason) {
    confirmation.conclude(ConfirmStatus::NotRun, reason.what());
    return confirmation;
  }
  const runner::ComparedKernel aimed = aimed_at_hazards(suspect, report);
  const runner::ComparedKernel trusted = aimed_alike(reference.kernel, aimed);

  std::unique_ptr<runner::Device> device;  // lives in the worker
  const auto work = [&](std::size_t job) -> std::string {
    try {
      if (job == kOpenDevice) return (device = runner::open_device(choice))->info().name;
      if (job == kCompare) {
        return nlohmann::json(runner::compare_outputs(*device, concrete, aimed, trusted, seconds, choice.seed)).dump();
      }
      runner::run_once(*device, concrete, trusted, choice.seed);
      return "";
    } catch (const Unsupported& reason) {
      throw Unavailable(reason.what());
    }
  };
  runner::run_isolated(
      {.count = kConfirmJobCount,
       .work = work,
       .done = [&](std::size_t job, const runner::JobResult& result) { return take_result(confirmation, job, result); },
       .most_silent_seconds = confirmation.simulated ? kSimulatedHangSeconds : kConfirmHangSeconds});
  return confirmation;
}

}  // namespace fenceline::workflows
