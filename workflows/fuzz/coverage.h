// The search guided by code coverage, which libFuzzer runs in a separate, instrumented program.
#pragma once

#include "workflows/fuzz/fuzz.h"

namespace fenceline::workflows::fuzz {

// `fuzzer` is a built judges_fuzzer. It starts from the corpus and stops at its first disagreement, which is then
// shrunk and reported as by `run`. Throws Unavailable if it cannot be run.
Totals run_by_coverage(const std::filesystem::path& fuzzer, Options options, const Listener& listener);

}  // namespace fenceline::workflows::fuzz
