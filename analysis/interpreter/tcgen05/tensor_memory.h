// A block's tensor memory, and what all tcgen05 instructions need to reach it (PTX ISA 9.7.16.1).
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

inline constexpr std::uint32_t kColumnUnit = 32;
inline constexpr std::uint32_t kCellBytes = 4;

struct TensorAddress {
  std::uint32_t lane = 0;
  std::uint32_t column = 0;
};

// A rectangle of cells.
struct Patch {
  std::uint32_t lane = 0;
  std::uint32_t lanes = 0;
  std::uint32_t column = 0;
  std::uint32_t columns = 0;
};

struct TensorMemory {
  // Of 32 columns.
  struct Unit {
    std::optional<Actor> allocation;
    bool was_allocated = false;
  };

  std::array<Unit, kTensorColumns / kColumnUnit> units;
  std::uint32_t last_allocated = kTensorColumns;
  std::optional<Actor> relinquished;
  std::uint8_t group = 0;   // the size that its instructions have named
  std::vector<Word> cells;  // column by column, as far as any has been allocated

  // For the simulator: the effects of mma, cp and shift that are yet to come, which keep their order.
  std::deque<std::function<void()>> pipe;
  std::uint64_t landed = 0;

  Word& at(std::uint32_t lane, std::uint32_t column) { return cells[column * kTensorLanes + lane]; }
  // Each cell takes the value of the next lane's.
  void shift_down(const Patch& patch);
};

TensorMemory& tensor_memory_of(Block& block);

// Sets op.variant to the number of blocks that share the operation.
void take_cta_group(Decoder& decoder);
// Appends to op.addresses.
void decode_tensor_address(Decoder& decoder, std::size_t operand);

// Halts the lanes in which an address or an input is unknown.
void need_known_operands(Step& step, std::size_t inputs);
TensorAddress tensor_address(const Step& step, std::size_t operand, int lane);

// Its own block, or the pair. Empty, with the lanes halted, if there is no peer.
std::span<Block> blocks_of_group(Step& step);

// Returns false, with the lanes halted, if some of the cells were never allocated.
bool observe_patches(Step& step, Mask lanes, Block& block, const MemoryAccess& access, std::span<const Patch> patches);

// The checker moves data at once. The simulator does so when it must, or when the schedule says.
void issue_to_pipe(Step& step, int lane, Block& first_of_group, std::function<void()> effect);

void check_columns_at_exit(Machine& machine, const Block& block, const Actor& last);
// For the simulator: a register that a tcgen05.ld is yet to fill can be used with no wait (PTX ISA 9.7.16.6.4.5).
void land_needed_tensor_loads(Step& step);

void decode_tensor_alloc(Decoder& decoder);
void decode_tensor_dealloc(Decoder& decoder);
void decode_relinquish(Decoder& decoder);
void decode_tensor_load(Decoder& decoder);
void decode_tensor_store(Decoder& decoder);
void decode_tensor_load_wait(Decoder& decoder);
void decode_tensor_store_wait(Decoder& decoder);
void decode_tensor_mma(Decoder& decoder);

}  // namespace fenceline::interpreter
