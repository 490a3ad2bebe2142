#pragma once

#include <string>

#include "litmus/test.h"

namespace fenceline::litmus {

// Sixteen hex digits, equal for tests that differ only in names, numbering, layout and the order of threads.
std::string canonical_hash(const Test& test);

}  // namespace fenceline::litmus
