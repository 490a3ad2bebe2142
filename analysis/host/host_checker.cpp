#include "analysis/host/host_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/host/diagnosis.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using checker::Caveat;
using checker::Doubt;
using checker::Finding;
using litmus::Op;

constexpr std::size_t kMostConflictsShown = 64;

checker::Site described_site(const litmus::Test& test, Site site) {
  const litmus::Instruction& instruction = at(test, site);
  return {.function = site.thread,
          .instruction = site.index,
          .opcode = litmus::print(test, instruction),
          .ptx = {test.file.empty() ? test.name : test.file, instruction.cell.line, instruction.cell.column}};
}

const char* noun_for(const litmus::Instruction& instruction) {
  if (is_copy(instruction) || is_bulk_copy(instruction) || instruction.op == Op::CpAsync) return "copy";
  if (is_memset(instruction)) return "memset";
  switch (instruction.op) {
    case Op::TmemLoad:
    case Op::Load: return "load";
    case Op::TmemCopy: return "copy";
    case Op::TmemMma: return "mma";
    case Op::TmemShift: return "shift";
    case Op::Wgmma: return "wgmma";
    case Op::TmemStore:
    case Op::StoreAsync:
    case Op::Store: return "store";
    case Op::TmemCommit:
    case Op::CpAsyncArrive:
    case Op::MbarrierArrive:
    case Op::MbarrierArriveExpectTx: return "arrival";
    case Op::ReduceAsync:
    case Op::Atomic:
    case Op::Reduction: return "atomic";
    case Op::MallocAsync: return "allocation";
    case Op::FreeAsync: return "free";
    case Op::HandleBind: return "bind";
    case Op::Launch: return "launch";
    case Op::Branch:
    case Op::Goto: return "spin";
    default: return "wait";
  }
}

checker::Access access_of(const litmus::Test& test, Side side) {
  const litmus::Instruction& instruction = at(test, side.site);
  return {.site = described_site(test, side.site),
          .thread = {.name = fmt::format("P{}", side.site.thread)},
          .what = noun_for(instruction),
          .writes = side.writes,
          .asynchronous = instruction.location != litmus::kNone && !is_access(instruction.op)};
}

std::string deed_of(const litmus::Test& test, Side side) {
  const char* verb = side.writes ? "writes" : "reads";
  switch (at(test, side.site).op) {
    case Op::MallocAsync: verb = "allocates"; break;
    case Op::FreeAsync: verb = "frees"; break;
    case Op::HandleBind: verb = "binds"; break;
    case Op::Launch: verb = "uses"; break;
    default: break;
  }
  return fmt::format("{} {}", describe(test, side.site), verb);
}

Finding finding_of(const litmus::Test& test, const Conflict& conflict, bool is_race, Trials& trials) {
  const Diagnosis diagnosis = diagnose(test, conflict, trials);
  Finding finding{.kind = diagnosis.kind,
                  .missing_edge = diagnosis.missing_edge,
                  .repair = diagnosis.repair,
                  .first = access_of(test, diagnosis.earlier),
                  .second = access_of(test, diagnosis.later)};
  std::string object;
  if (conflict.location < std::ssize(test.locations)) {
    const litmus::Location& location = test.locations[conflict.location];
    object = location.name;
    finding.bytes = {location.space == litmus::Space::Tmem ? "tensor" : std::string(litmus::name_of(location.space)),
                     object, 0, static_cast<std::uint64_t>(location.bytes)};
  } else {
    object = "handle " + test.handles[conflict.location - test.locations.size()];
  }
  finding.message = fmt::format("{} {} and {} it, {}", deed_of(test, diagnosis.earlier), object,
                                deed_of(test, diagnosis.later), is_race ? "in either order" : "in that order");
  return finding;
}

Finding hang_at(const litmus::Test& test, const std::vector<Site>& stuck) {
  Finding finding{
      .kind = checker::Kind::Deadlock,
      .message = describe(test, stuck.front()) + " can wait for ever",
      .missing_edge = "what ends the wait must not depend on the waiting thread, and must last until it is seen",
      .repair = "signal before waiting; do not queue the signalling work behind the work that waits for it",
      .first = access_of(test, {stuck.front()})};
  if (stuck.size() > 1) {
    finding.second = access_of(test, {stuck[1]});
    finding.message += ", and with it " + describe(test, stuck[1]);
  }
  return finding;
}

void add_hazards(const litmus::Test& test, const Exploration& found, const Limits& limits, bool strict,
                 checker::Report& report) {
  Trials trials(test, found, limits);
  std::set<Conflict> conflicts = found.races;
  conflicts.insert(found.unallocated.begin(), found.unallocated.end());
  for (const Conflict& conflict : conflicts) {
    if (report.hazards.size() == kMostConflictsShown) break;
    report.hazards.push_back(finding_of(test, conflict, found.races.contains(conflict), trials));
  }
  std::vector<Finding>& tolerated = strict ? report.hazards : report.notes;
  for (const Conflict& conflict : found.tolerated) {
    if (!found.races.contains(conflict) && tolerated.size() < kMostConflictsShown)
      tolerated.push_back(finding_of(test, conflict, true, trials));
  }
  // cuBLAS allows this and cuDNN does not, so it is a hazard only where it misplaces work.
  for (const Conflict& conflict : found.shared_handles) {
    if (report.hazards.empty() && report.notes.size() < kMostConflictsShown) {
      report.notes.push_back(finding_of(test, conflict, true, trials));
    }
  }
  for (const Site site : found.surplus_arrivals) {
    report.hazards.push_back({.kind = checker::Kind::MbarrierMisuse,
                              .message = describe(test, site) + " can arrive when its phase expects no more arrivals",
                              .missing_edge = "a phase must complete before the arrivals of the next",
                              .repair = "wait for the phase first, or raise the mbarrier's count",
                              .first = access_of(test, {site})});
  }
  std::set<Site> reported;
  for (const std::vector<Site>& stuck : found.hangs) {
    if (reported.insert(stuck.front()).second) report.hazards.push_back(hang_at(test, stuck));
  }
}

void add_doubts(const litmus::Test& test, const Exploration& found, const Limits& limits, checker::Report& report) {
  for (const Obstacle& obstacle : found.obstacles) {
    report.doubts.push_back({Doubt::Cause::UnknownInstruction,
                             fmt::format("{}: the search of schedules does not follow {}; "
                                         "'fenceline model' does",
                                         describe(test, obstacle.site), obstacle.reason),
                             described_site(test, obstacle.site)});
  }
  if (found.endless_loop) {
    report.doubts.push_back({Doubt::Cause::Budget,
                             fmt::format("the loop that ends in {} still changes something after {} rounds",
                                         describe(test, *found.endless_loop), limits.loop_rounds),
                             described_site(test, *found.endless_loop)});
  }
  if (found.out_of_states && found.states <= limits.states) {
    report.doubts.push_back({Doubt::Cause::Budget, "the search ended early, so there may be more hazards than these"});
  } else if (found.out_of_states) {
    report.doubts.push_back({Doubt::Cause::Budget, fmt::format("its schedules pass through more than {} states; use "
                                                               "fewer threads, calls or atomics",
                                                               limits.states)});
  }
}

void add_caveats(const litmus::Test& test, const Exploration& found, checker::Report& report) {
  if (found.spins) {
    report.caveats.push_back({Caveat::Topic::Schedules,
                              "a spin is taken to let all ready work run; CUDA does not promise that kernels in "
                              "different streams run at once"});
  }
  Caveat unreached{Caveat::Topic::NeverExecuted, "some accesses and calls run in no schedule"};
  for (const Site site : all_sites(test)) {
    const bool matters = at(test, site).location != litmus::kNone || is_host_call(at(test, site).op);
    if (matters && !found.executed.contains(site)) unreached.sites.push_back(described_site(test, site));
  }
  if (found.is_complete() && !unreached.sites.empty()) report.caveats.push_back(std::move(unreached));
}

}  // namespace

checker::Report check(const litmus::Test& test, const Limits& limits, bool strict) {
  const Exploration found = explore(test, limits);
  checker::Report report{.kernel = test.name, .statistics = {.schedules = found.schedules, .steps = found.states}};
  add_hazards(test, found, limits, strict, report);
  add_doubts(test, found, limits, report);
  add_caveats(test, found, report);
  if (!report.doubts.empty()) report.verdict = checker::Verdict::Inconclusive;
  if (!report.hazards.empty()) report.verdict = checker::Verdict::Hazard;
  return report;
}

}  // namespace fenceline::host
