// The stress settings of the litmus harness; docs/running.md says what each one does.
#pragma once

#include <vector>

#include "generator/harness/harness.h"
#include "runner/settings.h"

namespace fenceline::runner {

// A simulator gets small launches and short delays.
Knobs litmus_knobs(const litmus::Test& test, const harness::Layout& layout, bool simulated);

harness::Variant variant_of(const Knobs& knobs, const Settings& settings);

// For each block of an instance, how far its roles are moved along the grid.
std::vector<int> block_shifts(const Knobs& knobs, const Settings& settings, int blocks, int multiprocessors);

// Settings that have served well, then ever smaller launches, of which one will fit.
std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs);

}  // namespace fenceline::runner
