// A few runs of a launch, at a fraction of the cost of a check. They tell whether an edit has done away with a hazard
// that these runs showed, and never that a launch is clean.
#pragma once

#include <set>

#include "analysis/checker/checker.h"

namespace fenceline::checker {

// Runs the schedules with zeros for the contents that are not given. The verdict is never Clean.
Report glance(const ptx::Module& module, const interpreter::Launch& launch, const Options& options,
              const std::set<int>& schedules);

}  // namespace fenceline::checker
