#include "workflows/compiler/whole_kernels.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/lifting/outline.h"
#include "runner/kernels/error_counting.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/unsupported.h"
#include "workflows/self_check.h"

namespace fenceline::workflows {
namespace {

using results::CompilerVerdict;

constexpr std::uint64_t kSimulatedRunsOfOutput = 4;

std::string preamble_without_headers(const lifting::Architecture& architecture, kernels::Language language) {
  const spelling::Spelling legacy{.atomics = spelling::Atomics::Legacy, .amd = architecture.is_amd()};
  return spelling::preamble(legacy) + std::string(definitions_without_headers(language));
}

class KernelTrial {
 public:
  KernelTrial(const runner::Compiler& compiler, const SassCheck& check_sass, const kernels::Kernel& kernel, int level)
      : compiler_(compiler), check_sass_(check_sass), kernel_(kernel), result_{.spelling = "kernel", .level = level} {}

  results::CompiledCase judge(bool in_full) {
    const lifting::Architecture& architecture = compiler_.architecture();
    const auto language = architecture.is_amd() ? kernels::Language::Hip : kernels::Language::Cuda;
    const kernels::Code code = code_of(kernel_);
    const std::string source = header_of(code) + cpp_of(code, language);
    const runner::Compilation compilation =
        compiler_.compile(preamble_without_headers(architecture, language) + source, result_.level, false);
    if (compilation.status != runner::Compilation::Status::Done) {
      const bool crashed = compilation.status == runner::Compilation::Status::Crashed;
      conclude(crashed ? CompilerVerdict::Crashed : CompilerVerdict::Inconclusive,
               fmt::format("the compiler {}: {}", crashed ? "crashed" : "gave no output", compilation.complaint()));
    } else if (architecture.is_amd()) {
      conclude(CompilerVerdict::Inconclusive, "it compiles, but only litmus tests are lifted from AMD assembly");
    } else {
      judge_ptx(header_of(code) + compilation.output);
    }
    if (in_full || result_.verdict != CompilerVerdict::Kept)
      result_.threads = {{"the kernel", source, compilation.output}};
    return result_;
  }

  std::string why_no_sass;

 private:
  void conclude(CompilerVerdict verdict, const std::string& reason) {
    if (verdict <= result_.verdict) return;
    result_.verdict = verdict;
    result_.reason = reason;
  }

  void judge_ptx(const std::string& ptx) try {
    SelfCheck check = self_checks_in({"output.ptx", ptx}, {}).front();
    compile_and_check(check);
    const checker::Report& report = check.report;
    if (!report.hazards.empty()) return conclude(CompilerVerdict::Lost, report.hazards.front().message);
    if (!report.doubts.empty()) conclude(CompilerVerdict::Inconclusive, report.doubts.front().message);
    judge_sass(ptx, check.kernel.code->module.kernel(kernel_.entry));
    const auto simulator = runner::open_device({runner::Backend::Sim});
    if (measure_self_check(check, *simulator, {.instances = kSimulatedRunsOfOutput})
            .histogram.contains(runner::kWrongData))
      conclude(CompilerVerdict::Lost, "in the simulator, the output computes wrong data");
  } catch (const std::runtime_error& obstacle) {
    conclude(CompilerVerdict::Inconclusive, obstacle.what());
  }

  void judge_sass(const std::string& ptx, const ptx::Function& entry) {
    const lifting::LiftedKernel outline = lifting::outline_of(ptx, entry);
    SassFinding finding;
    why_no_sass = check_sass_(ptx, result_.level, {{entry.name, &outline, &finding}});
    result_.sass_checked = finding.checked;
    if (!finding.obstacle.empty()) conclude(CompilerVerdict::Inconclusive, finding.obstacle);
    if (!finding.fault.empty()) conclude(CompilerVerdict::Lost, finding.fault);
    result_.witness = finding.listing;
  }

  const runner::Compiler& compiler_;
  const SassCheck& check_sass_;
  const kernels::Kernel& kernel_;
  results::CompiledCase result_;
};

}  // namespace

kernels::Scope scope_for(const lifting::Architecture& architecture) {
  if (!architecture.is_amd() && architecture.sm < 80)
    throw InputError(fmt::format("--arch {}: whole kernels need sm_80 or later", architecture.name));
  return {.is_portable = architecture.is_amd(),
          .has_faults = false,
          .sm = architecture.name == "sm_90a" ? kernels::kOnlyHopper : std::min(architecture.sm, 90)};
}

results::CompilerFindings test_compiler(const runner::Compiler& compiler, const std::vector<kernels::Kernel>& tests,
                                        const CompilerSettings& settings,
                                        const std::function<void(std::string_view)>& progress) {
  const SassCheck check_sass(compiler, settings.checks_sass);
  results::CompilerFindings findings{compiler.version(), compiler.architecture().name};
  const auto judge = [&](std::size_t index) {
    std::pair<results::CompiledTest, std::string> judged{{.name = tests[index].name}, ""};
    try {
      for (const int level : settings.levels) {
        KernelTrial trial(compiler, check_sass, tests[index], level);
        judged.first.cases.push_back(trial.judge(settings.in_full));
        judged.second = std::max(judged.second, trial.why_no_sass);
      }
    } catch (const Unsupported& reason) {
      judged.first.reason = reason.what();
    }
    return judged;
  };
  in_parallel(tests.size(), judge, [&](std::size_t index, auto& result) {
    progress(fmt::format("compiling kernel {} of {}", index + 1, tests.size()));
    auto [test, why_no_sass] = result.get();
    findings.kernels += test.cases.size();
    findings.tests.push_back(std::move(test));
    findings.why_no_sass = std::max(findings.why_no_sass, why_no_sass);
  });
  return findings;
}

}  // namespace fenceline::workflows
