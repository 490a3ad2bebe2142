// `check` tries its advice, as far as that is cheap.
#pragma once

#include "workflows/check/kernel.h"

namespace fenceline::workflows {

// `report` is the kernel's. With no hazard in it, nothing runs.
void recheck_advice(checker::Report& report, const Kernel& kernel, checker::Options options);

}  // namespace fenceline::workflows
