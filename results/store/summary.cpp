#include "results/store/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fenceline::results {
namespace {

// "2, 5-7".
std::string number_ranges(const std::vector<int>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    if (last == first + 1) last = first;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

}  // namespace

std::vector<int> SweepExtent::shards_that_are(ShardState state) const {
  std::vector<int> numbers;
  for (int number = 1; number <= std::ssize(shards); ++number) {
    if (shards[number - 1] == state) numbers.push_back(number);
  }
  return numbers;
}

SweepExtent extent_of_sweep(const Store& store, Id sweep) {
  SweepExtent extent{store.shards(sweep)};
  Query row = store.database().query(
      "SELECT name, sum((planned - done) * (state != ?)) AS count, sum(planned) FROM families f "
      "JOIN shards s ON s.sweep = f.sweep AND number = shard WHERE f.sweep = ? GROUP BY name HAVING count > 0",
      to_string(ShardState::Complete), sweep);
  while (row.next()) extent.left_out.push_back({row.text(0), row.count(1), row.count(2)});
  return extent;
}

std::string left_out_text(const SweepExtent& extent) {
  std::string text;
  for (const auto& [family, count, planned] : extent.left_out) {
    text += fmt::format("{}{} of {} {}", text.empty() ? "left out: " : ", ", count, planned, family);
  }
  return text;
}

std::string shortfall_text(const SweepExtent& extent) {
  std::vector<std::string> parts;
  for (const ShardState state : {ShardState::Missing, ShardState::Interrupted, ShardState::OutOfTime}) {
    const std::vector<int> numbers = extent.shards_that_are(state);
    if (numbers.empty()) continue;
    parts.emplace_back(to_string(state));
    if (extent.shards.size() == 1) continue;
    parts.back() +=
        fmt::format(": shard{} {} of {}", numbers.size() == 1 ? "" : "s", number_ranges(numbers), extent.shards.size());
  }
  if (!extent.left_out.empty()) parts.push_back(left_out_text(extent));
  return fmt::format("{}", fmt::join(parts, "; "));
}

SweepSummary summarize_sweep(const Store& store, Id sweep) {
  SweepSummary summary{store.sweeps().at(sweep), extent_of_sweep(store, sweep)};
  Query row = store.database().query(
      fmt::format("SELECT device, status, sought_verdict = 'allowed', sought + sought_while_tuning > 0, instances, "
                  "expect NOT NULL, instr(details, '\"unseen_because\":') > 0, instr(details, '\"refuted\":') > 0, {} "
                  "FROM results WHERE sweep = ?",
                  kStandingColumns),
      sweep);
  std::map<Id, bool> has_run;
  while (row.next()) {
    const bool ran = row.view(1) == "ran";
    has_run[row.integer(0)] |= ran;
    ++(ran ? summary.ran : row.view(1) == "skipped" ? summary.skipped : summary.failed);
    summary.allowed += ran ? row.count(2) : 0;
    summary.exposed += row.count(2) * row.count(3);
    summary.explained += row.count(6);
    summary.refutations += row.count(7);
    summary.instances += row.real(4);
    summary.expects_holds |= row.integer(5) != 0;
    ++summary.standings[standing_of(row, 8)];
  }
  for (const auto& [id, device] : store.devices()) {
    if (has_run.contains(id) && !has_run[id]) summary.idle_devices.push_back(device.label());
  }
  return summary;
}

std::string summary_text(const SweepSummary& summary, bool simulated) {
  using enum Standing;
  const StandingCounts& counts = summary.standings;
  const auto also = [](std::uint64_t count, std::string_view meaning) {
    return count > 0 ? fmt::format(", {} {}", count, meaning) : "";
  };
  return fmt::format(
      "sweep {}{}: {} ran, {} skipped, {} failed; {:.3g} instances\n"
      "  {} with a {} outcome{}{}{}{}; the sought outcome showed in {} of the {} that allow it{}{}\n",
      summary.sweep.name, simulated ? " (SIMULATED, not hardware)" : "", summary.ran, summary.skipped, summary.failed,
      summary.instances, counts[Forbidden], counts[Forbidden] > 0 ? "FORBIDDEN" : "forbidden",
      also(counts[WrongData], "with wrong data"), also(counts[Violated], "against --expect"),
      also(counts[SetAside], "with one that was set aside"),
      also(counts[Unjudged] + counts[Endless], "with no verdict"), summary.exposed, summary.allowed,
      also(summary.explained, "more are hidden by a rule"), also(summary.refutations, "went against a rule"));
}

Record summary_record(const SweepSummary& summary) {
  using enum Standing;
  const SweepExtent& extent = summary.extent;
  std::vector<int> unfinished = extent.shards_that_are(ShardState::Interrupted);
  for (const int number : extent.shards_that_are(ShardState::OutOfTime)) unfinished.push_back(number);
  Record left_out = Record::object();
  for (const SweepExtent::LeftOut& family : extent.left_out) left_out[family.family] = family.count;
  return {{"sweep", summary.sweep.name},
          {"results", summary.ran + summary.skipped + summary.failed},
          {"ran", summary.ran},
          {"skipped", summary.skipped},
          {"failed", summary.failed},
          {"forbidden", summary.standings[Forbidden]},
          {"wrong_data", summary.standings[WrongData]},
          {"violated", summary.standings[Violated]},
          {"set_aside", summary.standings[SetAside]},
          {"no_verdict", summary.standings[Unjudged] + summary.standings[Endless]},
          {"allowed", summary.allowed},
          {"exposed", summary.exposed},
          {"explained", summary.explained},
          {"shards", extent.shards.size()},
          {"missing_shards", extent.shards_that_are(ShardState::Missing)},
          {"unfinished_shards", unfinished},
          {"left_out", left_out}};
}

}  // namespace fenceline::results
