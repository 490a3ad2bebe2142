#include "workflows/program/recording_check.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <csignal>
#include <cstring>
#include <exception>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "analysis/checker/evidence.h"
#include "results/check/fingerprints.h"
#include "results/check/suppressions.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

using results::CheckedFile;

constexpr int kCallsAtOnce = 1000;
constexpr int kMostKeptOfKernel = 8;  // of its launches with a hazard, and again of those without

bool is_kernel_like(const std::string& mangled, const std::string& pattern) {
  const std::string whole = mangled.starts_with("_Z") ? boost::core::demangle(mangled.c_str()) : mangled;
  const std::string qualified = whole.substr(0, whole.rfind('(')).substr(whole.starts_with("void ") ? 5 : 0);
  return std::ranges::any_of(std::array{mangled, whole, qualified, unqualified_name(mangled)},
                             [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

std::string source_file_of(const recorded::KernelCode& code) {
  for (const ptx::Instruction& instruction : code.program.kernel->instructions) {
    if (const std::vector<SourcePosition> chain = code.module->source_chain(instruction); !chain.empty())
      return chain.back().file;
  }
  return code.module->file;
}

runner::LaunchOptions shape_in_words(const recorded::Launched& launch, bool tells_gpu) {
  const LaunchShape& shape = launch.call.shape;
  runner::LaunchOptions options{short_kernel_name(*launch.code->module, launch.code->name), shape.grid, shape.block};
  if (shape.cluster.count() > 1) options.cluster = shape.cluster;
  if (shape.shared_bytes != 0) options.shared_bytes = shape.shared_bytes;
  if (tells_gpu) options.gpu = launch.device;
  return options;
}

std::string words_for(const recorded::Process& process, const recorded::Members& members) {
  runner::LaunchOptions options = shape_in_words(*members.front(), members.size() > 1);
  for (const recorded::Launched* other : std::span(members).subspan(1))
    options.beside.push_back(shape_in_words(*other, true));
  const std::string at = process.wording().at(process.caller_of(*members.front()));
  return spelled(options) + (at.empty() ? "" : ", launched at " + at);
}

// No option can supply what a recording lacks.
void reword_for_recording(checker::Report& report, bool may_wait_for_outsider) {
  for (checker::Doubt& doubt : report.doubts) {
    if (const std::size_t request = doubt.message.rfind("; give "); request != std::string::npos)
      doubt.message.replace(request, std::string::npos, "; the recording does not have all of those contents");
  }
  std::erase_if(report.hazards, [&](const checker::Finding& hazard) {
    const bool is_excused =
        may_wait_for_outsider && (hazard.kind == checker::Kind::Deadlock || hazard.kind == checker::Kind::NotResident);
    if (is_excused)
      report.doubts.push_back(
          checker::doubt_from(hazard, "unless the host, or work that was not run beside it, writes that word", ""));
    return is_excused;
  });
  if (report.hazards.empty() && !report.doubts.empty()) report.verdict = checker::Verdict::Inconclusive;
}

// The numbers of streams, threads and allocations change with the rest of the program, and so do the addresses of
// calls.
void fingerprint_between(results::FileFinding& hazard) {
  std::string agents;
  std::string lines;
  for (const checker::Access* access : {&hazard.finding.first, &*hazard.finding.second}) {
    agents += access->what + access->thread.name.substr(0, access->thread.name.find(' '));
    const SourcePosition& position = access->site.position();
    if (position.line != 0)
      lines += fmt::format("{}:{}", std::filesystem::path(position.file).filename().string(), position.line);
  }
  hazard.fingerprint.code = results::hash_of_text(agents);
  hazard.fingerprint.place = "between";
  hazard.fingerprint.addresses = results::hash_of_text(lines);
}

void keep_faulty_launches(ProgramReport& report, const std::vector<const recorded::Case*>& cases,
                          const std::filesystem::path& folder) {
  std::set<std::string> faulty;
  for (const results::DistinctLaunch& launch : report.checked.distinct) {
    if (!launch.file.hazards.empty()) faulty.insert(launch.kernel);
  }
  std::map<std::pair<std::string, bool>, int> counts;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const results::DistinctLaunch& launch = report.checked.distinct[index];
    if (!faulty.contains(launch.kernel) || launch.file.verdict() == checker::Verdict::Inconclusive ||
        ++counts[{launch.kernel, launch.file.hazards.empty()}] > kMostKeptOfKernel)
      continue;
    if (std::optional<KeptLaunch> kept = kept_launch_of(*cases[index], folder))
      report.kept.emplace_back(std::move(*kept)).distinct = index;
  }
}

}  // namespace

RecordingCheck::RecordingCheck(const std::filesystem::path& folder, Origin origin, const CheckSettings& settings,
                               unsigned jobs)
    : folder_(folder),
      origin_(origin),
      settings_(settings),
      sites_(folder, origin != Origin::Earlier),
      checks_(folder, settings.checker, jobs) {}

RecordingCheck::Source& RecordingCheck::source_of(const std::filesystem::path& file) {
  Source& source = sources_.try_emplace(file, file).first->second;
  if (source.process != nullptr) return source;
  const std::optional<std::string>& pattern = settings_.launches.command_line.kernel;
  const auto is_wanted = [this, &pattern](const std::string& kernel) {
    sites_.add_kernel(kernel);
    return !pattern || is_kernel_like(kernel, *pattern);
  };
  const auto frames_of = [this, &source](std::uint32_t site) { return sites_.own_frames(source.reader.frames(site)); };
  source.process =
      std::make_unique<recorded::Process>(folder_, is_wanted, recorded::Wording{frames_of, unqualified_name});
  return source;
}

void RecordingCheck::take(Source& source, recording::Call call) {
  std::vector<std::uint32_t> sites{call.site};
  if (const auto* graph = std::get_if<recording::LaunchGraph>(&call.action)) {
    for (const recording::GraphNode& node : graph->nodes) sites.push_back(node.site);
  }
  source.process->take(std::move(call));
  for (const std::uint32_t site : sites) {
    if (origin_ == Origin::BeingMadeToKeep && source.looked_up.insert(site).second)
      source.process->wording().frames_of(site);
  }
}

void RecordingCheck::start_checks(Source& source) {
  while (source.started < source.process->cases().size()) checks_.start(source.process->cases()[source.started++]);
}

bool RecordingCheck::read_on(bool is_complete) {
  bool has_read = false;
  for (const std::filesystem::path& file : recording::call_files(folder_)) {
    Source& source = source_of(file);
    for (int count = 0; count < kCallsAtOnce; ++count) {
      std::optional<recording::Call> call = source.reader.next(is_complete);
      if (!call) break;
      take(source, std::move(*call));
      has_read = true;
    }
    start_checks(source);
  }
  return has_read;
}

results::DistinctLaunch RecordingCheck::report_of(const recorded::Process& process, const recorded::Case& whole,
                                                  bool may_wait_for_outsider) {
  const recorded::KernelCode& code = *whole.members.back()->code;
  results::DistinctLaunch launch{{source_file_of(code), CheckedFile::Language::Recorded}, code.name};
  const std::string words = words_for(process, whole.members);
  try {
    CaseChecks::Result result = checks_.await(whole);
    reword_for_recording(result.report, may_wait_for_outsider);
    std::vector<checker::RelatedSite> calls = process.wording().stack_of(process.caller_of(*whole.members.back()));
    for (checker::Finding& hazard : result.report.hazards)
      hazard.related.insert(hazard.related.end(), calls.begin(), calls.end());
    const bool has_one_module =
        std::ranges::all_of(whole.members, [&](const auto* each) { return each->code->module == code.module; });
    add_launch(launch.file, words, std::move(result.report), has_one_module ? code.module.get() : nullptr, settings_);
    launch.file.seconds = result.seconds;
  } catch (const std::exception& error) {
    launch.file.failure = {fmt::format("{}: {} was not checked: {}", launch.file.file, words, error.what()), false};
  }
  results::apply_suppressions(launch.file, std::nullopt);
  return launch;
}

void RecordingCheck::add_between(results::CheckedProgram& program, std::vector<checker::Report> reports) const {
  checker::Report all;
  for (checker::Report& report : reports) {
    std::ranges::move(report.hazards, std::back_inserter(all.hazards));
    for (checker::Doubt& doubt : report.doubts) checker::add_doubt(all.doubts, std::move(doubt));
  }
  all.verdict = !all.hazards.empty() ? checker::Verdict::Hazard
                : all.doubts.empty() ? checker::Verdict::Clean
                                     : checker::Verdict::Inconclusive;
  program.between = {program.program, CheckedFile::Language::Recorded};
  add_launch(program.between, "the order between launches", std::move(all), nullptr, settings_);
  program.between.launches[0].stopped_early = false;
  for (results::FileFinding& hazard : program.between.hazards) fingerprint_between(hazard);
  results::apply_suppressions(program.between, std::nullopt);
}

void RecordingCheck::count_launches(results::CheckedProgram& program) const {
  std::map<std::pair<std::string, std::string>, std::uint64_t> unchecked;
  std::set<std::string> flaws;
  for (const auto& [file, source] : sources_) {
    for (const recorded::Launched& launch : source.process->launches()) {
      ++program.launches;
      program.left_out += launch.is_left_out ? 1 : 0;
      if (launch.is_left_out || launch.can_be_checked()) continue;
      if (launch.code->flaw.empty()) ++unchecked[{launch.code->name, launch.code->library}];
      if (!launch.code->flaw.empty())
        flaws.insert(
            fmt::format("the PTX of {} cannot be used: {}", unqualified_name(launch.code->name), launch.code->flaw));
    }
  }
  for (const auto& [kernel, launches] : unchecked) program.unchecked.push_back({kernel.first, kernel.second, launches});
  program.reasons.insert(program.reasons.end(), flaws.begin(), flaws.end());
}

std::vector<std::string> RecordingCheck::reasons_against(const results::CheckedProgram& program,
                                                         const recording::Manifest& manifest) const {
  std::vector<std::string> reasons;
  const int status = manifest.status.value_or(0);
  if (!manifest.stopped_by.empty() || !manifest.status) {
    reasons.push_back(fmt::format("the program was stopped{}{}, so only its calls until then were checked",
                                  manifest.status ? " by " : "", manifest.stopped_by));
  } else if (status > 128 && status < 128 + NSIG) {
    reasons.push_back(fmt::format("the program ended with status {} ({})", status, strsignal(status - 128)));
  } else if (status != 0) {
    reasons.push_back(fmt::format("the program failed with status {}", status));
  }
  if (std::ranges::none_of(sources_, [](const auto& source) { return source.second.process->has_work(); })) {
    reasons.emplace_back(manifest.is_simulated ? "no launch or copy was seen; to run with no GPU, a program must be "
                                                 "linked with -cudart shared, or use the driver API"
                                               : "no launch or copy was seen");
  } else if (settings_.launches.command_line.kernel && program.left_out == program.launches) {
    reasons.push_back(
        fmt::format("no kernel that it launched matches --kernel {}", *settings_.launches.command_line.kernel));
  }
  return reasons;
}

ProgramReport RecordingCheck::conclude(const recording::Manifest& manifest, bool keeps_faulty_launches) {
  while (read_on(true)) continue;
  if (origin_ == Origin::BeingMadeToKeep) sites_.save();
  ProgramReport report{{manifest.program, manifest.is_simulated, manifest.status}};
  std::vector<checker::Report> between;
  std::vector<const recorded::Case*> cases;
  for (auto& [file, source] : sources_) {
    const recorded::Process& process = *source.process;
    recorded::Conclusion conclusion = source.process->conclude(settings_.checker);
    start_checks(source);
    for (int number = 0; number < std::ssize(process.cases()); ++number) {
      if (!conclusion.cases.contains(number)) checks_.drop(process.cases()[number]);
    }
    for (const auto& [number, occurrence] : conclusion.cases) {
      cases.push_back(&process.cases()[number]);
      const bool has_unseen_peer = process.has_gaps() && sources_.size() > 1;
      report.checked.distinct
          .emplace_back(report_of(process, *cases.back(), occurrence.may_wait_for_outsider || has_unseen_peer))
          .occurrences = occurrence.count;
    }
    between.push_back(std::move(conclusion.between));
  }
  add_between(report.checked, std::move(between));
  count_launches(report.checked);
  for (std::string& reason : reasons_against(report.checked, manifest))
    report.checked.reasons.push_back(std::move(reason));
  if (keeps_faulty_launches) keep_faulty_launches(report, cases, folder_);
  return report;
}

}  // namespace fenceline::workflows
