// wgmma. Each warp of the four reads its own 16 rows of A and all of B.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/ops/matrix_descriptor.h"
#include "analysis/interpreter/ops/matrix_product.h"
#include "analysis/interpreter/ops/wgmma.h"
#include "support/random.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kTransposesA = 0x100;
constexpr std::uint16_t kTransposesB = 0x200;
constexpr std::uint16_t kIsSparse = 0x400;  // its metadata is the last input

// The inputs. `type` is D's, `source_type` is A's, and `number` is N.
constexpr std::size_t kScaleInput = 0;
constexpr std::size_t kDescriptorB = 1;
constexpr std::size_t kDescriptorA = 2;  // or the first of four fragments

constexpr std::uint32_t kDepthBytes = MatrixDescriptor::kDepthBytes;

bool has_fragments(const Op& op) { return op.in.size() > kDescriptorA + 2; }

struct SharedMatrix {
  MatrixDescriptor descriptor;
  std::uint32_t first_line;
  std::uint32_t lines;
  std::uint32_t depth_bytes = kDepthBytes;
};

// Returns false if it reaches outside the block's shared memory.
bool observe_matrix(Step& step, const SharedMatrix& matrix) {
  std::vector<ByteRange> chunks;
  chunks.reserve(std::size_t{matrix.lines} * 2);
  std::uint32_t last = 0;
  matrix.descriptor.for_each_chunk(matrix.first_line, matrix.lines, matrix.depth_bytes, [&](std::uint32_t address) {
    chunks.push_back({shared_place(step.warp.block->number, address), 16});
    last = std::max(last, address);
  });
  step.charge_for(chunks.size() * 16);
  step.locate(0, Space::Shared, {last}, 16, 16, false);
  if (!need_whole_warp(step)) return false;
  if (step.machine.observer != nullptr)
    observe_ranges(step, step.lanes, {.reads = true, .agent = Agent::Wgmma, .proxy = Proxy::Async, .whole_warp = true},
                   chunks);
  return true;
}

MatrixLines shared_lines(Memory& memory, std::uint32_t block, const SharedMatrix& matrix, Type type) {
  return matrix_lines(type, matrix.lines, kDepthBytes, [&](std::uint32_t line, std::uint32_t depth) {
    return memory.load(shared_place(block, matrix.descriptor.address(matrix.first_line + line, depth)), type.bytes())
        .bits;
  });
}

void defer_product(Step& step, const std::optional<SharedMatrix>& a, const SharedMatrix& b) {
  const Op& op = step.op;
  const auto factors = std::make_shared<std::pair<MatrixLines, MatrixLines>>();
  if (!a)
    factors->first =
        fragment_lines(step, kDescriptorA, op.source_type,
                       FragmentLayout::of_factor(op.source_type, kRowsPerWarp, kDepthBytes / op.source_type.bytes()));
  const auto read = [factors, a, b, &op, &memory = step.machine.memory, block = step.warp.block->number] {
    if (a) factors->first = shared_lines(memory, block, *a, op.source_type);
    factors->second = shared_lines(memory, block, b, type_of_b(op));
  };
  const auto write = [factors, &op, &warp = step.warp, accumulates = step.truth(kScaleInput) != 0] {
    write_product(warp, op, factors->first, factors->second, accumulates);
  };
  start_transfer(step.machine, step.warp, {step.actor(), Agent::Wgmma, read, write});
}

void run_wgmma(Step& step) {
  const Op& op = step.op;
  step.need_known(step.taint(op.in[kDescriptorB]), "a matrix descriptor");
  if (!has_fragments(op)) step.need_known(step.taint(op.in[kDescriptorA]), "a matrix descriptor");
  if (!need_whole_warp(step)) return;
  if (step.warp.index / kWarpgroupWarps >= step.warp.block->warps.size() / kWarpgroupWarps) {
    return step.halt(step.lanes, Fault::Kind::DivergentBarrier,
                     "needs a whole warpgroup of 128 threads; is --block right?");
  }
  const std::uint64_t descriptors =
      Random(step.in(kDescriptorB)[0]).next() + (has_fragments(op) ? 0 : step.in(kDescriptorA)[0]);
  note_warpgroup_instruction(step.machine, step.warp, step.actor(), Random(descriptors).next() + step.index);
  std::optional<SharedMatrix> a;
  if (!has_fragments(op))
    a = {{step.in(kDescriptorA)[0], op.has(kTransposesA)},
         step.warp.index % kWarpgroupWarps * kRowsPerWarp,
         kRowsPerWarp};
  const SharedMatrix b{{step.in(kDescriptorB)[0], op.has(kTransposesB)},
                       0,
                       op.number,
                       op.has(kIsSparse) ? 2 * kDepthBytes : kDepthBytes};
  if ((a && !observe_matrix(step, *a)) || !observe_matrix(step, b)) return;
  lend_wgmma_registers(step, a ? op.in.size() : kDescriptorA);
  if (!step.machine.schedule.simulates || op.source_type.bits == 1 || op.has(kIsSparse) ||
      step.taint_of_inputs().unknown != 0)
    return run_unknown_result(step);
  defer_product(step, a, b);
}

void take_wgmma_types(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  if (!decoder.take("b1")) return take_factor_types(decoder);
  for (const std::string_view qualifier : {"b1", "and", "popc"}) decoder.take(qualifier);
  decoder.op.source_type = {1};
}

void decode_wgmma(Decoder& decoder) {
  Op& op = decoder.op;
  if (decoder.take("sp")) op.flags |= kIsSparse;
  const std::size_t skipped = op.has(kIsSparse) ? 2 : 0;  // the metadata and its selector
  use_whole_warp(decoder);
  const MatrixShape shape = need_matrix_shape(decoder);
  take_wgmma_types(decoder);
  if (shape.m != 64 || shape.n % 8 != 0 ||
      shape.k * op.source_type.bits != kDepthBytes * (op.has(kIsSparse) ? 16 : 8) ||
      (op.type.bits != 16 && op.type.bits != 32))
    throw Unmodelled{};
  op.number = shape.n;
  const bool a_in_registers = decoder.operand(1).kind == ptx::Operand::Kind::Vector;
  decoder.results(0, shape.n * op.type.bits / 64);
  decoder.source(3 + skipped, {1});
  decoder.source(2);
  decoder.sources(1, a_in_registers ? 4 : 1, {});
  if (op.has(kIsSparse)) decoder.source(3);
  if (op.source_type.is_float() && decoder.immediate(4 + skipped) != decoder.immediate(5 + skipped))
    op.flags |= kNegatesProduct;
  if (op.source_type.bits == 16) {
    if (!a_in_registers && decoder.immediate(6 + skipped) != 0) op.flags |= kTransposesA;
    if (decoder.immediate((a_in_registers ? 6 : 7) + skipped) != 0) op.flags |= kTransposesB;
  }
  op.run = run_wgmma;
}

void run_wgmma_commit(Step& step) {
  step.warp.block_lanes(step.lanes, Wait::Warpgroup);
  try_completing_warpgroup_commit(step.machine, step.warp);
}

void run_wgmma_wait(Step& step) {
  step.warp.wgmma_done = std::max(step.warp.wgmma_done, wait_for_groups(step, step.warp.wgmma_groups, Agent::Wgmma));
}

template <Handler kHandler>
void run_in_warpgroup(Step& step) {
  if (!need_whole_warp(step)) return;
  note_warpgroup_instruction(step.machine, step.warp, step.actor(), step.index);
  kHandler(step);
}

template <std::size_t kOperands, Handler kHandler>
void decode_wgmma_synchronization(Decoder& decoder) {
  use_whole_warp(decoder);
  decode_group_operation<kOperands, run_in_warpgroup<kHandler>>(decoder);
}

}  // namespace

OpcodeFamily wgmma_opcodes() {
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"wgmma.mma_async", decode_wgmma, Category::Wgmma, Fidelity::Exact,
       "With `.sp` too. The bytes read follow the descriptors, swizzles and transposition; the product is unknown to "
       "the "
       "checker, and computed by the simulator if it is dense."},
      {"wgmma.commit_group", decode_wgmma_synchronization<0, run_wgmma_commit>, Category::Wgmma, Fidelity::Exact,
       "A group closes when all four warps have committed it."},
      {"wgmma.fence", decode_wgmma_synchronization<0, fence_wgmma_registers>, Category::Wgmma},
      {"wgmma.wait_group", decode_wgmma_synchronization<1, run_wgmma_wait>, Category::Wgmma},
  });
  return {"Warpgroup matrices", kOpcodes};
}

}  // namespace fenceline::interpreter
