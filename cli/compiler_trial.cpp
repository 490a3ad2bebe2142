#include "cli/compiler_trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "cli/refusal.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "generator/compiler_suite.h"
#include "support/error.h"
#include "workflows/compiler/triton_programs.h"
#include "workflows/compiler/whole_kernels.h"
#include "workflows/generate.h"

namespace fenceline::cli {
namespace {

workflows::FamilyRequest draw_request_of(const Invocation& invocation) {
  if (!invocation.inputs.empty())
    refuse_options(invocation, {"family", "count", "seed"}, "is for drawing tests; give it or names, not both");
  workflows::FamilyRequest request{.family = "kernels"};
  if (invocation.has("seed")) request.seed = invocation.get<std::uint64_t>("seed");
  if (invocation.has("count")) request.count = std::ceil(positive_option(invocation, "count", 1e5));
  return request;
}

std::vector<kernels::Kernel> kernels_to_compile(const Invocation& invocation, const lifting::Architecture& target) {
  workflows::FamilyRequest request = draw_request_of(invocation);
  std::vector<kernels::Kernel> chosen;
  for (const std::string& name : invocation.inputs) {
    if (chosen.emplace_back(kernels::kernel_named(name)).fault.empty()) continue;
    throw InputError(fmt::format("{} is faulty, so it promises nothing; drop its '.{}'", name, chosen.back().fault));
  }
  if (!chosen.empty()) return chosen;
  request.scope = workflows::scope_for(target);
  const workflows::NextKernel next = workflows::distinct_kernels(request);
  while (chosen.size() < request.count) {
    std::optional<kernels::Kernel> kernel = next();
    if (!kernel) break;
    chosen.push_back(std::move(*kernel));
  }
  return chosen;
}

std::vector<triton::Program> programs_to_compile(const Invocation& invocation, int sm) {
  const workflows::FamilyRequest request = draw_request_of(invocation);
  std::vector<triton::Program> chosen;
  std::ranges::transform(invocation.inputs, std::back_inserter(chosen), triton::program_named);
  Random random(request.seed);
  for (std::set<std::string> names; invocation.inputs.empty() && chosen.size() < request.count;) {
    triton::Program program = triton::draw_program(random, sm);
    if (names.insert(program.name).second) chosen.push_back(std::move(program));
  }
  return chosen;
}

results::CompilerFindings try_triton(const Invocation& invocation, const runner::CompilerChoice& choice,
                                     const workflows::CompilerSettings& settings) {
  const auto text_or = [&](const char* option, const char* usual) {
    return invocation.has(option) ? invocation.get<std::string>(option) : usual;
  };
  const runner::Triton triton(text_or("python", "python3"), choice, settings.checks_sass);
  return workflows::test_triton(triton, programs_to_compile(invocation, triton.architecture().sm),
                                text_or("reproducers", "fenceline-reproducers"), settings.in_full, show_progress);
}

template <typename Tests>
results::CompilerFindings try_compiler(const runner::Compiler& compiler, const Tests& tests,
                                       workflows::CompilerSettings settings) {
  if (settings.levels.empty()) settings.levels = {compiler.usual_level()};
  return workflows::test_compiler(compiler, tests, settings, show_progress);
}

}  // namespace

CompilerTrial compiler_trial_of(const Invocation& invocation, const runner::CompilerChoice& choice,
                                const workflows::CompilerSettings& settings) {
  if (choice.via == "triton") {
    refuse_options(invocation, {"family", "spelling", "levels", "flags"}, "does not go with --via triton");
    return {.run = [&] { return try_triton(invocation, choice, settings); }};
  }
  refuse_options(invocation, {"python", "reproducers"}, "needs --via triton");
  const auto is_kernel = [](const std::string& input) { return input.starts_with(kernels::kKernelNameStart); };
  if (invocation.has("family") && invocation.get<std::string>("family") != "kernels")
    throw InputError("--family takes only kernels; for litmus tests, give the folder that 'fenceline generate' wrote");
  if (invocation.has("family") || std::ranges::any_of(invocation.inputs, is_kernel)) {
    refuse_options(invocation, {"spelling"}, "is for litmus tests; a whole kernel has one spelling");
    return {.run = [&] {
      const runner::Compiler compiler(choice);
      return try_compiler(compiler, kernels_to_compile(invocation, compiler.architecture()), settings);
    }};
  }
  refuse_options(invocation, {"count", "seed"}, "needs --family kernels or --via triton");
  std::vector<litmus::Test> tests =
      invocation.inputs.empty() ? generator::compiler_suite() : std::vector<litmus::Test>();
  const Status status = for_each_test(invocation.inputs, [&](const std::string& name) {
    tests.push_back(load_compiler_test(name));
    return Status::Fine;
  });
  if (tests.empty()) return {status};
  return {status, [&, tests] { return try_compiler(runner::Compiler(choice), tests, settings); }};
}

}  // namespace fenceline::cli
