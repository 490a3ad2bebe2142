// Settings that make an access late, in the terms of settings_from. A search over 3,200 tests on an H200 bred them.
#pragma once

#include <string>
#include <vector>

#include "runner/litmus/aims.h"

namespace fenceline::runner {

using Patterns = std::vector<std::string>;

// In the order that exposed most in the least time.
Patterns patterns_for(const Aim& aim, const litmus::Test& test, const harness::Layout& layout);

// For a run that has time left, whatever its aim.
Patterns further_patterns(const harness::Layout& layout);

}  // namespace fenceline::runner
