#include "analysis/checker/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <string>

namespace fenceline::checker {
namespace {

constexpr std::size_t kMostNamed = 6;

std::string some_of(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t at = 0; at < std::min(items.size(), kMostNamed); ++at) text += (at == 0 ? "" : ", ") + items[at];
  return items.size() > kMostNamed ? fmt::format("{} and {} more", text, items.size() - kMostNamed) : text;
}

// A caveat that ends with the positions of the ops that fit. It has no sites if none do. Of the lines in `partly`, it
// holds for some ops only.
template <typename Fits>
Caveat caveat_for_ops(const Names& names, Caveat::Topic topic, const std::string& lead, Fits fits,
                      const std::set<std::string>& partly = {}) {
  Caveat caveat{topic};
  std::vector<std::string> positions;
  std::set<std::string> seen;
  for (std::uint32_t op = 0; op < names.grid().program().ops.size(); ++op) {
    if (!fits(op)) continue;
    caveat.sites.push_back(names.site(op));
    if (const auto [position, is_new] = seen.insert(names.at(op)); is_new)
      positions.push_back((partly.contains(*position) ? "part of " : "") + *position);
  }
  caveat.message = fmt::format("{}: {}", lead, some_of(positions));
  return caveat;
}

// Of the copies that unrolling makes of a statement, one that ran will do.
Caveat what_never_ran(const Reach& reach, LaunchRunner& runner) {
  Names& names = runner.names();
  const auto is_idle = [&](std::uint32_t op) { return !reach.ops[op].ran && runner.paths().bears_on_races(op); };
  std::set<int> statements_run;
  std::set<std::string> lines_run;
  const auto ops = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(reach.ops.size()));
  if (std::ranges::none_of(ops, is_idle)) return {};
  for (const std::uint32_t op : ops) {
    if (!reach.ops[op].ran || !runner.paths().bears_on_races(op)) continue;
    statements_run.insert(names.statement(op));
    lines_run.insert(names.at(op));
  }
  return caveat_for_ops(
      names, Caveat::Topic::NeverExecuted, "accesses or synchronization that never ran in this launch",
      [&](std::uint32_t op) { return is_idle(op) && !statements_run.contains(names.statement(op)); }, lines_run);
}

std::vector<std::string> buffers_with_zero_words(LaunchRunner& runner) {
  std::set<std::string> names;
  for (const std::size_t region : runner.guesses().regions_with_zero_words) names.insert(runner.regions()[region].name);
  return {names.begin(), names.end()};
}

}  // namespace

void Reach::add_ops(const std::vector<interpreter::Outcome::Coverage>& more) {
  ops.resize(std::max(ops.size(), more.size()));
  for (std::size_t op = 0; op < more.size(); ++op) ops[op].add(more[op]);
}

void Reach::add(const interpreter::Outcome& outcome, int fill) {
  using Cause = interpreter::Halt::Cause;
  schedules += fill == 0 ? 1 : 0;
  fills = fill + 1;
  steering_buffers |= outcome.steering_buffers;
  schedule_can_matter |= outcome.schedule_can_matter;
  blocks_waited_for_blocks |= outcome.blocks_waited_for_blocks;
  // An access whose rivals never got their turn has not been tried.
  if (fill != 0 && std::ranges::count(outcome.halts, Cause::Budget, &interpreter::Halt::cause) != 0) return;
  std::vector<interpreter::Outcome::Coverage> covered = outcome.coverage;
  for (const interpreter::Halt& halt : outcome.halts) {
    if (halt.cause != Cause::UnfitContents) continue;
    covered[*halt.op].ran = false;
    covered[*halt.op].steered_by |= outcome.steering_buffers;
  }
  add_ops(covered);
}

Gaps gaps_in(const Reach& reach, LaunchRunner& runner) {
  Gaps gaps;
  if (std::ranges::all_of(reach.ops, [](const auto& op) { return op.steered_by == 0; })) return gaps;
  interpreter::Paths& paths = runner.paths();
  std::vector<bool> is_open(reach.ops.size());
  std::map<int, std::vector<std::uint32_t>> ops_run;  // by statement
  for (std::uint32_t op = 0; op < reach.ops.size(); ++op) {
    is_open[op] = reach.ops[op].reached == 0;
    if (reach.ops[op].ran && paths.bears_on_races(op)) ops_run[runner.names().statement(op)].push_back(op);
  }
  // Of the copies that unrolling makes of an access in a loop, one will do.
  const auto has_copy_that_ran = [&](std::uint32_t op) {
    const std::vector<std::uint32_t>& copies = ops_run[runner.names().statement(op)];
    const auto is_in_loop = [&](std::uint32_t copy) { return paths.is_in_loop(copy); };
    return !copies.empty() && (is_in_loop(op) || std::ranges::any_of(copies, is_in_loop));
  };
  for (std::uint32_t guard = 0; guard < reach.ops.size(); ++guard) {
    if (reach.ops[guard].steered_by == 0) continue;
    is_open[guard] = true;
    for (const std::uint32_t op : paths.reachable({guard}, is_open)) {
      if (reach.ops[op].ran || !paths.bears_on_races(op) || has_copy_that_ran(op)) continue;
      gaps.ops.insert(op);
      gaps.guarded_by |= reach.ops[guard].steered_by;
    }
    is_open[guard] = false;
  }
  return gaps;
}

std::vector<Doubt> doubts_of(const Reach& reach, LaunchRunner& runner) {
  std::vector<Doubt> doubts;
  const auto add = [&](const std::string& lead, const std::set<std::uint32_t>& ops, const std::string& request) {
    const Caveat listed = caveat_for_ops(runner.names(), {}, lead, [&](std::uint32_t op) { return ops.contains(op); });
    if (!ops.empty()) doubts.push_back({Doubt::Cause::Guess, listed.message + request, listed.sites[0]});
  };
  const Gaps gaps = gaps_in(reach, runner);
  add(fmt::format("nothing that was tried for {} reaches these accesses or barriers",
                  sources_of(gaps.guarded_by, runner.regions())),
      gaps.ops, request_for(gaps.guarded_by, runner.regions()));
  add("the kernel before this one may still be using the global memory that is touched before griddepcontrol.wait at",
      reach.ops_before_grid_wait, "; give --after KERNEL, or --after none");
  return doubts;
}

std::vector<Caveat> caveats_of(const Reach& reach, LaunchRunner& runner) {
  using Topic = Caveat::Topic;
  std::vector<Caveat> caveats;
  const auto add = [&](Topic topic, const std::string& lead, auto fits) {
    Caveat caveat = caveat_for_ops(runner.names(), topic, lead, fits);
    if (!caveat.sites.empty()) caveats.push_back(std::move(caveat));
  };
  const std::string fills = reach.fills > 1 ? fmt::format(", for which {} fills were tried,", reach.fills) : "";
  add(Topic::DependsOnBuffer,
      fmt::format("an address or a branch depends on {}{} at", sources_of(reach.steering_buffers, runner.regions()),
                  fills),
      [&](std::uint32_t op) { return reach.ops[op].steered_by_buffer; });
  if (Caveat idle = what_never_ran(reach, runner); !idle.sites.empty()) caveats.push_back(std::move(idle));
  if (const std::vector<std::string> buffers = buffers_with_zero_words(runner); !buffers.empty()) {
    caveats.push_back(
        {Topic::StartsAtZero,
         "words that are polled or updated atomically are taken to start at zero, in " + some_of(buffers)});
  }
  add(Topic::Schedules, "a polling loop counts its turns or watches the clock, and was not made to give up, at",
      [&](std::uint32_t op) { return reach.ops[op].may_give_up_later; });
  if (reach.schedule_can_matter) {
    caveats.push_back(
        {Topic::Schedules,
         fmt::format(
             "atomics, mbarriers or partial barriers let the schedule matter; {} of the possible schedules {} tried",
             reach.schedules, reach.schedules == 1 ? "was" : "were")});
  }
  if (reach.blocks_waited_for_blocks) {
    const interpreter::Occupancy& occupancy = runner.kernel().occupancy;
    caveats.push_back(
        {Topic::DeviceSize,
         fmt::format("blocks wait for each other; the GPU is taken to have {} multiprocessors (--multiprocessors), "
                     "with registers for {} of them in each",
                     occupancy.multiprocessors, occupancy.blocks_in_each)});
  }
  return caveats;
}

}  // namespace fenceline::checker
