#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/check_options.h"
#include "cli/outputs.h"
#include "cli/program_check.h"
#include "support/files.h"
#include "support/outputs.h"
#include "workflows/fix/fix_file.h"
#include "workflows/fix/fix_kernel.h"

namespace fenceline::cli {
namespace {

void add_fix_options(po::options_description& options) {
  add_check_options(options);
  auto add = options.add_options();
  add("output,o", po::value<std::string>()->value_name("OUT"), "write the repaired file instead of printing a patch");
  add("seconds", po::value<double>()->value_name("S")->default_value(workflows::kDefaultFixSeconds),
      "give up the search after this long");
  add("forbid", "for a litmus test: also rule out the outcome that its condition asks about, even if nothing races");
}

// Standard output holds the patch and nothing else, so that it can be piped.
void print_repair(const results::FixedFile& fixed, bool as_patch) {
  for (const repair::Change& change : fixed.changes) {
    fmt::print(stderr, "{}: {}\n", to_string(SourcePosition{fixed.edited(), change.line}), change.description);
  }
  if (fixed.verdict != checker::Verdict::Clean) {
    fmt::print(stderr, "{}: not repaired: {}\n", fixed.file, fixed.reason);
    return;
  }
  fmt::print(stderr, "{}: {}\n", fixed.file,
             fixed.changes.empty() ? "clean; nothing to repair" : "clean after the repair");
  if (!fixed.reason.empty()) fmt::print(stderr, "{}: note: {}\n", fixed.file, fixed.reason);
  if (!as_patch || fixed.changes.empty()) return;
  if (!fixed.is_patchable)
    fmt::print(stderr, "{}: patch cannot apply to its encoding or line ends; use -o\n", fixed.edited());
  fmt::print("{}", fixed.patch());
}

results::FixedFile fixed_input(const Invocation& invocation, std::vector<std::string>& left) {
  const workflows::CheckSettings settings = check_settings_of(invocation);
  const double seconds = seconds_of(invocation);
  if (!is_about_program(invocation))
    return workflows::fix_file(invocation.inputs[0], settings, seconds, invocation.has("forbid"));
  const workflows::ProgramReport report =
      workflows::check_recording(invocation.inputs[0], {settings, std::thread::hardware_concurrency(), true});
  return workflows::fix_program(report.checked, report.kept, settings, seconds, left);
}

Status run_fix(const Invocation& invocation) {
  const bool writes = invocation.has("output");
  const std::string output = writes ? invocation.get<std::string>("output") : "";
  std::error_code ignored;
  // Repairing the input in place is the command's job.
  const bool in_place = std::filesystem::equivalent(output, invocation.inputs[0], ignored);
  if (!in_place) require_distinct_output(invocation, "output");
  std::vector<std::string> left;
  const results::FixedFile fixed = fixed_input(invocation, left);
  if (writes && fixed.verdict == checker::Verdict::Clean && !fixed.bytes.empty()) {
    if (!fixed.header.empty() && (in_place || extension_of(output) != extension_of(fixed.header)))
      throw InputError({fixed.header},
                       "the repair is to this header; give -o a name like its own, or leave -o out for a patch");
    (std::filesystem::equivalent(output, fixed.edited(), ignored) ? write_file : write_new_source)(output, fixed.bytes);
  }
  if (invocation.json) {
    nlohmann::ordered_json record = results::fix_record(fixed);
    if (!left.empty()) record["left"] = left;
    print_record(record);
  } else {
    print_repair(fixed, !writes);
    for (const std::string& hazard : left) fmt::print(stderr, "{}: left as it is: {}\n", invocation.inputs[0], hazard);
  }
  return left.empty() ? status_of(fixed.verdict) : Status::Finding;
}

const Registration kFix({"fix", "FILE", "Find the smallest repair of a .ptx, .cu or .litmus file, or a recording",
                         add_fix_options, run_fix});

}  // namespace
}  // namespace fenceline::cli
