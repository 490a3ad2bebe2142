// A whole kernel's accesses, fences, waits and barriers, in the order of its text and with no operands. That is enough
// to compare it with its SASS.
#pragma once

#include <string>

#include "analysis/lifting/lifting.h"
#include "analysis/ptx/module.h"

namespace fenceline::lifting {

// `text` is what the function was read from. Location 0 stands for global memory, and 1 for any other.
LiftedKernel outline_of(const std::string& text, const ptx::Function& function);

}  // namespace fenceline::lifting
