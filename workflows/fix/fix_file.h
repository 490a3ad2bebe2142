// `fix` for a file as it was saved, or a built-in test.
#pragma once

#include <string>
#include <vector>

#include "results/fixed_file.h"
#include "workflows/check/check_inputs.h"

namespace fenceline::workflows {

using results::FixedFile;

// Never writes. Throws InputError or Unavailable. `must_forbid` is for litmus tests: see fix_test.
FixedFile fix_file(const std::string& input, const CheckSettings& settings, double most_seconds,
                   bool must_forbid = false);

// For a kernel file under these launches, and no others.
FixedFile fix_launches(const std::string& input, const std::vector<runner::LaunchOptions>& launches,
                       const checker::Options& options, double most_seconds);

}  // namespace fenceline::workflows
