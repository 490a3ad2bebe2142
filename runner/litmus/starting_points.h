// Where the tuner begins.
#pragma once

#include <set>
#include <vector>

#include "generator/harness/harness.h"
#include "runner/litmus/aims.h"
#include "runner/settings.h"

namespace fenceline::runner {

// Settings that suit the aims, then others that have served well, then ever smaller launches, of which one will fit.
// With no aims there is nothing to provoke. Those that want roles in an order that is not `compiled` get one that is.
std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs, const std::vector<Aim>& aims,
                                             const std::set<harness::Variant>& compiled = {});

}  // namespace fenceline::runner
