// Where the tuner begins: one family of settings for each way in which GPUs are known to reorder.
#pragma once

#include <vector>

#include "generator/harness/layout.h"
#include "runner/litmus/aims.h"
#include "runner/settings.h"

namespace fenceline::runner {

// Settings that suit the aims, then others that have served well, then ever smaller launches, of which one will fit.
// With no aims there is nothing to provoke.
std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs, const std::vector<Aim>& aims);

}  // namespace fenceline::runner
