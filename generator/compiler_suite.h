// The tests that `compiler` runs when it is given none: each way to release and to acquire, at each scope and in each
// address space, around plain data; then the built-in tests that have only GPU threads.
#pragma once

#include <vector>

#include "litmus/test.h"

namespace fenceline::generator {

const std::vector<litmus::Test>& compiler_suite();

}  // namespace fenceline::generator
