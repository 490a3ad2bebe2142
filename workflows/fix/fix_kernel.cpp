#include "workflows/fix/fix_kernel.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "analysis/repair/kernel_search.h"
#include "support/stopwatch.h"
#include "workflows/fix/edited_header.h"
#include "workflows/fix/kernel_examiner.h"

namespace fenceline::workflows {
namespace {

repair::CudaContext cuda_context_of(const KernelSource& source, const std::vector<KernelSource>& headers) {
  repair::CudaContext context{source.path, repair::find_wrappers(source.text)};
  for (const KernelSource& header : headers) {
    for (repair::Wrapper& wrapper : repair::find_wrappers(header.text)) context.wrappers.push_back(std::move(wrapper));
  }
  return context;
}

// `edited` is the source, or one of its headers.
repair::SearchResult search_in(const KernelSource& edited, repair::CudaContext context, KernelExaminer& examiner,
                               const repair::Trial& original, double most_seconds) {
  repair::Subject subject{.text = edited.text};
  context.path = edited.path;
  if (edited.is_cuda) subject.cuda = std::move(context);
  subject.assembles = [&](const std::string& text) { return examiner.assembles(text); };
  subject.check = [&](const std::string& text, repair::Effort effort) -> std::optional<repair::Trial> {
    try {
      return examiner.examine_edited({edited.path, text, edited.is_cuda}, effort);
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  return repair::find_repair(subject, original, most_seconds);
}

// The files in which a repair is looked for, the likeliest first.
std::vector<KernelSource> files_to_edit(const KernelSource& source, const std::vector<KernelSource>& headers,
                                        const checker::Finding& hazard) {
  const std::optional<KernelSource> header = header_holding(hazard, headers);
  if (!header) return {source};
  const auto is_in_source = [&](const checker::Access& access) { return access.site.position().file == source.path; };
  if (is_in_source(hazard.first) || is_in_source(hazard.second.value_or(hazard.first))) return {source, *header};
  return {*header, source};
}

std::string why_unrepaired(const repair::SearchResult& search, const checker::Finding& hazard, double most_seconds) {
  std::string cause = fmt::format("none of {} edits to the synchronization made it clean", search.trials);
  if (search.out_of_time) cause = fmt::format("no repair was found in {} s (raise --seconds)", most_seconds);
  if (!search.divergent.empty()) {
    cause += fmt::format(
        ", but for one ({}) that puts a barrier under a condition that other arguments or contents can make "
        "differ between threads",
        search.divergent);
  }
  if (search.doubt) cause += fmt::format(", and one left no hazard but no verdict either ({})", search.doubt->message);
  return fmt::format("{}; the first hazard: {} [{}]", cause, hazard.message, to_string(hazard.kind));
}

}  // namespace

KernelRepair fix_kernel(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches,
                        const checker::Options& options, double most_seconds, bool may_edit_header) {
  KernelExaminer examiner(source, launches, options);
  const repair::Trial original = examiner.examine_original();
  KernelRepair result{.verdict = original.report.verdict, .text = source.text};
  const auto admit_doubt = [&](const std::string& lead) {
    const checker::Doubt* doubt = examiner.doubt_left_in(result.text);
    if (doubt == nullptr) return;
    result.verdict = checker::Verdict::Inconclusive;
    result.reason = lead + doubt->message;
  };
  if (result.verdict == checker::Verdict::Inconclusive) result.reason = original.report.doubts.at(0).message;
  if (result.verdict == checker::Verdict::Clean) admit_doubt("");
  if (result.verdict != checker::Verdict::Hazard) return result;

  std::vector<KernelSource> headers;
  if (source.is_cuda) headers = own_headers(source, launches[original.launches_passed].include_folders);
  const repair::CudaContext context = source.is_cuda ? cuda_context_of(source, headers) : repair::CudaContext{};
  const std::vector<KernelSource> files =
      may_edit_header ? files_to_edit(source, headers, original.report.hazards[0]) : std::vector{source};
  const Stopwatch watch;
  repair::SearchResult search;
  for (const KernelSource& file : files) {
    const double share = (most_seconds - watch.seconds()) / (&file == &files.back() ? 1 : 2);
    search = search_in(file, context, examiner, original, share);
    result.trials += search.trials;
    if (!search.changes) continue;
    if (file.path != source.path) result.header = file.path.string();
    result.text = repair::Draft(file.text, repair::edits_of(*search.changes)).text();
    break;
  }
  search.trials = result.trials;
  if (!search.changes) {
    result.reason = why_unrepaired(search, original.report.hazards[0], most_seconds);
    return result;
  }
  result.verdict = checker::Verdict::Clean;
  result.changes = std::move(*search.changes);
  admit_doubt("the edits leave no hazard, but no verdict either: ");
  return result;
}

}  // namespace fenceline::workflows
