// A matrix that an mma or a cp reads from shared memory.
#pragma once

#include <cstdint>

#include "analysis/interpreter/ops/matrix_descriptor.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

struct SharedOperand {
  MatrixDescriptor descriptor;
  std::uint32_t first_line = 0;
  std::uint32_t lines = 0;
  std::uint32_t depth_bytes = 0;

  Word load(Memory& memory, const Block& block, std::uint32_t line, std::uint32_t depth, int bytes) const {
    return memory.load(shared_place(block.number, descriptor.address(first_line + line, depth)), bytes);
  }
};

// Returns false, with the lane halted, if it reaches outside the block's shared memory.
bool observe_shared_operand(Step& step, int lane, const Block& block, const SharedOperand& operand);

}  // namespace fenceline::interpreter
