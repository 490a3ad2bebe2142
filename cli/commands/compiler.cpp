#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/compiler_options.h"
#include "cli/compiler_trial.h"
#include "cli/output_format.h"
#include "cli/outputs.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "results/baseline_file.h"
#include "results/compiler/formats.h"
#include "support/error.h"
#include "support/files.h"
#include "support/outputs.h"
#include "support/text.h"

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
  add("python", po::value<std::string>()->value_name("PATH"),
      "with --via triton: the one that has it (default python3)");
  add("count", po::value<double>()->value_name("N"), "how many kernels or Triton programs (default 100)");
  add("seed", po::value<std::uint64_t>()->value_name("N"), "which of those (default 1)");
  add("reproducers", po::value<std::string>()->value_name("DIR"),
      "for reports on Triton (default fenceline-reproducers)");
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

  const CompilerTrial trial = compiler_trial_of(invocation, choice, settings);
  if (!trial.run) return trial.status;
  const auto test_and_report = [&] {
    results::CompilerFindings findings = trial.run();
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
  return worse(trial.status, reporting_errors(test_and_report));
}

const Registration kCompilerCommand({"compiler", "[TEST...]", "Does this compiler keep the ordering? Needs no GPU",
                                     add_compiler_command_options, run_compiler_tests});

}  // namespace
}  // namespace fenceline::cli
