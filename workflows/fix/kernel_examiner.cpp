#include "workflows/fix/kernel_examiner.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/checker/schedules.h"
#include "runner/cuda/assembler.h"

namespace fenceline::workflows {
namespace {

using repair::Effort;

bool has_doubt_from_guess(const checker::Report& report) {
  return std::ranges::count(report.doubts, checker::Doubt::Cause::Guess, &checker::Doubt::cause) != 0;
}

// Only other fills can tell whether a hang needs the contents that were guessed.
bool may_rest_on_guess(const checker::Finding& hazard) {
  return !hazard.contents.empty() && (repair::stops_threads(hazard) || !hazard.second);
}

}  // namespace

KernelExaminer::KernelExaminer(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches,
                               checker::Options options)
    : source_(source), original_(source), options_(std::move(options)) {
  for (const runner::LaunchOptions& launch : launches) launches_.push_back({launch});
}

repair::Trial KernelExaminer::examine_original() {
  repair::Trial trial = examine(source_.text, original_, Effort::Glance);
  if (trial.report.hazards.empty() || std::ranges::any_of(trial.report.hazards, may_rest_on_guess))
    trial = examine(source_.text, original_, Effort::Whole);
  if (launches_.size() == 1) options_.most_steps = steps_for_variants(trial.report, options_);
  return trial;
}

repair::Trial KernelExaminer::examine_edited(const KernelSource& edited, Effort effort) {
  const bool is_header = edited.path != source_.path;
  if (is_header && !mirror_) {
    std::vector<runner::LaunchOptions> launches;
    for (const KnownLaunch& launch : launches_) launches.push_back(launch.options);
    mirror_.emplace(source_, launches);
  }
  if (!last_code_ || last_edited_.path != edited.path || last_edited_.text != edited.text) {
    if (is_header) mirror_->replace(edited);
    last_edited_ = edited;
    last_compiled_ = is_header ? mirror_->mirrored(source_) : edited;
    last_code_.emplace(last_compiled_);
  }
  return examine(edited.text, *last_code_, effort, is_header ? &*mirror_ : nullptr);
}

bool KernelExaminer::assembles(const std::string& text) {
  return !runner::cuda::assembler_complaint(clean_ptx_.at(text)) ||
         runner::cuda::assembler_complaint(original_.code_for(launches_[0].options)->ptx);
}

const checker::Doubt* KernelExaminer::doubt_left_in(const std::string& text) const {
  const auto doubt = doubts_left_.find(text);
  return doubt == doubts_left_.end() ? nullptr : &doubt->second;
}

repair::Trial KernelExaminer::examine(const std::string& text, DeviceCodeCache& cache, Effort effort,
                                      const HeaderMirror* mirror) {
  repair::Trial trial;
  std::shared_ptr<const DeviceCode> first_code;
  for (KnownLaunch& launch : launches_) {
    runner::LaunchOptions options = mirror != nullptr ? mirror->mirrored(launch.options) : launch.options;
    // An edit that NVRTC refuses is not worth a slow second opinion.
    if (&cache != &original_) options.compiler = original_.code_for(launch.options)->compiler;
    const Kernel kernel = cache.kernel_for(options);
    if (!first_code) first_code = kernel.code;
    trial.module = {kernel.code, &kernel.code->module};
    trial.modules.push_back(trial.module);
    trial.kernels.push_back(kernel.launch.kernel);
    const bool is_whole = effort == Effort::Whole || launch.needs_whole_check;
    trial.report = is_whole ? check_whole(kernel, launch) : glance_at_kernel(kernel, options_, launch.schedules);
    if (trial.report.verdict == checker::Verdict::Inconclusive && trial.report.ran_to_its_end() &&
        (!is_whole || &cache == &original_ || original_is_in_doubt())) {
      if (is_whole) doubts_left_.try_emplace(text, trial.report.doubts.at(0));
      trial.report.verdict = checker::Verdict::Clean;
    }
    if (&cache != &original_ &&
        repair::holds_readers_back(trial.report, [&]() -> const auto& { return original_under(launch); })) {
      trial.report.verdict = checker::Verdict::Inconclusive;
      trial.report.doubts = {{checker::Doubt::Cause::Guess, "it holds a reader back until its data is replaced"}};
    }
    if (trial.report.verdict != checker::Verdict::Clean) return trial;
    ++trial.launches_passed;
  }
  if (effort == Effort::Whole) clean_ptx_[text] = first_code->ptx;
  return trial;
}

checker::Report KernelExaminer::check_whole(Kernel kernel, KnownLaunch& launch) {
  checker::Report report = check_kernel(kernel, options_);
  if (report.hazards.empty()) {
    if (report.verdict != checker::Verdict::Clean || launch.witness.empty()) return report;
    // An edit can change which fills are tried, and must not pass because the one that showed the hazard is not.
    kernel.launch.buffers.insert(kernel.launch.buffers.end(), launch.witness.begin(), launch.witness.end());
    checker::Report witnessed = check_kernel(kernel, options_);
    return witnessed.hazards.empty() ? report : witnessed;
  }
  if (launch.witness.empty()) launch.witness = report.witness;
  if (launch.needs_whole_check) return report;
  for (const checker::Finding& hazard : report.hazards) launch.schedules.insert(hazard.schedule);
  checker::Report glimpse = glance_at_kernel(kernel, options_, launch.schedules);
  launch.needs_whole_check = glimpse.hazards.empty();
  return launch.needs_whole_check ? report : glimpse;
}

const checker::Report& KernelExaminer::original_under(KnownLaunch& launch) {
  if (!launch.original) {
    const auto usual = std::views::iota(0, checker::kUsualSchedules);
    launch.original = glance_at_kernel(original_.kernel_for(launch.options), options_, {usual.begin(), usual.end()});
  }
  return *launch.original;
}

bool KernelExaminer::original_is_in_doubt() {
  if (!original_is_in_doubt_) {
    original_is_in_doubt_ = std::ranges::any_of(launches_, [&](const KnownLaunch& launch) {
      return has_doubt_from_guess(check_kernel(original_.kernel_for(launch.options), options_));
    });
  }
  return *original_is_in_doubt_;
}

}  // namespace fenceline::workflows
