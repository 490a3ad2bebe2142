// `check` for a litmus test with host threads: happens-before over every schedule of its threads, streams and kernels.
#pragma once

#include "analysis/checker/report.h"
#include "analysis/host/exploration.h"
#include "litmus/test.h"

namespace fenceline::host {

// In the report, a site's `function` is its thread, `opcode` its cell, and `ptx` its position in the test's file.
// With `strict`, the notes on tensor memory are hazards.
checker::Report check(const litmus::Test& test, const Limits& limits = {}, bool strict = false);

}  // namespace fenceline::host
