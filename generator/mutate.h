// Structure-aware mutation: it changes instructions, placements and declarations, never bytes.
#pragma once

#include "litmus/test.h"
#include "support/random.h"

namespace fenceline::generator {

// A valid test one random edit away. It may be the same test, if no edit that was tried gave a valid one.
litmus::Test mutate(const litmus::Test& test, Random& random);

}  // namespace fenceline::generator
