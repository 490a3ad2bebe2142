// tcgen05.cp, shift and commit (PTX ISA 9.7.16.9 and 9.7.16.12), and the table of all tcgen05 but its fences.
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/mbarrier.h"
#include "analysis/interpreter/tcgen05/shared_operand.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

// Of a cp, whose `number` is a row of kCopyShapes.
constexpr std::uint16_t kDecompresses = 0x100;
constexpr std::uint16_t kPairsNeighbours = 0x200;  // .warpx2::01_23

struct CopyShape {
  std::uint32_t rows;
  std::uint32_t bytes;

  // Its rows go to one lane of each warp's quarter; those of the other shapes are repeated to fill all lanes.
  bool is_narrow() const { return rows == kWarpgroupWarps; }
};
constexpr auto kCopyShapes = std::to_array<CopyShape>({{128, 32}, {4, 32}, {128, 16}, {64, 16}, {32, 16}});

std::vector<Patch> patches_of_copy(CopyShape shape, TensorAddress to) {
  if (!shape.is_narrow()) return {{to.lane, kTensorLanes, to.column, shape.bytes / kCellBytes}};
  std::vector<Patch> patches;
  for (std::uint32_t row = 0; row < shape.rows; ++row)
    patches.push_back({to.lane + row * kWarpSize, 1, to.column, shape.bytes / kCellBytes});
  return patches;
}

std::uint32_t row_for_lane(const Op& op, std::uint32_t lane) {
  const CopyShape shape = kCopyShapes[op.number];
  if (shape.is_narrow()) return lane / kWarpSize;
  return op.has(kPairsNeighbours) ? lane / 64 * kWarpSize + lane % kWarpSize : lane % shape.rows;
}

void copy_to_block(Step& step, int lane, std::span<Block> group, Block& block) {
  const CopyShape shape = kCopyShapes[step.op.number];
  const SharedOperand source{{step.in(0)[lane], false}, 0, shape.rows, shape.bytes};
  const std::vector<Patch> patches = patches_of_copy(shape, tensor_address(step, 0, lane));
  const MemoryAccess write{.writes = true,
                           .agent = Agent::TensorPipe,
                           .tensor_op = shape.is_narrow() ? TensorOp::NarrowCopy : TensorOp::Copy};
  if (!observe_shared_operand(step, lane, block, source) || !observe_patches(step, bit_of(lane), block, write, patches))
    return;
  const Tag unknown = step.op.has(kDecompresses) ? step.unknown_here() : 0;
  issue_to_pipe(step, lane, group[0], [&memory = step.machine.memory, &op = step.op, &block, source, patches, unknown] {
    for (const Patch& patch : patches) {
      for (std::uint32_t to = patch.lane; to < patch.lane + patch.lanes; ++to) {
        for (std::uint32_t column = 0; column < patch.columns; ++column) {
          Word& cell = block.tensor_memory->at(to, patch.column + column);
          cell = source.load(memory, block, row_for_lane(op, to), column * kCellBytes, kCellBytes);
          if (unknown != 0) cell = {0, unknown};
        }
      }
    }
  });
}

// Each row but the last takes the next one's value.
void shift_in_block(Step& step, int lane, std::span<Block> group, Block& block) {
  const TensorAddress base = tensor_address(step, 0, lane);
  if (base.lane % kWarpSize != 0)
    return step.halt(bit_of(lane), Fault::Kind::TensorMemoryMisuse, "needs a lane that is a multiple of 32");
  const Patch read{base.lane + kWarpSize - 1, 1, base.column, 32 / kCellBytes};
  const Patch moved{base.lane, kWarpSize - 1, base.column, read.columns};
  MemoryAccess access{.reads = true, .agent = Agent::TensorPipe, .tensor_op = TensorOp::Shift};
  if (!observe_patches(step, bit_of(lane), block, access, {&read, 1})) return;
  access.writes = true;
  observe_patches(step, bit_of(lane), block, access, {&moved, 1});
  issue_to_pipe(step, lane, group[0], [&block, moved] { block.tensor_memory->shift_down(moved); });
}

template <void (*kIssue)(Step&, int, std::span<Block>, Block&)>
void run_in_group(Step& step) {
  need_known_operands(step, step.op.in.size());
  const std::span<Block> group = blocks_of_group(step);
  for (const int lane : Lanes{step.lanes}) {
    for (Block& block : group) {
      if (has_lane(step.lanes, lane)) kIssue(step, lane, group, block);
    }
  }
}

void decode_copy_to_tensor_memory(Decoder& decoder) {
  Op& op = decoder.op;
  take_cta_group(decoder);
  op.number = decoder.need_one_of({"128x256b", "4x256b", "128x128b", "64x128b", "32x128b"});
  if (decoder.take_one_of({"warpx2::01_23", "warpx2::02_13", "warpx4"}) == 0) op.flags |= kPairsNeighbours;
  if (decoder.take("b8x16") && decoder.take_one_of({"b6x16_p32", "b4x16_p64"})) op.flags |= kDecompresses;
  decoder.need_operands(2, 2);
  decode_tensor_address(decoder, 0);
  decoder.source(1);
  op.run = run_in_group<copy_to_block>;
}

void decode_tensor_shift(Decoder& decoder) {
  take_cta_group(decoder);
  decoder.take("down");
  decoder.need_operands(1, 1);
  decode_tensor_address(decoder, 0);
  decoder.op.run = run_in_group<shift_in_block>;
}

void commit_to(Step& step, int lane, Place mbarrier) {
  if (find_mbarrier(step, bit_of(lane), mbarrier) == nullptr) return;
  tell_mbarrier_use(step, bit_of(lane), MbarrierEvent::Committed, mbarrier);
  start_transfer(step.machine, step.warp,
                 {.issuer = step.actor(bit_of(lane)), .agent = Agent::TensorPipe, .mbarrier = mbarrier});
}

void run_tensor_commit(Step& step) {
  step.machine.outcome.schedule_can_matter = true;
  need_known_operands(step, step.op.in.size());
  blocks_of_group(step);
  for (const int lane : Lanes{step.lanes}) {
    // Triton passes a shared address, extended with zeros, where a generic one is due.
    const Word address = step.address(0, lane);
    const Space space = address.bits >> 32 == 0 ? Space::SharedCluster : step.op.addresses[0].space;
    const Place mbarrier = step.locate(lane, space, address, kMbarrierBytes, kMbarrierBytes, true);
    if (mbarrier == 0) continue;
    if (!step.op.has(kMulticasts)) {
      commit_to(step, lane, mbarrier);
      continue;
    }
    for (const int rank : Lanes{multicast_ranks(step, lane)})
      commit_to(step, lane, shared_place(step.warp.block->cluster->blocks[rank].number, offset_of(mbarrier)));
  }
}

void decode_tensor_commit(Decoder& decoder) {
  Op& op = decoder.op;
  take_cta_group(decoder);
  decoder.need_one_of({"mbarrier::arrive::one"});
  decoder.take("b64");
  if (decoder.take("multicast::cluster")) op.flags |= kMulticasts;
  const std::size_t operands = op.has(kMulticasts) ? 2 : 1;
  decoder.need_operands(operands, operands);
  decoder.address(0, decoder.take_space());
  if (op.has(kMulticasts)) decoder.source(1);
  op.run = run_tensor_commit;
}

}  // namespace

OpcodeFamily tcgen05_opcodes() {
  constexpr Category kSynchronizes = Category::Synchronization;
  constexpr std::string_view kColumns = "A block has all 512 columns to itself, and gets the lowest that are free.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"tcgen05.alloc", decode_tensor_alloc, kSynchronizes, Fidelity::Exact, kColumns},
      {"tcgen05.dealloc", decode_tensor_dealloc, kSynchronizes, Fidelity::Exact, kColumns},
      {"tcgen05.relinquish_alloc_permit", decode_relinquish, kSynchronizes, Fidelity::Exact, kColumns},
      {"tcgen05.ld", decode_tensor_load, Category::Access},
      {"tcgen05.st", decode_tensor_store, Category::Access},
      {"tcgen05.wait::ld", decode_tensor_load_wait, kSynchronizes},
      {"tcgen05.wait::st", decode_tensor_store_wait, kSynchronizes},
      {"tcgen05.shift", decode_tensor_shift, Category::Access},
      {"tcgen05.commit", decode_tensor_commit, kSynchronizes},
      {"tcgen05.cp", decode_copy_to_tensor_memory, Category::Access, Fidelity::Exact,
       "What it decompresses is unknown."},
      {"tcgen05.mma", decode_tensor_mma, Category::Access, Fidelity::Exact,
       "Every kind, with `.sp`, `.ws` and `.block_scale`. What it touches follows the descriptors. The product is "
       "unknown "
       "to the checker; the simulator computes it if it is dense, unscaled and of 8 to 32-bit types."},
  });
  return {"Tensor memory", kOpcodes};
}

}  // namespace fenceline::interpreter
