// Where the tuner begins: one family of settings for each way in which GPUs are known to reorder.
#pragma once

#include <vector>

#include "generator/harness/layout.h"
#include "runner/settings.h"

namespace fenceline::runner {

// Settings that have served well, then ever smaller launches, of which one will fit.
std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs);

}  // namespace fenceline::runner
