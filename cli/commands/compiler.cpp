#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/compiler_options.h"
#include "cli/output_format.h"
#include "cli/outputs.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "generator/compiler_suite.h"
#include "results/baseline_file.h"
#include "results/compiler/formats.h"
#include "support/error.h"
#include "support/files.h"
#include "support/outputs.h"
#include "support/text.h"
#include "workflows/compiler/whole_kernels.h"
#include "workflows/generate.h"

namespace fenceline::cli {
namespace {

void add_compiler_command_options(po::options_description& options) {
  add_compiler_options(options);
  auto add = options.add_options();
  add("arch", po::value<std::vector<std::string>>()->value_name("ARCH"),
      "sm_70 or later, gfx90a, gfx942, or gfx1010 to gfx1201 (default sm_90; gfx942 for HIP's own)");
  add("timeout", po::value<double>()->default_value(runner::CompilerChoice().timeout_seconds)->value_name("S"),
      "for one run of the compiler");
  add("family", po::value<std::string>()->value_name("F"), "kernels: whole kernels, in place of the built-in suite");
  add("count", po::value<double>()->value_name("N"), "how many of those (default 100)");
  add("seed", po::value<std::uint64_t>()->value_name("N"), "which of those (default 1)");
  add("no-sass", "do not assemble PTX and check the SASS");
  add("verbose,v", "show the source and output of every case");
  add("format", po::value<std::string>()->value_name("F")->default_value("text"), "text, json or junit");
  add("junit", po::value<std::string>()->value_name("FILE"), "also write JUnit XML there");
  add("baseline", po::value<std::string>()->value_name("FILE"), "failures listed there are no finding");
  add("write-baseline", po::value<std::string>()->value_name("FILE"), "record today's failures as known");
}

// Those of the file that --write-baseline updates.
std::set<results::KnownFailure> failures_to_update(const std::filesystem::path& path) {
  results::require_replaceable(path);
  return trim(opening_at_risk(path)).empty() ? std::set<results::KnownFailure>() : results::read_known_failures(path);
}

// Text says so in its summary. A spelling that was asked for by name and is missing leaves the question open.
Status report_absent_spellings(const results::CompilerFindings& findings, const std::string& format, bool were_named) {
  for (const auto& [spelling, reason] : findings.absent_spellings) {
    if (format != "text") fmt::print(stderr, "not tested: {} ({})\n", spelling, reason);
  }
  return were_named && !findings.absent_spellings.empty() ? Status::NoVerdict : Status::Fine;
}

Status print_compiler_findings(const results::CompilerFindings& findings, const std::string& format, bool in_full) {
  Status status = findings.tests.empty() ? Status::NoVerdict : Status::Fine;
  for (const results::CompiledTest& test : findings.tests) {
    if (format == "json") print_record(results::compiler_record(findings, test, in_full));
    if (test.new_verdict() == results::CompilerVerdict::Kept) continue;
    status = worse(status,
                   test.new_verdict() == results::CompilerVerdict::Inconclusive ? Status::NoVerdict : Status::Finding);
  }
  if (format == "text") print_text(results::compiler_text(findings, in_full));
  if (format == "junit") fmt::print("{}", results::compiler_junit(findings));
  if (findings.tests.empty())
    fmt::print(stderr, "fenceline compiler: nothing was tested; choose spellings that this compiler has\n");
  return status;
}

bool tests_whole_kernels(const Invocation& invocation) {
  const auto is_kernel = [](const std::string& input) { return input.starts_with(kernels::kKernelNameStart); };
  const bool draws = invocation.has("family");
  if (draws && invocation.get<std::string>("family") != "kernels")
    throw InputError("--family takes only kernels; for litmus tests, give the folder that 'fenceline generate' wrote");
  if (draws && !invocation.inputs.empty()) throw InputError("give --family or tests, not both");
  if (!draws && (invocation.has("count") || invocation.has("seed")))
    throw InputError("--count and --seed say what to draw from a --family; name one");
  if (!draws && std::ranges::none_of(invocation.inputs, is_kernel)) return false;
  if (!std::ranges::all_of(invocation.inputs, is_kernel))
    throw InputError("give litmus tests or the names of kernels, not both");
  if (invocation.has("spelling")) throw InputError("--spelling is for litmus tests; a whole kernel has one spelling");
  return true;
}

std::vector<kernels::Kernel> kernels_to_compile(const Invocation& invocation, const lifting::Architecture& target) {
  std::vector<kernels::Kernel> chosen;
  for (const std::string& name : invocation.inputs) {
    if (chosen.emplace_back(kernels::kernel_named(name)).fault.empty()) continue;
    throw InputError(fmt::format("{} is faulty, so it promises nothing; drop its '.{}'", name, chosen.back().fault));
  }
  if (!chosen.empty()) return chosen;
  workflows::FamilyRequest request{.family = "kernels", .scope = workflows::scope_for(target)};
  if (invocation.has("seed")) request.seed = invocation.get<std::uint64_t>("seed");
  if (invocation.has("count")) request.count = std::ceil(positive_option(invocation, "count", 1e6));
  const workflows::NextKernel next = workflows::distinct_kernels(request);
  for (std::optional<kernels::Kernel> kernel; chosen.size() < request.count && (kernel = next());)
    chosen.push_back(*kernel);
  return chosen;
}

Status run_compiler_tests(const Invocation& invocation) {
  const std::string format = output_format_of(invocation, {"text", "json", "junit"});
  require_safe_output(invocation, "junit");
  runner::CompilerChoice choice = compiler_choice_of(invocation);
  choice.timeout_seconds = positive_option(invocation, "timeout", 1e6);
  workflows::CompilerSettings settings = compiler_settings_of(invocation);
  settings.checks_sass = !invocation.has("no-sass");
  settings.in_full = invocation.has("verbose");
  settings.only_promises = invocation.inputs.empty();
  std::set<results::KnownFailure> known;
  std::set<results::KnownFailure> to_update;
  if (invocation.has("baseline")) known = results::read_known_failures(invocation.get<std::string>("baseline"));
  if (invocation.has("write-baseline")) to_update = failures_to_update(invocation.get<std::string>("write-baseline"));

  const bool has_kernels = tests_whole_kernels(invocation);
  std::vector<litmus::Test> tests;
  if (invocation.inputs.empty() && !has_kernels) tests = generator::compiler_suite();
  const Status status = has_kernels ? Status::Fine : for_each_test(invocation.inputs, [&](const std::string& name) {
    tests.push_back(load_compiler_test(name));
    return Status::Fine;
  });
  if (tests.empty() && !has_kernels) return status;
  const auto test_and_report = [&] {
    const runner::Compiler compiler(choice);
    if (settings.levels.empty()) settings.levels = {compiler.usual_level()};
    results::CompilerFindings findings =
        has_kernels ? workflows::test_compiler(compiler, kernels_to_compile(invocation, compiler.architecture()),
                                               settings, show_progress)
                    : workflows::test_compiler(compiler, tests, settings, show_progress);
    show_progress("");
    if (invocation.has("write-baseline")) known = results::updated_known_failures(findings, to_update);
    const std::size_t mended = results::mark_known_failures(findings, known);
    const Status found = print_compiler_findings(findings, format, settings.in_full);
    if (mended > 0) {
      fmt::print(stderr, "{}: {} of its failures did not occur; --write-baseline drops them\n",
                 invocation.get<std::string>("baseline"), mended);
    }
    if (invocation.has("write-baseline"))
      write_file(invocation.get<std::string>("write-baseline"), results::known_failures_text(known));
    if (invocation.has("junit")) write_file(invocation.get<std::string>("junit"), results::compiler_junit(findings));
    return worse(found, report_absent_spellings(findings, format, !settings.spellings.empty()));
  };
  return worse(status, reporting_errors(test_and_report));
}

const Registration kCompilerCommand({"compiler", "[TEST...]", "Does this compiler keep the ordering? Needs no GPU",
                                     add_compiler_command_options, run_compiler_tests});

}  // namespace
}  // namespace fenceline::cli
