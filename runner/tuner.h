// Searches the settings for those that provoke the sought outcome, then measures on fresh launches.
#pragma once

#include <functional>

#include "runner/measurement.h"
#include "runner/settings.h"

namespace fenceline::runner {

struct Experiment {
  Knobs knobs;
  // Tried first. The defaults must be usable, or else one of these.
  std::vector<Settings> starting_points;
  std::function<bool(const Settings&)> usable;
  // Launches once, then for as long as neither `seconds` nor `instances` has been reached.
  std::function<Measurement(const Settings&, double seconds, std::uint64_t instances)> sample;
  // A simulator has no timing to tune: it is measured over settings drawn from the seed.
  bool tune = true;
  // Rank settings by the share of instances that show an outcome, and not by how many do each second.
  bool by_share = false;
  // Measured in place of the tuner's guess when nothing sought was seen: settings that provoked a weaker twin.
  std::optional<Settings> fallback;
};

// The tuner's launches are left out of the result, unless they showed a forbidden outcome.
Measurement tune_and_measure(const Experiment& experiment, const Goal& goal, const Budget& budget);

}  // namespace fenceline::runner
