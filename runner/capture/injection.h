// How one of the two libraries gets into a program, and into every process that it starts.
#pragma once

#include <string>
#include <vector>

namespace fenceline::runner::capture {

// NAME=VALUE settings on top of ours: for the stand-in driver if `is_simulated`, and else for recording on the GPU.
// Throws Unavailable if the library is not beside this program or installed with it.
std::vector<std::string> capture_environment(bool is_simulated);

}  // namespace fenceline::runner::capture
