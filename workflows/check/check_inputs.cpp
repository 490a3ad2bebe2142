#include "workflows/check/check_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include "litmus/canonical.h"
#include "litmus/library.h"
#include "results/check/fingerprints.h"
#include "results/check/suppressions.h"
#include "runner/capture/device_code.h"
#include "support/files.h"
#include "support/stopwatch.h"
#include "workflows/check/advice.h"
#include "workflows/check/built_file.h"
#include "workflows/check/check_test.h"
#include "workflows/check/coverage.h"

namespace fenceline::workflows {
namespace {

using results::CheckedFile;

std::string describe_launch(runner::LaunchOptions options, const Kernel& kernel, const checker::Report& report) {
  if (!options.kernel || options.kernel == report.kernel)
    options.kernel = short_kernel_name(kernel.code->module, report.kernel);
  options.block = report.shape.block;
  if (report.shape.cluster.count() > 1) options.cluster = report.shape.cluster;
  return spelled(options);
}

// A finding that an earlier launch showed at the same lines is not repeated.
void add_findings(CheckedFile& file, std::vector<results::FileFinding>& list, std::vector<checker::Finding> findings,
                  const ptx::Module* module) {
  const std::size_t launch = file.launches.size() - 1;
  const std::size_t earlier_findings = list.size();
  results::Fingerprints fingerprints(module);
  // Two kernels may lead with the same line of a function that they both call.
  const auto lines_of = [&](const checker::Finding& finding) {
    const checker::Site& first = finding.first.site;
    return std::tuple(finding.kind, first.outer_calls == 0 ? SourcePosition{} : first.source.back(),
                      file.position_of(first),
                      finding.second ? file.position_of(finding.second->site) : SourcePosition{});
  };
  for (checker::Finding& finding : findings) {
    const auto repeats = [&](const results::FileFinding& earlier) {
      return lines_of(earlier.finding) == lines_of(finding);
    };
    if (std::ranges::any_of(std::span(list).first(earlier_findings), repeats)) continue;
    results::Fingerprint fingerprint = fingerprints.of(finding);
    list.push_back({std::move(finding), std::move(fingerprint), launch});
  }
}

void check_source(CheckedFile& file, const KernelSource& source, const CheckSettings& settings) {
  DeviceCodeCache cache(source);
  const FileLaunches chosen = launches_of_file(source, settings.launches, cache);
  file.entry_lines.insert(file.entry_lines.end(), chosen.entry_lines.begin(), chosen.entry_lines.end());
  if (settings.measures_coverage && !file.coverage) file.coverage.emplace();
  for (const runner::LaunchOptions& options : chosen.launches) {
    const Kernel kernel = cache.kernel_for(options);
    checker::Report report = check_kernel(kernel, settings.checker);
    if (file.coverage) add_coverage(*file.coverage, kernel, report, settings.checker);
    recheck_advice(report, kernel, settings.checker);
    std::string words = describe_launch(options, kernel, report);
    add_launch(file, std::move(words), std::move(report), &kernel.code->module, settings);
  }
}

void check_built_file(CheckedFile& file, const CheckSettings& settings) {
  file.language = CheckedFile::Language::Recorded;
  const BuiltFile built = read_built_file(file.file, settings.launches.command_line);
  for (const KernelSource& unit : built.units) check_source(file, unit, settings);
  results::apply_suppressions(file, "");
  if (built.units_without_ptx == 0) return;
  throw Unavailable(fmt::format("no PTX in {} of its units of device code; {}, or choose a kernel with --kernel",
                                built.units_without_ptx, runner::capture::kHowToKeepPtx));
}

void check_kernel_file(CheckedFile& file, const CheckSettings& settings) {
  if (is_built_file(file.file)) return check_built_file(file, settings);
  const KernelSource source = read_kernel_source(file.file);
  file.language = source.is_cuda ? CheckedFile::Language::Cuda : CheckedFile::Language::Ptx;
  check_source(file, source, settings);
  std::vector<SourcePosition> unused = results::apply_suppressions(file, source.text);
  // Otherwise they may be for what was not checked.
  if (file.is_complete() && !settings.launches.command_line.kernel) file.unused_suppressions = std::move(unused);
}

void check_litmus_input(CheckedFile& file, const CheckSettings& settings) {
  file.language = CheckedFile::Language::Litmus;
  const litmus::Test test = litmus::load_test(file.file);
  if (settings.measures_coverage)
    throw InputError({file.file}, "coverage is for kernels; `optimize` finds what a litmus test does not need");
  checker::Report report = check_test(test, settings.checker);
  // The search of a test's schedules tries its own repairs, and says so at their end.
  constexpr std::string_view kRechecked = " (rechecked)";
  for (checker::Finding& hazard : report.hazards) {
    if (!hazard.repair.ends_with(kRechecked)) continue;
    hazard.repair.erase(hazard.repair.size() - kRechecked.size());
    hazard.repair_trial = checker::RepairTrial::Passed;
  }
  add_launch(file, "", std::move(report), nullptr, settings);
  for (results::FileFinding& hazard : file.hazards) hazard.fingerprint.code = litmus::canonical_hash(test);
}

}  // namespace

void add_launch(CheckedFile& file, std::string options, checker::Report report, const ptx::Module* module,
                const CheckSettings& settings) {
  std::vector<checker::Finding> hazards = std::exchange(report.hazards, {});
  std::vector<checker::Finding> notes = std::exchange(report.notes, {});
  report.executed = {};
  report.witness = {};
  file.launches.push_back({std::move(options), std::move(report), hazards.size() >= settings.checker.most_hazards});
  add_findings(file, file.hazards, std::move(hazards), module);
  add_findings(file, file.notes, std::move(notes), module);
}

std::vector<std::string> expand_check_inputs(const std::vector<std::string>& arguments) {
  std::vector<std::string> inputs;
  for (const std::string& argument : arguments) {
    std::vector<std::filesystem::path> files;
    if (std::error_code ignored; std::filesystem::is_directory(argument, ignored)) {
      files = files_under(argument, {".ptx", ".cu", ".litmus"});
    }
    if (files.empty()) files.emplace_back(argument);
    inputs.insert(inputs.end(), files.begin(), files.end());
  }
  return inputs;
}

CheckedFile check_input(const std::string& input, const CheckSettings& settings) {
  const Stopwatch watch;
  CheckedFile file{.file = input};
  try {
    if (std::error_code ignored; std::filesystem::is_directory(input, ignored)) {
      throw InputError({input}, "there is no .ptx, .cu or .litmus file in this folder; check the path");
    }
    (is_kernel_file(input) ? check_kernel_file : check_litmus_input)(file, settings);
  } catch (const std::exception& error) {
    const std::string message = error.what();
    file.failure = {message.starts_with(input) ? message : fmt::format("{}: {}", input, message),
                    dynamic_cast<const InputError*>(&error) != nullptr};
  }
  file.seconds = watch.seconds();
  return file;
}

void check_inputs(const std::vector<std::string>& inputs, const CheckSettings& settings, unsigned jobs,
                  const std::function<void(CheckedFile)>& take) {
  if (jobs <= 1 || inputs.size() <= 1) {
    for (const std::string& input : inputs) take(check_input(input, settings));
    return;
  }
  std::vector<std::promise<CheckedFile>> promises(inputs.size());
  std::vector<std::future<CheckedFile>> futures;
  futures.reserve(inputs.size());
  for (std::promise<CheckedFile>& promise : promises) futures.push_back(promise.get_future());
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::size_t>(jobs, inputs.size())) {
    workers.emplace_back([&] {
      for (std::size_t i = next++; i < inputs.size(); i = next++)
        promises[i].set_value(check_input(inputs[i], settings));
    });
  }
  for (std::future<CheckedFile>& future : futures) take(future.get());
}

}  // namespace fenceline::workflows
