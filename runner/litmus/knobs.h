// The stress settings of the litmus harness; docs/reference/run.md says what each one does.
#pragma once

#include <vector>

#include "generator/harness/harness.h"
#include "runner/settings.h"

namespace fenceline::runner {

// A simulator gets small launches and short delays.
Knobs litmus_knobs(const litmus::Test& test, const harness::Layout& layout, bool simulated);

// At a rough guess, how long one launch takes to get its stress through the L2 cache.
double stress_seconds(const Knobs& knobs, const Settings& settings, std::size_t threads);

harness::Variant variant_of(const Knobs& knobs, const Settings& settings);

// Whether they need what a lean kernel lacks.
bool asks_for_stress(const Knobs& knobs, const Settings& settings, int threads);

// How many roles `first` chooses from. Each is a kernel to compile.
int first_roles(const litmus::Test& test);

// How many pairs `same_sm` chooses from: each block with the one before it, and the last with the first.
int pairs_of_blocks(const harness::Layout& layout);

// For each block of an instance, how far its roles are moved along the grid.
std::vector<int> block_shifts(const Knobs& knobs, const Settings& settings, int blocks, int multiprocessors);

}  // namespace fenceline::runner
