#pragma once

#include <set>
#include <string>

#include "analysis/lifting/lifting.h"

namespace fenceline::lifting {

// A sentence for each way in which the kernel orders more than anything in its source asks for.
std::set<std::string> needless_strength(const litmus::Thread& source, const LiftedKernel& kernel, Isa isa);

}  // namespace fenceline::lifting
