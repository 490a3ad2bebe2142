#include "results/store/summary.h"

#include <fmt/core.h>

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

std::vector<int> SweepSummary::shards_that_are(ShardState state) const {
  std::vector<int> numbers;
  for (int number = 1; number <= std::ssize(shards); ++number) {
    if (shards[number - 1] == state) numbers.push_back(number);
  }
  return numbers;
}

SweepSummary summarize_sweep(const Store& store, Id sweep) {
  Query row = store.database().query(R"sql(
    SELECT sum(status = 'ran'), sum(status = 'skipped'), sum(status NOT IN ('ran', 'skipped')), sum(forbidden > 0),
           sum(status = 'ran' AND (instances = 0 OR unknown > 0)),
           sum(status = 'ran' AND sought_verdict = 'allowed'),
           sum(sought_verdict = 'allowed' AND (sought > 0 OR sought_while_tuning > 0)),
           sum((instances > 0 AND holds IS 0) OR terminates IS 0), sum(status = 'ran' AND terminates IS NULL),
           total(instances)
    FROM results WHERE sweep = ?)sql",
                                     sweep);
  row.next();
  return {store.sweeps().at(sweep),
          store.shards(sweep),
          row.count(0),
          row.count(1),
          row.count(2),
          row.count(3),
          row.count(4),
          row.count(5),
          row.count(6),
          row.count(7),
          row.count(8),
          row.real(9)};
}

std::string summary_text(const SweepSummary& summary, bool simulated) {
  return fmt::format(
      "sweep {}{}: {} ran, {} skipped, {} failed; {:.3g} instances\n"
      "  {} with a {} outcome{}; the sought outcome showed in {} of the {} that allow it\n",
      summary.sweep.name, simulated ? " (SIMULATED, not hardware)" : "", summary.ran, summary.skipped, summary.failed,
      summary.instances, summary.forbidden, summary.forbidden > 0 ? "FORBIDDEN" : "forbidden",
      summary.unjudged > 0 ? fmt::format(", {} with no verdict", summary.unjudged) : "", summary.exposed,
      summary.allowed);
}

std::string shortfall_text(const SweepSummary& summary) {
  std::string text;
  for (const ShardState state : {ShardState::Missing, ShardState::Interrupted, ShardState::OutOfTime}) {
    const std::vector<int> numbers = summary.shards_that_are(state);
    if (numbers.empty()) continue;
    if (summary.shards.size() == 1) return std::string(to_string(state));
    text += fmt::format("{}{}: shard{} {} of {}", text.empty() ? "" : "; ", to_string(state),
                        numbers.size() == 1 ? "" : "s", number_ranges(numbers), summary.shards.size());
  }
  return text;
}

Record summary_record(const SweepSummary& summary) {
  std::vector<int> unfinished = summary.shards_that_are(ShardState::Interrupted);
  for (const int number : summary.shards_that_are(ShardState::OutOfTime)) unfinished.push_back(number);
  return {{"sweep", summary.sweep.name},
          {"results", summary.results()},
          {"ran", summary.ran},
          {"skipped", summary.skipped},
          {"failed", summary.failed},
          {"forbidden", summary.forbidden},
          {"allowed", summary.allowed},
          {"exposed", summary.exposed},
          {"shards", summary.shards.size()},
          {"missing_shards", summary.shards_that_are(ShardState::Missing)},
          {"unfinished_shards", unfinished}};
}

}  // namespace fenceline::results
