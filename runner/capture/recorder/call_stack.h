// Where the program is, as addresses that can be looked up once it has gone.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

// Addresses within the calling instructions, innermost first. In a signal handler, from the interrupted one on.
using CallStack = std::vector<std::uintptr_t>;
CallStack call_stack();

// Its object is empty for code that no file holds.
recording::Frame frame_at(std::uintptr_t address);

// Whether it is of this library, the driver, CUPTI or the shared runtime.
bool is_of_cuda(const recording::Frame& frame);

}  // namespace fenceline::runner::capture
