// The registers that wgmma.mma_async reads and writes in the background (PTX ISA, wgmma.fence and wgmma.wait_group).
#pragma once

#include <cstddef>

#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

// For every op of a warp that has used wgmma.
void check_wgmma_registers(Step& step);

// For a wgmma.mma_async, whose inputs from `first_fragment` on are fragments of A.
void lend_wgmma_registers(Step& step, std::size_t first_fragment);
void fence_wgmma_registers(Step& step);

}  // namespace fenceline::interpreter
