#include "analysis/interpreter/tcgen05/tensor_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "analysis/interpreter/ops/async_copy.h"

namespace fenceline::interpreter {
namespace {

// Columns that have been freed pass, since the observer tells a use after their release from a race with it.
std::optional<std::string> flaw_of_patch(const TensorMemory& memory, const Patch& patch) {
  if (patch.lane + patch.lanes > kTensorLanes)
    return fmt::format("reaches lane {} of tensor memory, which has 128", patch.lane + patch.lanes - 1);
  for (std::uint32_t column = patch.column; column < patch.column + patch.columns;
       column += kColumnUnit - column % kColumnUnit) {
    if (column >= kTensorColumns || !memory.units[column / kColumnUnit].was_allocated)
      return fmt::format("uses column {} of tensor memory, which the block has not allocated", column);
  }
  return std::nullopt;
}

void add_ranges_of(const Patch& patch, std::uint32_t block, std::vector<ByteRange>& ranges) {
  for (std::uint32_t lane = patch.lane, end = patch.lane + patch.lanes; lane < end;) {
    const std::uint32_t count = std::min(end - lane, kLanesInBand - lane % kLanesInBand);
    if (count == kLanesInBand) {
      ranges.push_back({tensor_place(block, lane, patch.column), patch.columns * kLanesInBand});
    } else {
      for (std::uint32_t column = 0; column < patch.columns; ++column)
        ranges.push_back({tensor_place(block, lane, patch.column + column), count});
    }
    lane += count;
  }
}

}  // namespace

void TensorMemory::shift_down(const Patch& patch) {
  for (std::uint32_t column = patch.column; column < patch.column + patch.columns; ++column) {
    for (std::uint32_t lane = patch.lane; lane < patch.lane + patch.lanes; ++lane)
      at(lane, column) = at(lane + 1, column);
  }
}

TensorMemory& tensor_memory_of(Block& block) {
  if (!block.tensor_memory) block.tensor_memory = std::make_shared<TensorMemory>();
  return *block.tensor_memory;
}

void take_cta_group(Decoder& decoder) {
  const std::optional<int> group = decoder.take_one_of({"cta_group::1", "cta_group::2"});
  if (!group) decoder.malformed("lacks .cta_group::1 or .cta_group::2");
  decoder.op.variant = *group + 1;
}

// It is no address in shared memory, but like one it names nothing outside the cluster.
void decode_tensor_address(Decoder& decoder, std::size_t operand) { decoder.address(operand, Space::Shared); }

void need_known_operands(Step& step, std::size_t inputs) {
  for (const AddressOperand& address : step.op.addresses)
    step.need_known(step.taint(address.base), "an address in tensor memory");
  for (const Slot slot : std::span(step.op.in).first(inputs)) step.need_known(step.taint(slot), "what tcgen05 touches");
}

TensorAddress tensor_address(const Step& step, std::size_t operand, int lane) {
  const auto bits = static_cast<std::uint32_t>(step.address(operand, lane).bits);
  return {bits >> 16, bits & 0xFFFF};
}

std::span<Block> blocks_of_group(Step& step) {
  Block& own = *step.warp.block;
  const std::uint8_t size = step.op.variant;
  if (const std::uint8_t before = std::exchange(tensor_memory_of(own).group, size); before != 0 && before != size)
    step.raise(step.lanes, Fault::Kind::TensorMemoryMisuse, "has another .cta_group than the kernel's other tcgen05");
  std::vector<Block>& blocks = own.cluster->blocks;
  const std::size_t first = (&own - blocks.data()) / size * size;
  if (first + size <= blocks.size()) return std::span(blocks).subspan(first, size);
  step.halt(step.lanes, Fault::Kind::TensorMemoryMisuse,
            "is for a pair of blocks, but its block has no peer; is --cluster right?");
  return {};
}

bool observe_patches(Step& step, Mask lanes, Block& block, const MemoryAccess& access, std::span<const Patch> patches) {
  std::vector<ByteRange> ranges;
  for (const Patch& patch : patches) {
    if (const std::optional<std::string> flaw = flaw_of_patch(tensor_memory_of(block), patch)) {
      step.halt(lanes, Fault::Kind::TensorMemoryMisuse, *flaw);
      return false;
    }
    step.charge_for(std::uint64_t{patch.lanes} * patch.columns);
    if (step.machine.observer != nullptr) add_ranges_of(patch, block.number, ranges);
  }
  observe_ranges(step, lanes, access, ranges);
  return true;
}

void issue_to_pipe(Step& step, int lane, Block& first_of_group, std::function<void()> effect) {
  if (!step.machine.schedule.simulates) return effect();
  TensorMemory& memory = tensor_memory_of(first_of_group);
  memory.pipe.push_back(std::move(effect));
  // Pipelined pairs keep their order between threads too, so all that was issued earlier lands first.
  const auto land = [&memory, through = memory.landed + memory.pipe.size()] {
    for (; memory.landed < through; ++memory.landed) {
      memory.pipe.front()();
      memory.pipe.pop_front();
    }
  };
  start_transfer(step.machine, step.warp, {step.actor(bit_of(lane)), Agent::TensorPipe, nullptr, land});
}

}  // namespace fenceline::interpreter
