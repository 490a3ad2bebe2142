#pragma once

#include "analysis/model/execution.h"

namespace fenceline::model {

// Whether the events can be put in one order in which every read returns the latest write.
bool is_interleaving(const Execution& execution);

}  // namespace fenceline::model
