#include "analysis/interpreter/tcgen05/shared_operand.h"

#include <algorithm>
#include <vector>

#include "analysis/interpreter/ops/async_copy.h"

namespace fenceline::interpreter {

bool observe_shared_operand(Step& step, int lane, const Block& block, const SharedOperand& operand) {
  constexpr std::uint32_t kChunk = 16;
  std::vector<ByteRange> chunks;
  chunks.reserve(operand.lines * operand.depth_bytes / kChunk);
  std::uint32_t last = 0;
  operand.descriptor.for_each_chunk(operand.first_line, operand.lines, operand.depth_bytes, [&](std::uint32_t address) {
    chunks.push_back({shared_place(block.number, address), kChunk});
    last = std::max(last, address);
  });
  step.charge_for(chunks.size() * kChunk);
  if (step.locate(lane, Space::Shared, {last}, kChunk, kChunk, false) == 0) return false;
  if (step.machine.observer != nullptr)
    observe_ranges(step, bit_of(lane), {.reads = true, .agent = Agent::TensorPipe, .proxy = Proxy::Async}, chunks);
  return true;
}

}  // namespace fenceline::interpreter
