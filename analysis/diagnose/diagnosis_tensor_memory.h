#pragma once

#include "analysis/diagnose/diagnosis.h"

namespace fenceline::diagnose {

// Returns false if the conflict has nothing that is peculiar to tcgen05.
bool explain_tensor_conflict(Explanation& why);

}  // namespace fenceline::diagnose
