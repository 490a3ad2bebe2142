#include "workflows/fix/fix_file.h"

#include <algorithm>

#include "analysis/ptx/reader.h"
#include "analysis/repair/kernel_search.h"
#include "analysis/repair/saved_text.h"
#include "litmus/library.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "litmus/validate.h"
#include "results/patch.h"
#include "support/error.h"
#include "support/files.h"
#include "workflows/check/built_file.h"
#include "workflows/fix/fix_kernel.h"
#include "workflows/fix/fix_litmus.h"
#include "workflows/fix/litmus/test_edits.h"

namespace fenceline::workflows {
namespace {

void fill_in_output(FixedFile& fixed, const repair::SavedText& saved, const repair::LineEdits& edits) {
  fixed.bytes = saved.bytes_with(edits);
  fixed.before = saved.unencoded_with({});
  fixed.after = saved.unencoded_with(edits, results::kInsertionTag);
  fixed.is_patchable = saved.is_patchable();
  std::ranges::stable_sort(fixed.changes, {}, &repair::Change::line);
}

template <typename LaunchesOf>
FixedFile fix_kernel_file(const std::string& input, const LaunchesOf& launches_of, const checker::Options& options,
                          double most_seconds) {
  const repair::SavedText saved(read_bytes(input, ptx::kMostPtxBytes));
  const KernelSource source{input, saved.text(), is_cuda_file(input)};
  KernelRepair repair = fix_kernel(source, launches_of(source), options, most_seconds, true);
  FixedFile fixed{input, repair.verdict, std::move(repair.changes), std::move(repair.reason), repair.trials};
  fixed.header = repair.header;
  fill_in_output(fixed, fixed.header.empty() ? saved : repair::SavedText(read_bytes(fixed.header, ptx::kMostPtxBytes)),
                 repair::edits_of(fixed.changes));
  return fixed;
}

FixedFile fix_litmus_input(const std::string& input, const CheckSettings& settings, double most_seconds,
                           bool must_forbid) {
  const bool is_saved = std::filesystem::is_regular_file(input);
  const repair::SavedText saved(is_saved ? read_bytes(input, litmus::kMostBytes)
                                         : litmus::print(litmus::load_test(input)));
  const litmus::Test test = litmus::parse(saved.text(), input);
  TestRepair repair = fix_test(test, settings.checker, must_forbid, most_seconds);
  TestEdits edits = repair.repaired ? edits_between(saved, test, *repair.repaired) : TestEdits();
  FixedFile fixed{input, repair.verdict, std::move(edits.changes), std::move(repair.reason), repair.trials};
  fill_in_output(fixed, saved, edits.edits);
  return fixed;
}

}  // namespace

FixedFile fix_file(const std::string& input, const CheckSettings& settings, double most_seconds, bool must_forbid) {
  refuse_built_file(input);
  if (!is_kernel_file(input)) return fix_litmus_input(input, settings, most_seconds, must_forbid);
  if (must_forbid) throw InputError({input}, "--forbid needs a litmus test's condition; leave it out for a kernel");
  const auto launches_of = [&](const KernelSource& source) {
    DeviceCodeCache cache(source);
    return launches_of_file(source, settings.launches, cache).launches;
  };
  return fix_kernel_file(input, launches_of, settings.checker, most_seconds);
}

FixedFile fix_launches(const std::string& input, const std::vector<runner::LaunchOptions>& launches,
                       const checker::Options& options, double most_seconds) {
  return fix_kernel_file(input, [&](const KernelSource&) { return launches; }, options, most_seconds);
}

}  // namespace fenceline::workflows
