#pragma once

#include "analysis/model/model.h"

namespace fenceline::hip {

// model::hip_model, for judging runs. A data race makes a C++ program undefined, so no outcome of one is forbidden.
const model::MemoryModel& source_model();

}  // namespace fenceline::hip
