#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "cli/check_options.h"
#include "cli/confirm_options.h"
#include "cli/output_format.h"
#include "cli/program_check.h"
#include "cli/terminal.h"
#include "results/check/baseline.h"
#include "results/check/formats.h"
#include "support/files.h"

namespace fenceline::cli {
namespace {

using results::CheckedFile;

// With a baseline, known hazards must not use up the checker's limit and hide new ones.
constexpr std::size_t kMostHazardsUnderBaseline = 10'000;

void add_check_command_options(po::options_description& options) {
  add_check_options(options);
  auto add = options.add_options();
  add("format", po::value<std::string>()->value_name("F")->default_value("text"),
      "text, json, sarif, junit, or lcov for the coverage");
  add("coverage", "take out each barrier, wait and fence in turn, and say whether the launches need it");
  add("min-coverage", po::value<std::string>()->value_name("PERCENT"), "fail if a smaller share of them is needed");
  add("baseline", po::value<std::string>()->value_name("FILE"), "hazards listed there are no finding");
  add("write-baseline", po::value<std::string>()->value_name("FILE"), "record today's hazards as known");
  add("jobs,j", po::value<std::string>()->value_name("N"),
      "inputs, or launches of a program, to check at once (default: up to 8)");
  add_program_options(options);
  add_confirm_options(options);
}

unsigned check_jobs_of(const Invocation& invocation) {
  if (invocation.has("jobs")) return runner::parse_count(invocation.get<std::string>("jobs"), "--jobs", 1, 1024);
  return std::min(std::thread::hardware_concurrency(), 8U);
}

Status status_of_file(const CheckedFile& file) {
  if (file.failure && file.failure->is_bad_input) return Status::BadInput;
  if (file.new_hazards() > 0) return Status::Finding;
  return file.is_complete() ? Status::Fine : Status::NoVerdict;
}

void print_checked_file(const CheckedFile& file, const std::string& format,
                        const std::optional<workflows::Confirmation>& confirmation = std::nullopt) {
  show_progress("");
  if (format == "text") print_text(results::check_text(file));
  if (format == "json" && status_of_file(file) != Status::BadInput) {
    nlohmann::ordered_json record = results::check_record(file);
    if (confirmation) record["confirm"] = to_json(*confirmation);
    print_record(record);
  } else if (confirmation) {
    fmt::print(format == "text" ? stdout : stderr, "{}: {}\n", file.file, confirmation->sentence);
  }
  std::fflush(stdout);
  if (file.failure) fmt::print(stderr, "{}\n", file.failure->message);
}

// An entry that is mistyped leaves its shape unchecked, so it is an input with no verdict.
std::vector<CheckedFile> unused_launches(const workflows::CheckSettings& settings,
                                         const std::vector<CheckedFile>& files) {
  std::set<int> used;
  for (const CheckedFile& file : files) used.insert(file.entry_lines.begin(), file.entry_lines.end());
  const std::optional<std::string>& chosen = settings.launches.command_line.kernel;
  std::vector<CheckedFile> unused;
  for (const runner::LaunchEntry& entry : settings.launches.entries.all()) {
    if (used.contains(entry.position.line) || (chosen && entry.options.kernel && chosen != entry.options.kernel))
      continue;
    unused.emplace_back(CheckedFile{.file = entry.position.file}).failure = {
        to_string(entry.position) +
            ": this launch was not checked, since no input has its file name or kernel; "
            "correct the line, or name its file",
        false};
  }
  return unused;
}

void write_new_baseline(const std::string& path, std::vector<CheckedFile>& files) {
  if (std::ranges::any_of(files, [](const CheckedFile& file) { return file.failure.has_value(); })) {
    fmt::print(stderr, "{}: not written, since an input could not be checked\n", path);
    return;
  }
  write_file(path, results::baseline_text(files));
  for (CheckedFile& file : files) {
    for (results::FileFinding& hazard : file.hazards) hazard.known = true;
  }
}

// Only a kernel with no hazard takes its status from the comparison, which --against asked for.
Status status_of_comparison(const std::optional<workflows::Confirmation>& confirmation) {
  if (!confirmation || confirmation->has_hazard) return Status::Fine;
  if (confirmation->misbehaved()) return Status::Finding;
  return confirmation->status == workflows::Confirmation::Status::NotObserved ? Status::Fine : Status::NoVerdict;
}

Status status_of_coverage(const std::vector<results::CoveredSite>& coverage, std::uint64_t least_percent) {
  const std::size_t needed = count_of(coverage, results::Need::Needed);
  if (100 * needed >= least_percent * coverage.size()) return Status::Fine;
  fmt::print(stderr, "{} of {} barriers, waits and fences are known to be needed, which is under --min-coverage {}\n",
             needed, coverage.size(), least_percent);
  const std::size_t at_most = needed + count_of(coverage, results::Need::Unknown);
  return 100 * at_most >= least_percent * coverage.size() ? Status::NoVerdict : Status::Finding;
}

Status run_check(const Invocation& invocation) {
  workflows::CheckSettings settings = check_settings_of(invocation);
  const std::string format = output_format_of(invocation, {"text", "json", "sarif", "junit", "lcov"});
  const std::uint64_t least_coverage =
      invocation.has("min-coverage")
          ? runner::parse_count(invocation.get<std::string>("min-coverage"), "--min-coverage", 0, 100)
          : 0;
  settings.measures_coverage = invocation.has("coverage") || invocation.has("min-coverage") || format == "lcov";
  const bool has_baseline = invocation.has("baseline") || invocation.has("write-baseline");
  if (has_baseline) settings.checker.most_hazards = kMostHazardsUnderBaseline;
  std::vector<results::KnownFinding> known;
  if (invocation.has("baseline")) known = results::read_baseline(invocation.get<std::string>("baseline"));
  if (invocation.has("write-baseline")) results::require_replaceable(invocation.get<std::string>("write-baseline"));
  if (is_about_program(invocation))
    return check_whole_program(invocation, {settings, check_jobs_of(invocation)}, format, std::move(known));
  const std::vector<std::string> inputs = workflows::expand_check_inputs(invocation.inputs);

  // Confirming forks, so it waits until the checking threads have ended.
  const std::optional<workflows::ConfirmSettings> confirming = confirm_settings_of(invocation);
  const bool prints_last = has_baseline || confirming;

  std::vector<CheckedFile> files;
  workflows::check_inputs(inputs, settings, check_jobs_of(invocation), [&](CheckedFile file) {
    if (!prints_last) print_checked_file(file, format);
    files.push_back(std::move(file));
    show_progress(files.size() < inputs.size() ? fmt::format("{} of {}", files.size(), inputs.size()) : "");
  });
  for (const CheckedFile& launch : unused_launches(settings, files)) {
    if (!prints_last) print_checked_file(launch, format);
    files.push_back(launch);
  }
  if (invocation.has("baseline"))
    tell_of_unused_entries(invocation.get<std::string>("baseline"), results::mark_known(files, std::move(known)));
  if (invocation.has("write-baseline")) write_new_baseline(invocation.get<std::string>("write-baseline"), files);

  Status status = Status::Fine;
  for (const CheckedFile& file : files) {
    std::optional<workflows::Confirmation> confirmation;
    const auto confirm = [&] {
      show_progress("confirming " + file.file);
      confirmation = workflows::confirm_file(file, settings, *confirming);
      return status_of_comparison(confirmation);
    };
    if (confirming) status = worse(status, reporting_errors(confirm));
    if (prints_last) print_checked_file(file, format, confirmation);
    status = worse(status, status_of_file(file));
  }
  if (format == "text" && files.size() > 1) print_text(results::check_summary(files));
  if (format == "sarif") fmt::print("{}", results::sarif_document(files));
  if (format == "junit") fmt::print("{}", results::junit_document(files));
  std::vector<results::CoveredSite> coverage;
  for (const CheckedFile& file : files) {
    if (file.coverage) coverage.insert(coverage.end(), file.coverage->begin(), file.coverage->end());
  }
  if (format == "lcov") fmt::print("{}", results::lcov_records(coverage));
  return worse(status, status_of_coverage(coverage, least_coverage));
}

const Registration kCheck({"check", "PATH...", "Can this .ptx, .cu, .litmus or -- PROGRAM race or hang? Needs no GPU",
                           add_check_command_options, run_check, true});

}  // namespace
}  // namespace fenceline::cli
