#include "workflows/run/inquiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "generator/host/gpu_assignment.h"
#include "runner/capture/cubin.h"
#include "runner/cuda/assembler.h"
#include "runner/host/kernel_source.h"
#include "runner/isolation.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

using Cause = lifting::Change::Cause;

constexpr double kMostSecondsToDisassemble = 20;
// Each is at least as long as the run that showed the outcome, and has only the settings that did.
constexpr int kMostRepeats = 8;
constexpr double kLeastSecondsForARepeat = 0.25;

// Returns why there is none.
std::string add_listing(const LoadedKernel& kernel, MachineCode& code) {
  if (!runner::capture::is_cubin(kernel.image)) return "it did not run as SASS";
  const auto nvdisasm = find_program("nvdisasm");
  if (!nvdisasm) return "nvdisasm was not found";
  const TemporaryFolder folder;
  write_file(folder.path() / "kernel.cubin", kernel.image);
  const ProcessResult result =
      runner::cuda::run_nvdisasm(*nvdisasm, folder.path() / "kernel.cubin", kMostSecondsToDisassemble);
  runner::heartbeat();
  if (result.status != 0) return fmt::format("nvdisasm failed: {}", trim(result.err));
  const lifting::Sass sass = lifting::read_disassembly(result.out)["litmus"];
  if (std::ranges::count(sass, 0, &lifting::SassInstruction::origin) == std::ssize(sass)) {
    return "the SASS has no line information";
  }
  code.listing += result.out;
  std::ranges::copy(lifting::changes_in_sass(kernel.test, sass), std::back_inserter(code.changes));
  return "";
}

std::pair<Blame, std::string> blame_for(const Suspicion& suspicion, bool showed_again) {
  const MachineCode& code = suspicion.code;
  const Cause cause = code.changes.empty() ? Cause::Freedom : code.changes.front().cause;
  if (cause == Cause::Harness) return {Blame::Harness, code.changes.front().what};
  if (!showed_again) return {Blame::Unconfirmed, "it did not show again under the same settings"};
  if (cause == Cause::Assembler) return {Blame::Assembler, code.changes.front().what};
  if (suspicion.is_compiled)
    return {Blame::Compiler, "a compiler wrote the threads; 'fenceline compiler' reads its output"};
  if (suspicion.is_simulated) return {Blame::Harness, "no GPU or assembler took part"};
  if (suspicion.has_only_calls) return {Blame::Driver, "it showed again, and the test has only calls of the driver"};
  if (!code.obstacle.empty()) return {Blame::Unknown, "the machine code was not read: " + code.obstacle};
  return {Blame::Hardware, "it showed again, and the SASS has the test's accesses, fences and dependencies"};
}

}  // namespace

std::vector<LoadedKernel> launched_kernels(const litmus::Test& test) {
  std::vector<LoadedKernel> kernels;
  const litmus::Test whole = host::assign_gpus(test).test;
  for (const host::Site site : host::all_sites(whole)) {
    const litmus::Instruction& launch = host::at(whole, site);
    if (launch.op != litmus::Op::Launch) continue;
    kernels.push_back(
        {host::kernel_as_test(whole, launch.launched), runner::host::write_launched_kernel(whole, launch).text});
  }
  return kernels;
}

const char* MachineCode::verdict() const { return !changes.empty() ? "changed" : obstacle.empty() ? "kept" : "unread"; }

MachineCode read_machine_code(const std::vector<LoadedKernel>& kernels) {
  MachineCode code{.obstacle = kernels.empty() ? "fenceline did not write its PTX" : ""};
  for (const LoadedKernel& kernel : kernels) {
    std::ranges::copy(lifting::changes_in_ptx(kernel.test, kernel.ptx), std::back_inserter(code.changes));
    if (code.obstacle.empty()) code.obstacle = add_listing(kernel, code);
  }
  const auto rest =
      std::ranges::stable_partition(code.changes, [](const auto& one) { return one.cause == Cause::Harness; });
  std::ranges::stable_partition(rest, [](const auto& one) { return one.cause == Cause::Assembler; });
  return code;
}

const char* name_of(Blame blame) {
  switch (blame) {
    case Blame::Hardware: return "hardware";
    case Blame::Assembler: return "assembler";
    case Blame::Driver: return "driver";
    case Blame::Compiler: return "compiler";
    case Blame::Harness: return "harness";
    case Blame::Unconfirmed: return "unconfirmed";
    case Blame::Unknown: break;
  }
  return "unknown";
}

Inquiry inquire(const Suspicion& suspicion, const runner::Goal& goal, runner::Budget budget,
                const std::function<runner::Measurement(const runner::Budget&)>& measure) {
  budget.seconds = std::max(budget.seconds, kLeastSecondsForARepeat);
  Inquiry inquiry;
  for (int repeats = 0; repeats < kMostRepeats && inquiry.repeat.count(goal.forbidden) == 0; ++repeats) {
    ++budget.seed;
    inquiry.repeat.add(measure(budget));
  }
  std::tie(inquiry.blame, inquiry.reason) = blame_for(suspicion, inquiry.repeat.count(goal.forbidden) > 0);
  return inquiry;
}

}  // namespace fenceline::workflows
