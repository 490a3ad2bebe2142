// `check` over files, folders and built-in tests.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/check/checked_file.h"
#include "workflows/check/file_launches.h"

namespace fenceline::workflows {

struct CheckSettings {
  LaunchSources launches;
  checker::Options checker;
  bool measures_coverage = false;
};

// A folder becomes the .ptx, .cu and .litmus files below it, if it has any.
std::vector<std::string> expand_check_inputs(const std::vector<std::string>& arguments);

// Bad input and a missing compiler are recorded in the result, not thrown.
results::CheckedFile check_input(const std::string& input, const CheckSettings& settings);

// Moves the report's findings to the file's lists. `module` holds their sites, or is null.
void add_launch(results::CheckedFile& file, std::string options, checker::Report report, const ptx::Module* module,
                const CheckSettings& settings);

// Checks up to `jobs` inputs at once, and hands the results over in order, on the calling thread.
void check_inputs(const std::vector<std::string>& inputs, const CheckSettings& settings, unsigned jobs,
                  const std::function<void(results::CheckedFile)>& take);

}  // namespace fenceline::workflows
