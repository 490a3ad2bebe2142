// The options that say how to compile and launch a kernel, for every command that takes one.
#pragma once

#include "cli/command.h"
#include "runner/launch/launch_options.h"

namespace fenceline::cli {

void add_launch_options(po::options_description& options);

// Throws InputError.
runner::LaunchOptions launch_options_of(const Invocation& invocation);

}  // namespace fenceline::cli
