#include "workflows/compiler/compiled_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/ptx/reader.h"
#include "generator/harness/compiled_role.h"
#include "runner/isolation.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/unsupported.h"
#include "workflows/compiler/comparison.h"
#include "workflows/run/runnable.h"

namespace fenceline::workflows {
namespace {

struct CompiledRun {
  ReadyTest ready;  // with no kernels yet
  std::string spelling;
  int level = 0;
  runner::CompiledRoles roles;
  std::string failure;
  bool lacks_spelling = false;
};

CompiledRun compile_for_run(const runner::Compiler& compiler, const litmus::Test& test,
                            const spelling::Spelling& spelling, int level) {
  CompiledRun run{.ready = {test}, .spelling = spelling.name, .level = level};
  try {
    const SpelledTest spelled = spell(test, spelling, compiler.architecture());
    run.ready = {spelled.test, judge_source(spelled)};
    run.ready.judgement.undefined |= run.ready.judgement.racy;
    require_runnable(run.ready.test, run.ready.judgement);
    std::string source = spelling::preamble(spelling);
    std::vector<lifting::Signature> signatures;
    for (const spelling::Kernel& kernel : spelled.kernels) {
      if (std::ranges::count(signatures, kernel.signature.kernel, &lifting::Signature::kernel) == 0)
        source += kernel.source;
      signatures.push_back(kernel.signature);
    }
    const runner::Compilation compilation = compiler.compile(source, level, spelling.needs_headers());
    if (compilation.status != runner::Compilation::Status::Done) {
      run.failure = "the compiler gave no output: " + compilation.complaint();
      run.lacks_spelling = run.failure.find(spelling::kLacksSpelling) != std::string::npos;
      return run;
    }
    const std::vector<lifting::LiftedKernel> lifted = lifting::lift_ptx(compilation.output, signatures);
    for (std::size_t thread = 0; thread < lifted.size(); ++thread) {
      run.roles.code.push_back(
          harness::compiled_role(compilation.output, signatures[thread], lifted[thread], spelled.test.threads[thread]));
    }
    run.roles.target = {compiler.architecture().sm, compiler.architecture().name.ends_with('a'),
                        ptx::read_module(compilation.output, "the output").version};
  } catch (const Unsupported& reason) {
    run.ready.skipped = reason.what();
    run.lacks_spelling = true;
  }
  return run;
}

std::vector<CompiledRun> compile_runs(const runner::Compiler& compiler, const litmus::Test& test,
                                      const std::vector<const spelling::Spelling*>& spellings,
                                      const CompilerSettings& settings) {
  std::vector<CompiledRun> runs;
  for (const spelling::Spelling* spelling : spellings) {
    if (settings.spellings.empty() && !spelling::is_relevant(*spelling, test)) continue;
    std::vector<CompiledRun> levels;
    for (const int level : settings.levels) levels.push_back(compile_for_run(compiler, test, *spelling, level));
    if (settings.spellings.empty() && !levels.front().lacks_spelling) return levels;
    if (!settings.spellings.empty() || runs.empty()) std::ranges::move(levels, std::back_inserter(runs));
  }
  return runs;
}

RunRecord measure_compiled(TestRunner& runner, CompiledRun run, const RunOptions& options) {
  if (!run.failure.empty()) return blank_record(run.ready.test.name, options.device.backend, "failed", run.failure);
  try {
    if (run.ready.skipped.empty())
      run.ready.kernels.emplace(runner.device(), run.ready.test, run.ready.judgement.allowed, options.budget,
                                run.roles);
  } catch (const Unsupported& reason) {
    run.ready.skipped = reason.what();
  }
  return runner.run(run.ready, options.budget);
}

}  // namespace

std::string device_architecture(const RunOptions& options) {
  const auto ask = [&] { return fmt::format("sm_{}", runner::open_device(options.device)->info().arch); };
  return runner::run_isolated(ask, options.timeout_seconds);
}

void add_compiled_runs(Campaign& campaign, const RunOptions& options, const runner::Compiler& compiler,
                       const std::vector<litmus::Test>& tests, const CompilerSettings& settings,
                       const std::string& replay_options) {
  const std::vector<const spelling::Spelling*> spellings = spellings_named(settings.spellings, compiler.architecture());
  const auto add_run = [&](const CompiledRun& run) {
    campaign.add_job(run.ready.test.name, [=, version = compiler.version()](TestRunner& runner) {
      RunRecord record = measure_compiled(runner, run, options);
      record.update({{"compiler", version}, {"spelling", run.spelling}, {"level", run.level}});
      if (record["status"] != "ran") return RunRecord::array({record});
      record["replay"] = fmt::format("{}{} --spelling {} -O {}", record["replay"].get<std::string>(), replay_options,
                                     run.spelling, run.level);
      record["notes"].push_back(fmt::format("compiled by {} ({}, -O{}), and judged as C++{}", version, run.spelling,
                                            run.level, run.ready.judgement.racy ? ", in which it is racy" : ""));
      return RunRecord::array({record});
    });
  };
  in_parallel(
      tests.size(), [&](std::size_t index) { return compile_runs(compiler, tests[index], spellings, settings); },
      [&](std::size_t, auto& runs) { std::ranges::for_each(runs.get(), add_run); });
}

}  // namespace fenceline::workflows
