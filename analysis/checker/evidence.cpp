#include "analysis/checker/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/causes.h"
#include "analysis/diagnose/merging.h"

namespace fenceline::checker {
namespace {

using interpreter::Fault;
using interpreter::Halt;
using interpreter::Tag;

Doubt::Cause cause_of(const Halt& halt) {
  return halt.cause == Halt::Cause::Budget               ? Doubt::Cause::Budget
         : halt.cause == Halt::Cause::UnknownInstruction ? Doubt::Cause::UnknownInstruction
                                                         : Doubt::Cause::UnknownValue;
}

bool is_hang(const Fault& fault) {
  return fault.kind == Fault::Kind::Deadlock || fault.kind == Fault::Kind::WrongParity ||
         fault.kind == Fault::Kind::WrongExpectedBytes || fault.kind == Fault::Kind::NotResident;
}

bool is_first_run(const Run& run) { return run.fill.number == 0 && run.schedule == 0; }

std::vector<Executed> executed_in(const Run& run, const interpreter::Program& program) {
  std::vector<Executed> executed;
  for (std::uint32_t op = 0; op < program.ops.size(); ++op) {
    const std::uint64_t reached = run.outcome.coverage[op].reached;
    if (reached != 0 && program.instruction_of(op) != nullptr)
      executed.push_back({program.ops[op].function, program.ops[op].instruction, reached});
  }
  return executed;
}

}  // namespace

void add_doubt(std::vector<Doubt>& doubts, Doubt doubt) {
  const auto is_same = [&](const Doubt& known) {
    return known.message == doubt.message &&
           (!known.site || !doubt.site || known.site->position() == doubt.site->position());
  };
  if (std::ranges::none_of(doubts, is_same)) doubts.push_back(std::move(doubt));
}

void Evidence::add(const Run& run) {
  if (is_first_run(run)) executed_ = executed_in(run, runner_.kernel().program);
  if (is_first_run(run)) statistics_.blocks_left_out = run.blocks_left_out;
  add_conflicts(run);
  for (const auto& [number, users] : run.detector.shared_barriers())
    shared_barriers_[number].insert(users.begin(), users.end());
  add_faults(run);
  add_halts(run);
  add_unwritten_read(run);
  count_unread_bytes(run);
  reach_.add(run.outcome, run.fill.number);
  reach_.steering_buffers |= run.steering_buffers;
  reach_.schedule_can_matter |= run.detector.saw_signals();
  reach_.ops_before_grid_wait.insert(run.detector.ops_before_grid_wait().begin(),
                                     run.detector.ops_before_grid_wait().end());
  shared_end_ = std::max(shared_end_, run.outcome.shared_end);
  statistics_.steps += run.outcome.steps;
  statistics_.accesses += run.detector.accesses();
  statistics_.shadow_bytes = std::max<std::uint64_t>(statistics_.shadow_bytes, run.detector.peak_bytes());
  statistics_.touched_bytes = std::max(statistics_.touched_bytes, run.detector.touched_bytes());
}

void Evidence::keep(const Run& run, Clue clue) {
  Diagnosis& diagnosis = clue.diagnosis;
  const bool is_new = told_
                          .emplace(diagnosis.first_op, diagnosis.second_op, diagnosis.finding.kind, diagnosis.insight,
                                   diagnosis.is_note, clue.needs_guess)
                          .second;
  if (!is_new && !is_first_run(run)) return;
  diagnosis.finding.schedule = run.schedule;
  diagnosis.finding.contents = describe(run.fill, run.outcome.steering_buffers, runner_.regions());
  if (!has_hazard() && !clue.needs_guess && !clue.is_hang && (!diagnosis.is_note || options_.strict)) {
    first_faulty_fill_ = run.fill.number;
    witness_ = contents_of(run.fill, run.regions, runner_.guesses());
    if (run.fill.number != 0) executed_ = executed_in(run, runner_.kernel().program);
  }
  clues_.push_back(std::move(clue));
}

void Evidence::add_conflicts(const Run& run) {
  for (const Conflict& conflict : run.conflicts) {
    const Tag first = conflict.first.event.access.address_tag;
    const Tag second = conflict.second.event.access.address_tag;
    const bool is_indexed = interpreter::is_direct(first | second);
    // Where such accesses happened to fall says nothing. Their overlaps do.
    if (is_indexed && (conflict.lack == Lack::Order || is_tolerated(conflict.lack))) continue;
    // Two searches can end at one place because the guess broke a promise of the caller's, such as sorted keys.
    const bool needs_guess = is_indexed || (first != 0 && second != 0 && !is_tolerated(conflict.lack));
    const bool is_new = noted_.emplace(conflict.first.event.op, conflict.second.event.op, conflict.lack).second;
    if (is_new || is_first_run(run) || !is_tolerated(conflict.lack))
      keep(run, {explain(runner_.names(), conflict), false, needs_guess, static_cast<Tag>(first | second)});
  }
  for (const Overlap& overlap : run.detector.arrays().overlaps()) add_overlap(overlap);
}

void Evidence::add_overlap(const Overlap& overlap) {
  const Names& names = runner_.names();
  const Tag tag = overlap.first.access.address_tag | overlap.second.access.address_tag;
  const std::string first = names.phrase(Side{overlap.first});
  const std::string second = names.phrase(Side{overlap.second});
  const std::string pair = first == second
                               ? first + " can race with itself in another thread"
                               : fmt::format("{} and {} can race", std::min(first, second), std::max(first, second));
  add_doubt(
      doubts_,
      {Doubt::Cause::Guess,
       fmt::format("{} in {}, as an address there depends on {}{}", pair, names.bytes(overlap.place, 0).object,
                   sources_of(tag, runner_.regions()), request_for(tag, runner_.regions())),
       names.site(overlap.first.launch != overlap.second.launch ? overlap.second.op
                                                                : std::max(overlap.first.op, overlap.second.op))});
}

void Evidence::add_faults(const Run& run) {
  for (const Fault& fault : run.outcome.faults) {
    const bool needs_guess = fault.needs_guess && fault.kind != Fault::Kind::DivergentBarrier;
    Diagnosis diagnosis = explain(runner_.names(), fault);
    if (run.reset && &fault == &run.outcome.faults.back()) blame_reset(diagnosis, runner_.names(), *run.reset);
    keep(run, {std::move(diagnosis), is_hang(fault), needs_guess, run.outcome.steering_buffers});
    if (!is_hang(fault)) continue;
    fills_[run.fill.number].hung = true;
    if (!hanging_schedule_) hanging_schedule_ = run.schedule;
  }
}

void Evidence::add_unwritten_read(const Run& run) {
  // A race would explain the read better.
  const auto is_note = [](const Clue& clue) { return clue.diagnosis.is_note; };
  if (!run.outcome.halts.empty() || !std::ranges::all_of(clues_, is_note)) return;
  std::optional<Diagnosis> used = run.find_unwritten_read();
  const bool needs_guess = std::ranges::any_of(run.detector.arrays().indexed(), interpreter::is_shared);
  if (used) keep(run, {std::move(*used), false, needs_guess, run.outcome.steering_buffers});
}

void Evidence::count_unread_bytes(const Run& run) {
  const interpreter::Outcome& outcome = run.outcome;
  if (run.fill.number != 0 || outcome.is_stuck || outcome.was_cut_short || !outcome.halts.empty()) return;
  std::uint64_t unread = 0;
  for (const auto& [op, bytes] : run.detector.unread_stores().bytes())
    unread += runner_.paths().constant_stored_by(op) ? 0 : bytes;
  statistics_.unread_bytes = std::min(statistics_.unread_bytes.value_or(unread), unread);
}

void Evidence::add_halts(const Run& run) {
  const Regions& regions = runner_.regions();
  const Tag steering = run.steering_buffers;
  FillOutcome& fill = fills_[run.fill.number];
  const auto add_halt = [&](const Halt& halt, Doubt doubt) {
    fill.ended = false;
    // Guessed contents may make a loop as long as they like.
    if (halt.cause == Halt::Cause::Budget && run.fill.number != 0) return;
    const bool is_unfit = halt.cause == Halt::Cause::UnfitContents;
    if (is_unfit) doubt.message += ", whatever was tried for " + sources_of(steering, regions);
    if (is_unfit || halt.cause == Halt::Cause::Budget) doubt.message += request_for(steering, regions);
    if (!is_unfit || unfit_.empty()) add_doubt(is_unfit ? unfit_ : doubts_, std::move(doubt));
  };
  for (const Halt& halt : run.outcome.halts)
    add_halt(halt,
             {cause_of(halt), halt.message, halt.op ? std::optional(runner_.names().site(*halt.op)) : std::nullopt});
  const std::string other = options_.earlier.empty() ? "another launch" : "the predecessor";
  // What an earlier launch did not get to do could have conflicted.
  for (std::size_t launch = 0; launch < run.earlier_outcomes.size(); ++launch) {
    const interpreter::Outcome& earlier = run.earlier_outcomes[launch];
    for (const Halt& halt : earlier.halts) add_halt(halt, {cause_of(halt), "in " + other + ", " + halt.message});
    // A setup or a peer is judged in its turn.
    if (earlier.faults.empty() || options_.earlier.empty()) continue;
    const SourcePosition position = runner_.kernels()[launch].program.position_of(earlier.faults[0].actor.op);
    add_doubt(doubts_,
              {Doubt::Cause::UnknownValue,
               fmt::format("the predecessor has a hazard of its own at {}; check it alone", to_string(position))});
  }
  if (run.outcome.was_cut_short)
    add_doubt(doubts_, {Doubt::Cause::Budget, "the run stopped at its limit of hazards; there may be more"});
}

bool Evidence::is_out_of_budget() const {
  return std::ranges::count(doubts_, Doubt::Cause::Budget, &Doubt::cause) != 0;
}

bool Evidence::lacks_fit_fill() const {
  return !unfit_.empty() && std::ranges::none_of(fills_, [](const auto& fill) { return fill.second.ended; });
}

void Evidence::conclude(Report& report) && {
  const bool some_fill_passes =
      std::ranges::any_of(fills_, [](const auto& fill) { return fill.second.ended && !fill.second.hung; });
  std::vector<Diagnosis> certain;
  std::vector<Diagnosis> possible;
  Tag rests_on = 0;
  for (Clue& clue : clues_) {
    const bool needs_guess = clue.needs_guess || (clue.is_hang && some_fill_passes);
    if (needs_guess) rests_on |= clue.rests_on;
    (needs_guess ? possible : certain).push_back(std::move(clue.diagnosis));
  }
  certain = merge_by_cause(std::move(certain), runner_.names());
  if (options_.folds_consequences) fold_consequences(certain, runner_.names(), shared_barriers_);
  for (Diagnosis& diagnosis : certain) {
    std::vector<Finding>& list = diagnosis.is_note && !options_.strict ? report.notes : report.hazards;
    if (list.size() < options_.most_hazards) list.push_back(std::move(diagnosis.finding));
  }
  for (const Diagnosis& diagnosis : merge_by_cause(std::move(possible), runner_.names())) {
    const Finding& finding = diagnosis.finding;
    add_doubt(doubts_, doubt_from(finding, "if " + finding.contents, request_for(rests_on, runner_.regions())));
  }
  if (lacks_fit_fill()) doubts_.push_back(unfit_[0]);
  report.doubts = std::move(doubts_);
  report.witness = std::move(witness_);
  report.executed = std::move(executed_);
  report.statistics = statistics_;
  report.statistics.schedules = reach_.schedules;
}

}  // namespace fenceline::checker
