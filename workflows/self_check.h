// `run` for a kernel that verifies its own data: the checker's verdict says whether wrong data is forbidden.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "generator/kernels/kernel.h"
#include "generator/kernels/text.h"
#include "runner/launch/launch_options.h"
#include "workflows/check/kernel.h"
#include "workflows/run/test_runner.h"

namespace fenceline::workflows {

// What the command line says of every kernel.
struct GivenLaunch {
  runner::LaunchOptions options;
  std::string words;  // the same, quoted for a shell, each after a blank
};

struct SelfCheck {
  std::string name;  // the file's stem, with "#2" for the second of several launches
  std::string hash;  // of the source, the files that it uses, and the launch
  KernelSource source;
  std::string given_words;
  runner::LaunchOptions launch;
  Kernel kernel;
  checker::Report report;
};

KernelSource generated_source(const kernels::Kernel& kernel, kernels::Language language);

// Whether a TEST is a kernel rather than a litmus test.
bool names_kernel(const std::string& input);

// A folder becomes its litmus tests and those of its kernels that name an error counter. Throws InputError.
std::vector<std::string> expand_run_input(const std::string& argument, const GivenLaunch& given);

// Compiles and checks each launch that the file names, with no device. Calls share no state, so they may run on
// several threads. Throws InputError or Unavailable.
std::vector<SelfCheck> prepare_self_checks(const std::filesystem::path& path, const GivenLaunch& given);

// The same in two steps. The first is quick, and leaves `kernel` and `report` empty.
std::vector<SelfCheck> self_checks_in(const KernelSource& source, const GivenLaunch& given);
void compile_and_check(SelfCheck& check, const checker::Options& options = {});

results::StoredTest stored_form(const SelfCheck& check);

// Throws Unsupported, also for one that would hang or fault.
runner::Measurement measure_self_check(const SelfCheck& check, runner::Device& device, const runner::Budget& budget);

// A kernel that the device cannot run gives a "skipped" record.
RunRecord run_self_check(const SelfCheck& check, TestRunner& runner, const runner::Budget& budget);

}  // namespace fenceline::workflows
