#include "cli/program_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "cli/check_options.h"
#include "cli/confirm_options.h"
#include "cli/refusal.h"
#include "cli/terminal.h"
#include "results/check/formats.h"
#include "support/files.h"

namespace fenceline::cli {
namespace {

using Confirmations = std::map<std::size_t, workflows::Confirmation>;  // by distinct launch

workflows::ProgramRun program_run_of(const Invocation& invocation, const std::filesystem::path& scratch,
                                     const std::string& format) {
  workflows::ProgramRun run{invocation.program,
                            invocation.has("record") ? invocation.get<std::string>("record") : scratch.string(),
                            invocation.has("record")};
  if (run.folder.empty()) throw InputError("--record needs a folder");
  if (invocation.has("backend")) {
    const std::string& backend = invocation.get<std::string>("backend");
    if (backend != "cuda" && backend != "sim")
      throw InputError(fmt::format("a program runs on --backend cuda or sim, not '{}'", backend));
    run.is_simulated = backend == "sim";
  }
  if (invocation.has("timeout")) run.most_seconds = invocation.get<double>("timeout");
  if (run.most_seconds && !(*run.most_seconds > 0))
    throw InputError(fmt::format("--timeout must be above 0, not {}", *run.most_seconds));
  run.prints_to_standard_error = format != "text";
  return run;
}

void use_baselines(const Invocation& invocation, results::CheckedProgram& program,
                   std::vector<results::KnownFinding> known) {
  if (invocation.has("baseline"))
    tell_of_unused_entries(invocation.get<std::string>("baseline"), mark_known(program, std::move(known)));
  if (!invocation.has("write-baseline")) return;
  const std::string& path = invocation.get<std::string>("write-baseline");
  if (std::ranges::any_of(program.distinct,
                          [](const results::DistinctLaunch& launch) { return launch.file.failure.has_value(); }))
    return fmt::print(stderr, "{}: not written, since a launch could not be checked\n", path);
  write_file(path, baseline_text(program));
  mark_known(program, results::read_baseline(path));
}

// The first faulty launch of each kernel.
Confirmations confirm_launches(const workflows::ProgramReport& report, const workflows::CheckSettings& settings,
                               const workflows::ConfirmSettings& confirming) {
  Confirmations confirmations;
  std::set<std::string> kernels;
  for (const workflows::KeptLaunch& kept : report.kept) {
    const results::DistinctLaunch& launch = report.checked.distinct[kept.distinct];
    if (launch.file.hazards.empty() || !kernels.insert(launch.kernel).second) continue;
    show_progress("confirming " + launch.kernel);
    reporting_errors([&] {
      if (auto found = workflows::confirm_launch(kept, settings, confirming))
        confirmations.emplace(kept.distinct, std::move(*found));
      return Status::Fine;
    });
  }
  return confirmations;
}

void print_program(const results::CheckedProgram& program, const Confirmations& confirmations,
                   const std::string& format) {
  show_progress("");
  if (format == "text") print_text(check_text(program));
  if (format == "sarif") fmt::print("{}", results::sarif_document(files_of(program)));
  if (format == "junit") fmt::print("{}", results::junit_document(files_of(program)));
  if (format != "json") {
    for (const auto& [index, confirmation] : confirmations)
      fmt::print(format == "text" ? stdout : stderr, "{}: {}\n",
                 workflows::unqualified_name(program.distinct[index].kernel), confirmation.sentence);
    return;
  }
  for (std::size_t index = 0; index < program.distinct.size(); ++index) {
    nlohmann::ordered_json record = check_record(program.distinct[index]);
    if (confirmations.contains(index)) record["confirm"] = to_json(confirmations.at(index));
    print_record(record);
  }
  print_record(check_record(program));
}

}  // namespace

void add_program_options(po::options_description& options) {
  auto add = options.add_options();
  add("record", po::value<std::string>()->value_name("FOLDER"),
      "keep the program's calls and data there, to check or fix later");
  add("timeout", po::value<double>()->value_name("S"), "stop the program after this long, and judge what it has done");
}

bool is_about_program(const Invocation& invocation) {
  if (invocation.program.empty())
    refuse_options(invocation, {"record", "timeout"}, "is for a program; name one after --");
  const bool has_recording =
      std::ranges::any_of(invocation.inputs, [](const std::string& input) { return recording::is_recording(input); });
  if (invocation.program.empty() && !has_recording) return false;
  if (invocation.inputs.size() != (invocation.program.empty() ? 1 : 0))
    throw InputError("a program or a recording is checked by itself; give the other inputs to another run");
  refuse_options(invocation,
                 {"grid", "block", "cluster", "shared-bytes", "arg", "after", "setup", "beside", "gpu", "launches"},
                 "describes a launch, and a program makes its own; leave it out");
  refuse_options(invocation, {"coverage", "min-coverage", "against", "forbid"},
                 "is for a file, and not for a program; leave it out");
  return true;
}

Status check_whole_program(const Invocation& invocation, workflows::ProgramSettings settings, const std::string& format,
                           std::vector<results::KnownFinding> known) {
  if (format == "lcov") throw InputError("--format lcov is for a file, and not for a program; choose another");
  std::optional<workflows::ConfirmSettings> confirming = confirm_settings_of(invocation);
  settings.keeps_faulty_launches = confirming.has_value();
  const TemporaryFolder scratch;
  workflows::ProgramReport report =
      invocation.program.empty()
          ? workflows::check_recording(invocation.inputs[0], settings)
          : workflows::check_program(program_run_of(invocation, scratch.path(), format), settings);
  use_baselines(invocation, report.checked, std::move(known));
  print_program(report.checked, confirming ? confirm_launches(report, settings.check, *confirming) : Confirmations(),
                format);
  if (report.checked.new_hazards() != 0) return Status::Finding;
  return report.checked.is_complete() ? Status::Fine : Status::NoVerdict;
}

}  // namespace fenceline::cli
