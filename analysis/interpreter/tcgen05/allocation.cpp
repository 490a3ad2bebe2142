// tcgen05.alloc, dealloc and relinquish_alloc_permit (PTX ISA 9.7.16.7). With .cta_group::2 each may wait for the
// peer's warp, so here it does; that orders nothing.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

// op.number. The inputs are the number of columns, and for dealloc then their address.
enum class Management : std::uint8_t { Alloc, Dealloc, Relinquish };

Management management_of(const Step& step) { return static_cast<Management>(step.op.number); }
std::uint32_t columns_of(const Step& step) { return step.op.in.empty() ? 0 : step.in(0)[0]; }
Patch freed_by(const Step& step) {
  return {0, kTensorLanes, static_cast<std::uint32_t>(step.in(1)[0]), columns_of(step)};
}

std::span<TensorMemory::Unit> units_of(TensorMemory& memory, std::uint32_t column, std::uint32_t columns) {
  return std::span(memory.units).subspan(column / kColumnUnit, columns / kColumnUnit);
}

bool is_allocated(const TensorMemory::Unit& unit) { return unit.allocation.has_value(); }

std::optional<std::uint32_t> first_free_column(TensorMemory& memory, std::uint32_t columns) {
  for (std::uint32_t column = 0; column + columns <= kTensorColumns; column += kColumnUnit) {
    if (std::ranges::none_of(units_of(memory, column, columns), is_allocated)) return column;
  }
  return std::nullopt;
}

void allocate_columns(Step& step, std::uint32_t column) {
  TensorMemory& memory = tensor_memory_of(*step.warp.block);
  const Patch patch{0, kTensorLanes, column, columns_of(step)};
  for (TensorMemory::Unit& unit : units_of(memory, column, patch.columns)) unit = {step.actor(), true};
  memory.cells.resize(std::max<std::size_t>(memory.cells.size(), (column + patch.columns) * kTensorLanes),
                      {0, kUnwritten});
  observe_patches(step, step.lanes, *step.warp.block,
                  {.writes = true, .whole_warp = true, .tensor_op = TensorOp::Alloc}, {&patch, 1});
  const Place place = step.locate(0, kCellBytes, kCellBytes, true)[0];
  step.observe(step.lanes, {.writes = true, .whole_warp = true}, place, kCellBytes);
  step.machine.memory.store(place, kCellBytes, {column});
}

// Each warp of a pair must follow the accesses to both halves.
void free_columns(std::span<Step> steps) {
  const auto observe = [](Step& step, Block& block, TensorOp op) {
    const Patch patch = freed_by(step);
    observe_patches(step, step.lanes, block, {.writes = true, .whole_warp = true, .tensor_op = op}, {&patch, 1});
  };
  for (std::size_t at = 0; at < steps.size() && steps.size() > 1; ++at)
    observe(steps[at], *steps[1 - at].warp.block, TensorOp::PeerDealloc);
  for (Step& step : steps) {
    observe(step, *step.warp.block, TensorOp::Dealloc);
    for (TensorMemory::Unit& unit : units_of(*step.warp.block->tensor_memory, freed_by(step).column, columns_of(step)))
      unit.allocation.reset();
  }
}

// Returns false if there are not enough free columns.
bool carry_out(std::span<Step> steps) {
  if (management_of(steps[0]) == Management::Dealloc) free_columns(steps);
  if (management_of(steps[0]) != Management::Alloc) return true;
  const std::optional<std::uint32_t> column =
      first_free_column(tensor_memory_of(*steps[0].warp.block), columns_of(steps[0]));
  if (!column) return false;
  for (Step& step : steps) allocate_columns(step, *column);
  return true;
}

std::vector<Step> waiting_steps(Machine& machine, Block& block) {
  std::vector<Step> steps;
  for (Warp& warp : block.warps) {
    if (warp.waiting_for(Wait::TensorMemory) == 0) continue;
    const std::uint32_t index = warp.blocked_at(0);
    steps.push_back({machine, warp, machine.program.ops[index], index, kAllLanes});
  }
  return steps;
}

// Returns whether some warp could go on.
bool serve_one_request(Machine& machine, std::span<Block> group) {
  for (const Step& request : waiting_steps(machine, group[0])) {
    std::vector<Step> steps{request};
    for (const Step& peer : group.size() == 1 ? std::vector<Step>() : waiting_steps(machine, group[1])) {
      if (steps.size() == 1 && peer.op.number == request.op.number && columns_of(peer) == columns_of(request))
        steps.push_back(peer);
    }
    if (steps.size() < group.size() || !carry_out(steps)) continue;
    for (Step& step : steps) step.warp.wake(step.lanes);
    ++machine.progress;
    return true;
  }
  return false;
}

void check_alloc(Step& step, TensorMemory& memory) {
  const Place place = step.locate(0, kCellBytes, kCellBytes, true)[0];
  if (!need_whole_warp(step)) return;
  if (!is_shared(place) || owner_of(place) != step.warp.block->number)
    return step.halt(step.lanes, Fault::Kind::InvalidAccess, "must store the address in its own shared memory");
  if (memory.relinquished) {
    step.machine.raise(Fault{Fault::Kind::TensorMemoryMisuse, "allocates after its block has given up the right to",
                             step.actor(), memory.relinquished});
  }
  if (columns_of(step) > memory.last_allocated) {
    step.raise(step.lanes, Fault::Kind::TensorMemoryMisuse,
               fmt::format("allocates {} columns after {}, and the number must not grow", columns_of(step),
                           memory.last_allocated));
  }
  memory.last_allocated = columns_of(step);
}

void check_dealloc(Step& step, TensorMemory& memory) {
  const Patch patch = freed_by(step);
  if (patch.column % kColumnUnit != 0 || patch.column > kTensorColumns - patch.columns ||
      !std::ranges::all_of(units_of(memory, patch.column, patch.columns), is_allocated)) {
    step.halt(step.lanes, Fault::Kind::TensorMemoryMisuse,
              fmt::format("frees {} columns at 0x{:x}, which the block does not hold", patch.columns, patch.column));
  }
}

void check_request(Step& step) {
  TensorMemory& memory = tensor_memory_of(*step.warp.block);
  if (management_of(step) == Management::Relinquish) {
    memory.relinquished = step.actor();
    return;
  }
  const std::uint32_t columns = columns_of(step);
  const Mask differing =
      lanes_where(step.lanes, [&](int lane) { return static_cast<std::uint32_t>(step.in(0)[lane]) != columns; });
  if (differing != 0 || !std::has_single_bit(columns) || columns < kColumnUnit || columns > kTensorColumns) {
    return step.halt(step.lanes, Fault::Kind::TensorMemoryMisuse,
                     fmt::format("names {} columns, and needs one power of two from 32 to 512 in all lanes", columns));
  }
  management_of(step) == Management::Alloc ? check_alloc(step, memory) : check_dealloc(step, memory);
}

void run_management(Step& step) {
  step.machine.outcome.schedule_can_matter = true;
  step.need_known_inputs("which columns of tensor memory are meant");
  if (!need_whole_warp(step)) return;
  const std::span<Block> group = blocks_of_group(step);
  if (!group.empty()) check_request(step);
  if (step.lanes == 0) return;
  step.warp.block_lanes(step.lanes, Wait::TensorMemory);
  while (serve_one_request(step.machine, group)) continue;
}

void decode_management(Decoder& decoder, Management management, std::size_t operands) {
  use_whole_warp(decoder);
  take_cta_group(decoder);
  decoder.take("b32");
  decoder.need_operands(operands, operands);
  if (operands != 0) decoder.source(1);
  decoder.op.number = static_cast<std::uint32_t>(management);
  decoder.op.run = run_management;
}

}  // namespace

void decode_tensor_alloc(Decoder& decoder) {
  decode_management(decoder, Management::Alloc, 2);
  decoder.address(0, decoder.take_space());
}

void decode_tensor_dealloc(Decoder& decoder) {
  decode_management(decoder, Management::Dealloc, 2);
  decoder.source(0);
}

void decode_relinquish(Decoder& decoder) { decode_management(decoder, Management::Relinquish, 0); }

void check_columns_at_exit(Machine& machine, const Block& block, const Actor& last) {
  if (!block.tensor_memory) return;
  const auto& units = block.tensor_memory->units;
  const auto* kept = std::ranges::find_if(units, is_allocated);
  if (kept == units.end()) return;
  machine.raise(Fault{Fault::Kind::TensorMemoryMisuse,
                      fmt::format("is not undone: its block exits with {} columns of tensor memory allocated",
                                  std::ranges::count_if(units, is_allocated) * kColumnUnit),
                      *kept->allocation, last});
}

}  // namespace fenceline::interpreter
