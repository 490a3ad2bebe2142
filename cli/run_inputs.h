// The TESTs of `run` and `sweep`: litmus tests, self-checking kernels, and folders of either.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "workflows/self_check.h"

namespace fenceline::cli {

// Throws InputError.
workflows::GivenLaunch given_launch_of(const Invocation& invocation);

// Hands over each test's name and each kernel's launches, in order; kernels are compiled and checked on all cores,
// under the invocation's launch options. Bad input is printed and becomes the status, and the rest goes on.
Status for_each_run_input(const std::vector<std::string>& arguments, const Invocation& invocation,
                          const std::function<void(const std::string& test)>& take_litmus,
                          const std::function<void(workflows::SelfCheck check)>& take_kernel);

}  // namespace fenceline::cli
