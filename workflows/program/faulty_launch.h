// `fix` and `--confirm` for the launches of a program.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/recorded/cases.h"
#include "results/check/checked_program.h"
#include "results/fixed_file.h"
#include "workflows/confirm/confirm_file.h"

namespace fenceline::workflows {

// A launch of a kernel that has a hazard in this launch or another.
struct KeptLaunch {
  std::size_t distinct = 0;
  std::string ptx_file;             // in the recording
  std::string target;               // of that PTX
  runner::LaunchOptions options;    // with the kernels' PTX names
  runner::LaunchOptions in_source;  // with their C++ names
};

// None if its kernels lie in several modules.
std::optional<KeptLaunch> kept_launch_of(const recorded::Case& whole, const std::filesystem::path& folder);

// Repairs the kernels of the first source file that has a hazard, or their PTX if the source is not here. What else is
// wrong with the program goes to `left`. Throws InputError or Unavailable.
results::FixedFile fix_program(const results::CheckedProgram& program, const std::vector<KeptLaunch>& kept,
                               const CheckSettings& settings, double most_seconds, std::vector<std::string>& left);

// Runs the PTX that was recorded.
std::optional<Confirmation> confirm_launch(const KeptLaunch& launch, const CheckSettings& settings,
                                           const ConfirmSettings& confirming);

}  // namespace fenceline::workflows
