// Which accesses of an execution must come before which, for its reads and its final values to be what they are.
#pragma once

#include <vector>

#include "analysis/model/execution.h"

namespace fenceline::hardware {

// Edges of the links ReadsFrom, Coherence and FromRead. Writes whose order the outcome leaves open have none.
std::vector<model::Edge> forced_communication(const model::Execution& execution, model::EventSet last_writes);

}  // namespace fenceline::hardware
