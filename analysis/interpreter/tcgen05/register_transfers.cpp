// tcgen05.ld and st, and their waits (PTX ISA 9.7.16.8).
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

// op.variant, by its lanes and bits. op.number is the offset of the second half of .16x32bx2.
enum class FragmentShape : std::uint8_t { L32B32, L16B64, L16B128, L16B256, L16B32Twice };
constexpr std::array<std::size_t, 5> kRegistersOfShape{1, 1, 2, 4, 1};

constexpr std::uint16_t kPacksHalves = 1;  // a register goes with the low halves of two cells
constexpr std::uint16_t kFindsMinimum = 2;
constexpr std::uint16_t kFindsMaximum = 4;  // of each thread's values, as one more result

// Where the registers of a warp lie in tensor memory.
struct Fragments {
  FragmentShape shape;
  TensorAddress base;
  std::uint32_t second_half;
  std::uint32_t cells_in_register;
  std::uint32_t registers;
  bool implies_lanes = false;

  // PTX ISA 9.7.16.2.3.1.
  TensorAddress cell_of(std::uint32_t thread, std::uint32_t index) const {
    const auto cell = [&](std::uint32_t lane, std::uint32_t word, std::uint32_t offset = 0) {
      return TensorAddress{base.lane + lane, base.column + word * cells_in_register + offset};
    };
    switch (shape) {
      case FragmentShape::L32B32: return cell(thread, index);
      case FragmentShape::L16B64: return cell(thread / 4 + thread % 2 * 8, index * 2 + thread / 2 % 2);
      case FragmentShape::L16B128: return cell(thread / 4 + index % 2 * 8, index / 2 * 4 + thread % 4);
      case FragmentShape::L16B256:
        return cell(thread / 4 + index / 2 % 2 * 8, index / 4 * 8 + thread % 4 * 2 + index % 2);
      default: return cell(thread % 16, index, thread / 16 * second_half);
    }
  }

  std::uint32_t lanes() const { return shape == FragmentShape::L32B32 ? kWarpSize : kLanesInBand; }

  std::vector<Patch> patches() const {
    const std::uint32_t columns = registers * cells_in_register;
    if (shape != FragmentShape::L16B32Twice) return {{base.lane, lanes(), base.column, columns * kWarpSize / lanes()}};
    return {{base.lane, lanes(), base.column, columns}, {base.lane, lanes(), base.column + second_half, columns}};
  }
};

// Nothing if it halted the warp.
std::optional<Fragments> locate_fragments(Step& step, std::size_t registers, MemoryAccess access) {
  need_known_operands(step, 0);
  if (!need_whole_warp(step)) return std::nullopt;
  const Op& op = step.op;
  Fragments fragments{static_cast<FragmentShape>(op.variant), tensor_address(step, 0, 0), op.number,
                      op.has(kPacksHalves) ? 2U : 1U, static_cast<std::uint32_t>(registers)};
  const Row& bases = step.row(op.addresses[0].base);
  if (lanes_where(step.lanes, [&](int lane) { return static_cast<std::uint32_t>(bases[lane] ^ bases[0]) != 0; }) != 0)
    step.raise(step.lanes, Fault::Kind::TensorMemoryMisuse, "needs one address in all lanes of its warp");
  const std::uint32_t own = step.warp.index % kWarpgroupWarps * kWarpSize;
  std::uint32_t& lane = fragments.base.lane;
  access.implies_lanes = lane < kWarpSize && own != 0;
  if (access.implies_lanes) lane += own;
  if (lane < own || lane + fragments.lanes() > own + kWarpSize) {
    step.halt(step.lanes, Fault::Kind::TensorMemoryMisuse,
              fmt::format("names lanes {} to {} of tensor memory, but warp {} may use only {} to {}", lane,
                          lane + fragments.lanes() - 1, step.warp.index, own, own + kWarpSize - 1));
    return std::nullopt;
  }
  if (!observe_patches(step, step.lanes, *step.warp.block, access, fragments.patches())) return std::nullopt;
  return fragments;
}

Word packed_halves(Word low, Word high) {
  const bool is_plain = low.symbol == 0 && high.symbol == 0;
  return {
      (low.bits & low_bits(16)) | (high.bits & low_bits(16)) << 16, merge(low.tag, high.tag),
      is_plain ? 0 : symbol_of(low.symbol != 0 ? low.symbol : low.bits, high.symbol != 0 ? high.symbol : high.bits)};
}

Word extreme_of(const Step& step, int lane) {
  const Op& op = step.op;
  std::optional<Word> extreme;
  for (const Slot slot : std::span(op.out).first(op.out.size() - 1))
    extreme = fold(op, op.has(kFindsMinimum) ? Reduction::Minimum : Reduction::Maximum, extreme, step.word(slot, lane));
  return *extreme;
}

void fill_registers(Step& step, const Fragments& fragments) {
  TensorMemory& memory = *step.warp.block->tensor_memory;
  for (std::uint32_t index = 0; index < fragments.registers; ++index) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const TensorAddress cell = fragments.cell_of(lane, index);
      const Word word = memory.at(cell.lane, cell.column);
      step.set(step.op.out[index], lane,
               step.op.has(kPacksHalves) ? packed_halves(word, memory.at(cell.lane, cell.column + 1)) : word);
    }
  }
  for (int lane = 0; lane < kWarpSize && fragments.registers < step.op.out.size(); ++lane)
    step.set(step.op.out.back(), lane, extreme_of(step, lane));
}

void run_tensor_load(Step& step) {
  const std::optional<Fragments> fragments =
      locate_fragments(step, step.op.out.size() - (step.op.has(kFindsMinimum | kFindsMaximum) ? 1 : 0),
                       {.reads = true, .agent = Agent::TensorLoad, .whole_warp = true, .tensor_op = TensorOp::Load});
  if (!fragments) return;
  if (!step.machine.schedule.simulates) return fill_registers(step, *fragments);
  std::vector<Slot>& pending = step.warp.tensor_load_results;
  pending.insert(pending.end(), step.op.out.begin(), step.op.out.end());
  start_transfer(step.machine, step.warp, {step.actor(), Agent::TensorLoad, nullptr, [step, fragments]() mutable {
                                             fill_registers(step, *fragments);
                                           }});
}

void run_tensor_store(Step& step) {
  const std::optional<Fragments> fragments =
      locate_fragments(step, step.op.in.size(),
                       {.writes = true, .agent = Agent::TensorStore, .whole_warp = true, .tensor_op = TensorOp::Store});
  if (!fragments) return;
  std::vector<std::pair<TensorAddress, Word>> cells;
  for (std::uint32_t index = 0; index < fragments->registers; ++index) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const TensorAddress cell = fragments->cell_of(lane, index);
      const Word word = step.word(step.op.in[index], lane);
      cells.push_back({cell, {word.bits & low_bits(step.op.has(kPacksHalves) ? 16 : 32), word.tag, word.symbol}});
      if (!step.op.has(kPacksHalves)) continue;
      cells.push_back(
          {{cell.lane, cell.column + 1}, {word.bits >> 16 & low_bits(16), word.tag, symbol_from_byte(word.symbol, 2)}});
    }
  }
  auto write = [&memory = *step.warp.block->tensor_memory, cells = std::move(cells)] {
    for (const auto& [cell, word] : cells) memory.at(cell.lane, cell.column) = word;
  };
  start_transfer(step.machine, step.warp, {step.actor(), Agent::TensorStore, nullptr, std::move(write)});
}

// Returns how many registers it takes.
std::size_t decode_fragments(Decoder& decoder, std::size_t address, std::size_t operands) {
  Op& op = decoder.op;
  use_whole_warp(decoder);
  op.variant = decoder.need_one_of({"32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"});
  const int repeats = 1 << decoder.need_one_of({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"});
  if (decoder.take_one_of({"pack::16b", "unpack::16b"})) op.flags |= kPacksHalves;
  op.type = decoder.need_type();
  const bool has_halves = static_cast<FragmentShape>(op.variant) == FragmentShape::L16B32Twice;
  decoder.need_operands(operands + has_halves, operands + has_halves);
  decode_tensor_address(decoder, address);
  if (has_halves) op.number = std::min<std::uint64_t>(decoder.immediate(address + 1), kTensorColumns);
  return kRegistersOfShape[op.variant] * repeats;
}

template <Agent kAgent>
void decode_tensor_wait(Decoder& decoder) {
  use_whole_warp(decoder);
  decoder.need_operands(0, 0);
  decoder.op.run = [](Step& step) {
    land_transfers(step.machine, step.warp, kAgent, step.lanes, step.machine.time);
    if (step.machine.observer != nullptr) step.machine.observer->waited(step.actor(), kAgent, step.machine.time);
  };
}

}  // namespace

void decode_tensor_load(Decoder& decoder) {
  Op& op = decoder.op;
  const bool reduces = decoder.take("red");
  if (reduces) {
    op.flags |= decoder.need_one_of({"min", "max"}) == 0 ? kFindsMinimum : kFindsMaximum;
    take_extreme_qualifiers(decoder);
  }
  decoder.results(0, decode_fragments(decoder, reduces ? 2 : 1, reduces ? 3 : 2));
  if (reduces) decoder.result(1);
  op.run = run_tensor_load;
}

void decode_tensor_store(Decoder& decoder) {
  const std::size_t registers = decode_fragments(decoder, 0, 2);
  decoder.sources(decoder.operand_count() - 1, registers, {32});
  decoder.op.run = run_tensor_store;
}

void decode_tensor_load_wait(Decoder& decoder) { decode_tensor_wait<Agent::TensorLoad>(decoder); }
void decode_tensor_store_wait(Decoder& decoder) { decode_tensor_wait<Agent::TensorStore>(decoder); }

void land_needed_tensor_loads(Step& step) {
  const Op& op = step.op;
  std::vector<Slot>& pending = step.warp.tensor_load_results;
  const auto is_pending = [&](Slot slot) { return std::ranges::find(pending, slot) != pending.end(); };
  // A call takes its arguments from registers that are not its inputs.
  const bool may_call = op.category == Category::Control && op.run != run_branch;
  if (!may_call && std::ranges::none_of(op.in, is_pending) && std::ranges::none_of(op.out, is_pending) &&
      std::ranges::none_of(op.addresses, is_pending, &AddressOperand::base))
    return;
  pending.clear();
  land_transfers(step.machine, step.warp, Agent::TensorLoad, kAllLanes, step.machine.time);
}

}  // namespace fenceline::interpreter
