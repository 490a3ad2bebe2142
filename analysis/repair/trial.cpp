#include "analysis/repair/trial.h"

#include <algorithm>
#include <ranges>

namespace fenceline::repair {
namespace {

int original_line_of(const checker::Site& site, const Draft& draft, const std::string& cuda_file) {
  int line = site.ptx.line;
  if (!cuda_file.empty()) {
    line = site.position().line;
    for (const SourcePosition& frame : site.source) line = frame.file == cuda_file ? frame.line : line;
  }
  return line >= 1 && line <= std::ssize(draft.lines()) ? draft.lines()[line - 1].origin : 0;
}

}  // namespace

bool stops_threads(const checker::Finding& finding) {
  using checker::Kind;
  if (finding.kind == Kind::WrongParity || finding.kind == Kind::MbarrierMisuse) return !finding.second;
  return finding.kind == Kind::Deadlock || finding.kind == Kind::DivergentBarrier ||
         finding.kind == Kind::BarrierMisuse || finding.kind == Kind::InvalidAccess ||
         finding.kind == Kind::RegisterPool;
}

bool holds_readers_back(const checker::Report& edited, const std::function<const checker::Report&()>& original) {
  const auto exits_in = [](const checker::Report& report) {
    return std::ranges::count(report.notes, checker::Kind::MissingBarrier, &checker::Finding::kind);
  };
  if (exits_in(edited) != 0 && exits_in(edited) > exits_in(original())) return true;
  // While a race is left, what is read depends on the schedule.
  const std::uint64_t unread = edited.hazards.empty() ? edited.statistics.unread_bytes.value_or(0) : 0;
  return unread != 0 && unread > original().statistics.unread_bytes.value_or(unread);
}

Hazards::Hazards(const Trial& trial, const Draft& draft, const std::string& cuda_file)
    : launch_(trial.launches_passed) {
  const auto line_of = [&](const checker::Access& access) { return original_line_of(access.site, draft, cuda_file); };
  const auto statement_of = [&](const checker::Access& access) {
    if (!cuda_file.empty() || access.site.source.empty()) return std::to_string(line_of(access));
    std::string chain = access.what;
    // A .loc gives two lines. Those further out are inferred, and can differ between the copies of a statement.
    for (const SourcePosition& frame : access.site.source | std::views::take(2)) chain += " " + to_string(frame);
    return chain;
  };
  for (const checker::Finding& finding : trial.report.hazards) {
    const std::string one = statement_of(finding.first);
    const std::string other = finding.second ? statement_of(*finding.second) : "";
    marks_.push_back({finding.kind,
                      {line_of(finding.first), finding.second ? line_of(*finding.second) : 0},
                      std::minmax(one, other),
                      stops_threads(finding)});
  }
}

bool Hazards::has(const Mark& mark, bool (Mark::*fits)(const Mark&) const) const {
  return std::ranges::any_of(marks_, [&](const Mark& own) { return (own.*fits)(mark); });
}

Progress Hazards::progress_since(const Hazards& before, bool only_adds) const {
  const bool stops = std::ranges::any_of(marks_, &Mark::stops);
  if (stops && std::ranges::none_of(before.marks_, &Mark::stops)) return Progress::None;
  if (launch_ != before.launch_) return launch_ > before.launch_ ? Progress::Plain : Progress::Traded;
  const auto is_gone = [&](const Mark& old) { return !has(old, &Mark::is_copy_of); };
  const auto is_known = [&](const Mark& mark) {
    return std::ranges::count(before.marks_, mark.statements, &Mark::statements) != 0;
  };
  if (std::ranges::any_of(before.marks_, is_gone) && ((only_adds && !stops) || std::ranges::all_of(marks_, is_known)))
    return Progress::Plain;
  return has(before.marks_[0], &Mark::is_at) ? Progress::None : Progress::Traded;
}

bool Hazards::has_next_copy_of(const Hazards& before) const {
  return launch_ == before.launch_ && !has(before.marks_[0], &Mark::is_at) && has(before.marks_[0], &Mark::is_copy_of);
}

bool Hazards::is_rid_of_first(const Hazards& before, bool only_adds) const {
  // Threads that are out of step hide what lies behind, and so does a race hide the lack of a proxy fence.
  const auto derails = [](const Mark& mark) { return mark.stops || mark.kind == checker::Kind::WrongParity; };
  const bool was_derailed = std::ranges::any_of(before.marks_, derails);
  return !has(before.marks_[0], &Mark::is_copy_of) && std::ranges::all_of(marks_, [&](const Mark& mark) {
    const bool was_hidden = was_derailed ? !derails(mark) : mark.kind == checker::Kind::MissingProxyFence;
    return before.has(mark, &Mark::is_copy_of) || (only_adds && was_hidden && mark.kind != before.marks_[0].kind);
  });
}

}  // namespace fenceline::repair
