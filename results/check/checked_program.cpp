#include "results/check/checked_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "results/check/formats.h"

namespace fenceline::results {
namespace {

constexpr std::string_view kUncheckedEntry = "unchecked";
constexpr std::size_t kMostKernelsNamed = 3;
constexpr std::size_t kLongestKernelName = 60;

std::string identity_in(const CheckedFile& file, const FileFinding& reported) {
  const checker::Finding& finding = reported.finding;
  return fmt::format("{} {} {} {} {}", file.file, file.kernel_of(reported), to_string(finding.kind),
                     to_string(finding.first.site.position()),
                     finding.second ? to_string(finding.second->site.position()) : "");
}

// `said` holds the findings and doubts so far.
void merge_launch(CheckedFile& whole, const CheckedFile& one, std::set<std::string>& said) {
  whole.seconds += one.seconds;
  if (!whole.failure) whole.failure = one.failure;
  if (one.launches.empty()) return;
  const std::size_t said_before = said.size();
  for (const auto list : {&CheckedFile::hazards, &CheckedFile::notes}) {
    for (const FileFinding& reported : one.*list) {
      if (said.insert(identity_in(one, reported)).second)
        (whole.*list).emplace_back(reported).launch = whole.launches.size();
    }
  }
  CheckedLaunch launch = one.launches[0];
  std::erase_if(launch.report.doubts,
                [&](const checker::Doubt& doubt) { return !said.insert(launch.report.kernel + doubt.message).second; });
  if (whole.launches.empty() || said.size() > said_before) whole.launches.push_back(std::move(launch));
}

std::vector<CheckedFile> kernel_files_of(const CheckedProgram& program) {
  std::vector<CheckedFile> files;
  std::map<std::pair<std::string, std::string>, std::size_t> numbers;
  std::set<std::string> said;
  for (const DistinctLaunch& launch : program.distinct) {
    const auto [number, is_new] = numbers.try_emplace({launch.file.file, launch.kernel}, files.size());
    if (is_new) files.push_back({launch.file.file, launch.file.language});
    merge_launch(files[number->second], launch.file, said);
  }
  return files;
}

std::string library_name_of(const UncheckedKernel& kernel) { return std::filesystem::path(kernel.library).filename(); }

std::vector<std::string> reasons_of(const CheckedProgram& program) {
  std::map<std::string, std::vector<const UncheckedKernel*>> by_library;
  for (const UncheckedKernel& kernel : program.unchecked) {
    if (!kernel.known) by_library[library_name_of(kernel)].push_back(&kernel);
  }
  std::vector<std::string> reasons = program.reasons;
  for (const auto& [library, kernels] : by_library) {
    std::uint64_t launches = 0;
    std::vector<std::string> names;
    for (const UncheckedKernel* kernel : kernels) {
      launches += kernel->launches;
      const std::string name =
          kernel->kernel.starts_with("_Z") ? boost::core::demangle(kernel->kernel.c_str()) : kernel->kernel;
      if (names.size() < kMostKernelsNamed)
        names.push_back(name.size() > kLongestKernelName ? name.substr(0, kLongestKernelName) + "..." : name);
    }
    reasons.push_back(fmt::format(
        "unchecked for lack of PTX{}{}: {} of {} ({}{}); build with -lineinfo or PTX, or leave out with --kernel or "
        "--write-baseline",
        library.empty() ? "" : " in ", library, counted(launches, "launch"), counted(kernels.size(), "kernel"),
        fmt::join(names, ", "), kernels.size() > names.size() ? " and more" : ""));
  }
  return reasons;
}

std::uint64_t unchecked_launches_of(const CheckedProgram& program) {
  std::uint64_t launches = 0;
  for (const UncheckedKernel& kernel : program.unchecked) launches += kernel.launches;
  return launches;
}

std::string summary_of(const CheckedProgram& program) {
  const std::size_t fresh = program.new_hazards();
  std::string text = fresh != 0                                      ? counted(fresh, "hazard")
                     : !program.is_complete()                        ? "inconclusive"
                     : program.verdict() == checker::Verdict::Hazard ? "no new hazard"
                                                                     : "clean";
  text += fmt::format(" in {} ({} distinct", counted(program.launches, "launch"), program.distinct.size());
  if (!program.unchecked.empty()) text += fmt::format(", {} unchecked", unchecked_launches_of(program));
  if (program.left_out != 0) text += fmt::format(", {} left out", program.left_out);
  return fmt::format("{}: {}), run on {}\n", program.program, text, program.is_simulated ? "the simulator" : "a GPU");
}

}  // namespace

checker::Verdict CheckedProgram::verdict() const {
  const auto has_hazard = [](const DistinctLaunch& launch) { return !launch.file.hazards.empty(); };
  if (!between.hazards.empty() || std::ranges::any_of(distinct, has_hazard)) return checker::Verdict::Hazard;
  return is_complete() ? checker::Verdict::Clean : checker::Verdict::Inconclusive;
}

std::size_t CheckedProgram::new_hazards() const {
  std::size_t count = between.new_hazards();
  for (const CheckedFile& file : kernel_files_of(*this)) count += file.new_hazards();
  return count;
}

bool CheckedProgram::is_complete() const {
  return reasons.empty() && between.is_complete() && std::ranges::all_of(unchecked, &UncheckedKernel::known) &&
         std::ranges::all_of(distinct, &CheckedFile::is_complete, &DistinctLaunch::file);
}

std::vector<CheckedFile> files_of(const CheckedProgram& program) {
  std::vector<CheckedFile> files = kernel_files_of(program);
  files.push_back(program.between);
  CheckedLaunch run{"the run as a whole", {checker::Verdict::Inconclusive}};
  for (std::string& reason : reasons_of(program))
    run.report.doubts.push_back({checker::Doubt::Cause::UnknownValue, std::move(reason)});
  if (!run.report.doubts.empty()) files.push_back({program.program, CheckedFile::Language::Recorded, {std::move(run)}});
  return files;
}

std::string baseline_text(const CheckedProgram& program) {
  std::vector<KnownFinding> unchecked;
  for (const UncheckedKernel& kernel : program.unchecked)
    unchecked.push_back({{std::string(kUncheckedEntry)}, library_name_of(kernel), kernel.kernel});
  return baseline_text(files_of(program), std::move(unchecked));
}

std::size_t mark_known(CheckedProgram& program, std::vector<KnownFinding> baseline) {
  std::set<std::string> unchecked;
  std::erase_if(baseline, [&](const KnownFinding& entry) {
    if (entry.fingerprint.accesses == kUncheckedEntry) unchecked.insert(entry.kernel);
    return entry.fingerprint.accesses == kUncheckedEntry;
  });
  for (UncheckedKernel& kernel : program.unchecked) kernel.known = unchecked.contains(kernel.kernel);
  std::vector<CheckedFile> files = kernel_files_of(program);
  files.push_back(std::move(program.between));
  const std::size_t unused = mark_known(files, std::move(baseline));
  program.between = std::move(files.back());
  files.pop_back();
  std::set<std::string> known;
  for (const CheckedFile& file : files) {
    for (const FileFinding& hazard : file.hazards) {
      if (hazard.known) known.insert(identity_in(file, hazard));
    }
  }
  for (DistinctLaunch& launch : program.distinct) {
    for (FileFinding& hazard : launch.file.hazards) hazard.known |= known.contains(identity_in(launch.file, hazard));
  }
  return unused;
}

std::string check_text(const CheckedProgram& program) {
  std::string text;
  for (const CheckedFile& file : files_of(program)) {
    if (file.new_hazards() != 0 || !file.notes.empty() || !file.is_complete()) text += check_text(file);
    if (file.failure) text += file.failure->message + "\n";
  }
  return text + summary_of(program);
}

nlohmann::ordered_json check_record(const DistinctLaunch& launch) {
  nlohmann::ordered_json record = check_record(launch.file);
  record["kernel"] = launch.kernel;
  record["occurrences"] = launch.occurrences;
  return record;
}

nlohmann::ordered_json check_record(const CheckedProgram& program) {
  using Json = nlohmann::ordered_json;
  Json between = check_record(program.between);
  for (const std::string& reason : reasons_of(program)) between["reasons"].push_back(reason);
  Json record{{"program", program.program},
              {"verdict", to_string(program.verdict())},
              {"launches", program.launches},
              {"distinct_launches", program.distinct.size()},
              {"unchecked", unchecked_launches_of(program)},
              {"unchecked_kernels", Json::array()},
              {"left_out", program.left_out},
              {"hazards", std::move(between["hazards"])},
              {"reasons", std::move(between["reasons"])},
              {"backend", program.is_simulated ? "sim" : "cuda"},
              {"program_status", program.status ? Json(*program.status) : Json()}};
  for (const UncheckedKernel& kernel : program.unchecked) {
    record["unchecked_kernels"].push_back({{"kernel", kernel.kernel},
                                           {"library", kernel.library},
                                           {"launches", kernel.launches},
                                           {"known", kernel.known}});
  }
  return record;
}

}  // namespace fenceline::results
