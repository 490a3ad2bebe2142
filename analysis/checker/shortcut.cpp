#include "analysis/checker/shortcut.h"

#include <algorithm>
#include <deque>

namespace fenceline::checker {
namespace {

using interpreter::Footprint;
using interpreter::Placement;

// So few are quicker run than watched.
constexpr std::uint64_t kFewClusters = 4;
constexpr std::uint64_t kStepsOfCheapGrid = 200'000;

// Whatever the other clusters do, the verdict is not clean.
bool rules_out_clean(const interpreter::Outcome& outcome, const race::Detector& detector) {
  const auto is_sure = [](const race::Conflict& conflict) {
    return conflict.lack == race::Lack::Order &&
           (conflict.first.event.access.address_tag | conflict.second.event.access.address_tag) == 0;
  };
  return !outcome.faults.empty() || !detector.arrays().overlaps().empty() ||
         std::ranges::any_of(detector.conflicts(), is_sure);
}

}  // namespace

Shortcut::Shortcut(const LaunchShape& shape, const Options& options)
    : clusters_(shape.grid.count() / shape.cluster.count()),
      wants_every_hazard_(options.most_hazards > Options().most_hazards),
      is_open_(options.takes_shortcuts && options.earlier.empty() && options.setup.empty() && options.beside.empty() &&
               clusters_ > kFewClusters) {}

// The budgets of later runs follow from the steps of earlier ones.
Sequel Shortcut::close(std::uint64_t left_out) {
  is_open_ = false;
  return was_taken_ ? Sequel::RepeatAllRuns : left_out == 0 ? Sequel::RunHolds : Sequel::RepeatRun;
}

Sequel Shortcut::rule_on(const interpreter::Exemplars& exemplars, const interpreter::Outcome& outcome,
                         const race::Detector& detector) {
  const std::uint64_t left_out = exemplars.left_out();
  // Whether an unwritten value is used is seen in the results, which one cluster's place could hide.
  if (exemplars.has_given_up() || (!detector.unwritten_reads().empty() && exemplars.store_mixed_values()))
    return close(left_out);

  const std::vector<std::uint64_t> meeting = exemplars.clusters_that_meet();
  if (meeting.empty()) {
    const bool depends_on_fill = exemplars.follow_guesses() || !hulls_.empty();
    if (depends_on_fill && widen_hulls(exemplars.placements()) && hulls_meet()) return close(left_out);
  } else {
    // Clusters that meet must run. Of a large grid a few go first, since a race between those settles the verdict.
    const std::uint64_t steps_of_each = outcome.steps / (exemplars.clusters_run().size() + exemplars.rehearsed()) + 1;
    if (wants_every_hazard_ || left_out < kStepsOfCheapGrid / steps_of_each) return close(left_out);
    if (!rules_out_clean(outcome, detector) && !must_run_.empty()) return close(left_out);
    if (must_run_.empty()) {
      must_run_.insert(meeting.begin(), meeting.end());
      return Sequel::RepeatRun;
    }
  }
  was_taken_ |= left_out != 0;
  return Sequel::RunHolds;
}

// Returns whether any grew.
bool Shortcut::widen_hulls(std::span<const Placement> placements) {
  bool has_grown = false;
  for (const Placement& placement : placements) {
    const Footprint& footprint = *placement.footprint;
    Hulls& hulls = hulls_[{footprint.region, footprint.manner}];
    hulls.resize(clusters_);
    Footprint::Range& hull = hulls[placement.cluster];
    const trace::Place start = footprint.ranges.front().start + placement.amount;
    const trace::Place end = footprint.ranges.back().end + placement.amount;
    if (hull.end != 0 && start >= hull.start && end <= hull.end) continue;
    hull = {hull.end == 0 ? start : std::min(start, hull.start), std::max(end, hull.end)};
    has_grown = true;
  }
  return has_grown;
}

bool Shortcut::hulls_meet() const {
  std::deque<Footprint> footprints;
  std::vector<Placement> placements;
  for (const auto& [key, hulls] : hulls_) {
    for (std::uint64_t cluster = 0; cluster < hulls.size(); ++cluster) {
      if (hulls[cluster].end == 0) continue;
      footprints.push_back({.region = key.first, .manner = key.second, .ranges = {hulls[cluster]}});
      placements.push_back({&footprints.back(), 0, cluster, false});
    }
  }
  return !interpreter::clusters_that_meet(placements, 1).empty();
}

}  // namespace fenceline::checker
