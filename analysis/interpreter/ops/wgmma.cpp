// wgmma. Each warp of the four reads its own 16 rows of A and all of B.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/ops/matrix_descriptor.h"
#include "analysis/interpreter/ops/wgmma.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kTransposesA = 1;
constexpr std::uint16_t kTransposesB = 2;
constexpr std::uint16_t kNegatesProduct = 4;
constexpr std::uint16_t kSignedB = 8;
constexpr std::uint16_t kOtherFormatB = 16;  // e4m3 with e5m2
constexpr std::uint16_t kClampsSum = 32;

// The inputs. `type` is D's, `source_type` is A's, and `number` is N.
constexpr std::size_t kScaleInput = 0;
constexpr std::size_t kDescriptorB = 1;
constexpr std::size_t kDescriptorA = 2;  // or the first of four fragments

constexpr std::uint32_t kRowsPerWarp = 16;
constexpr std::uint32_t kDepthBytes = MatrixDescriptor::kDepthBytes;

bool has_fragments(const Op& op) { return op.in.size() > kDescriptorA + 1; }

struct SharedMatrix {
  MatrixDescriptor descriptor;
  std::uint32_t first_line;
  std::uint32_t lines;
};

// Returns false if it reaches outside the block's shared memory.
bool observe_matrix(Step& step, const SharedMatrix& matrix) {
  std::vector<ByteRange> chunks;
  chunks.reserve(std::size_t{matrix.lines} * 2);
  std::uint32_t last = 0;
  matrix.descriptor.for_each_chunk(matrix.first_line, matrix.lines, [&](std::uint32_t address) {
    chunks.push_back({shared_place(step.warp.block->number, address), 16});
    last = std::max(last, address);
  });
  step.locate(0, Space::Shared, {last}, 16, 16, false);
  if (!need_whole_warp(step)) return false;
  if (step.machine.observer != nullptr)
    observe_ranges(step, step.lanes, {.reads = true, .agent = Agent::Wgmma, .proxy = Proxy::Async, .whole_warp = true},
                   chunks);
  return true;
}

// The simulator's product. Floating-point sums are made in double precision, so their last bits may differ from a
// GPU's.
class DeferredProduct {
 public:
  DeferredProduct(Step& step, const std::optional<SharedMatrix>& a, const SharedMatrix& b)
      : memory_(step.machine.memory),
        warp_(step.warp),
        op_(step.op),
        a_(a),
        b_(b),
        accumulates_(step.truth(kScaleInput) != 0) {
    b_type_ = op_.source_type;
    b_type_.is_signed = op_.has(kSignedB);
    if (op_.has(kOtherFormatB))
      b_type_.format = b_type_.format == FloatFormat::E4m3 ? FloatFormat::E5m2 : FloatFormat::E4m3;
    if (!a)
      a_values_ = values_of(op_.source_type, kRowsPerWarp, [&](std::uint32_t row, std::uint32_t depth) {
        return step.in(kDescriptorA + row / 8 + depth / 16 * 2)[row % 8 * 4 + depth % 16 / 4] >> depth % 4 * 8;
      });
  }

  void read() {
    if (a_) a_values_ = read(*a_, op_.source_type);
    b_values_ = read(b_, b_type_);
  }

  // Lane 4r + c holds, of each 8 columns, 2c and 2c + 1 in row r and then in row r + 8.
  void write() const {
    const Type type = op_.type;
    const std::size_t per_register = 32 / type.bits;
    for (std::size_t element = 0; element < op_.number / 2; ++element) {
      const Slot slot = op_.out[element / per_register];
      const int shift = static_cast<int>(element % per_register) * type.bits;
      warp_.taints[slot] = {};
      for (int lane = 0; lane < kWarpSize; ++lane) {
        std::uint64_t& bits = warp_.registers[slot][lane];
        const double product = dot(lane / 4 + element % 4 / 2 * 8, element / 4 * 8 + lane % 4 * 2 + element % 2);
        const std::uint64_t sum = encode((op_.has(kNegatesProduct) ? -product : product) +
                                         (accumulates_ ? number_of(type, bits >> shift) : 0));
        bits = (bits & ~(low_bits(type.bits) << shift)) | (sum & low_bits(type.bits)) << shift;
      }
    }
  }

 private:
  static double number_of(Type type, std::uint64_t bits) {
    return type.is_float() ? decode_float(bits & low_bits(type.bits), type.format)
                           : static_cast<double>(static_cast<std::int64_t>(type.extend(bits)));
  }

  template <typename BitsAt>
  static std::vector<double> values_of(Type type, std::uint32_t lines, BitsAt bits_at) {
    std::vector<double> values;
    for (std::uint32_t line = 0; line < lines; ++line) {
      for (std::uint32_t depth = 0; depth < kDepthBytes; depth += type.bytes())
        values.push_back(number_of(type, bits_at(line, depth)));
    }
    return values;
  }

  std::vector<double> read(const SharedMatrix& matrix, Type type) const {
    return values_of(type, matrix.lines, [&](std::uint32_t line, std::uint32_t depth) {
      return memory_
          .load(shared_place(warp_.block->number, matrix.descriptor.address(matrix.first_line + line, depth)),
                type.bytes())
          .bits;
    });
  }

  double dot(std::size_t row, std::size_t column) const {
    const std::size_t depth = a_values_.size() / kRowsPerWarp;
    return std::inner_product(&a_values_[row * depth], &a_values_[row * depth] + depth, &b_values_[column * depth],
                              0.0);
  }

  std::uint64_t encode(double value) const {
    if (op_.type.is_float()) return encode_float(value, op_.type.format);
    return static_cast<std::int64_t>(op_.has(kClampsSum) ? std::clamp(value, -0x1p31, 0x1p31 - 1) : value);
  }

  Memory& memory_;
  Warp& warp_;
  const Op& op_;
  std::optional<SharedMatrix> a_;
  SharedMatrix b_;
  bool accumulates_;
  Type b_type_;
  std::vector<double> a_values_;
  std::vector<double> b_values_;
};

void run_wgmma(Step& step) {
  const Op& op = step.op;
  step.need_known(step.taint(op.in[kDescriptorB]), "a matrix descriptor");
  if (!has_fragments(op)) step.need_known(step.taint(op.in[kDescriptorA]), "a matrix descriptor");
  if (!need_whole_warp(step)) return;
  if (step.warp.index / kWarpgroupWarps >= step.warp.block->warps.size() / kWarpgroupWarps) {
    return step.halt(step.lanes, Fault::Kind::DivergentBarrier,
                     "needs a whole warpgroup of 128 threads; is --block right?");
  }
  std::optional<SharedMatrix> a;
  if (!has_fragments(op))
    a = {{step.in(kDescriptorA)[0], op.has(kTransposesA)},
         step.warp.index % kWarpgroupWarps * kRowsPerWarp,
         kRowsPerWarp};
  const SharedMatrix b{{step.in(kDescriptorB)[0], op.has(kTransposesB)}, 0, op.number};
  if ((a && !observe_matrix(step, *a)) || !observe_matrix(step, b)) return;
  lend_wgmma_registers(step, a ? op.in.size() : kDescriptorA);
  if (!step.machine.schedule.simulates || op.source_type.bits == 1) return run_unknown_result(step);
  const auto product = std::make_shared<DeferredProduct>(step, a, b);
  start_transfer(step.machine, step.warp,
                 {step.actor(), Agent::Wgmma, [product] { product->read(); }, [product] { product->write(); }});
}

void take_wgmma_types(Decoder& decoder) {
  Op& op = decoder.op;
  if (decoder.take("satfinite")) op.flags |= kClampsSum;
  op.type = decoder.need_type();
  if (decoder.take("b1")) {
    for (const std::string_view qualifier : {"b1", "and", "popc"}) decoder.take(qualifier);
    op.source_type = {1};
    return;
  }
  op.source_type = decoder.need_type();
  const Type b = decoder.need_type();
  if (b.bits != op.source_type.bits || b.bits < 8 || b.elements * op.source_type.elements != 1) throw Unmodelled{};
  if (b.is_signed) op.flags |= kSignedB;
  if (b.format != op.source_type.format) op.flags |= kOtherFormatB;
}

void decode_wgmma(Decoder& decoder) {
  Op& op = decoder.op;
  if (decoder.take("sp")) throw Unmodelled{};
  use_whole_warp(decoder);
  const MatrixShape shape = need_matrix_shape(decoder);
  take_wgmma_types(decoder);
  if (shape.m != 64 || shape.n % 8 != 0 || shape.k * op.source_type.bits != kDepthBytes * 8 ||
      (op.type.bits != 16 && op.type.bits != 32))
    throw Unmodelled{};
  op.number = shape.n;
  const bool a_in_registers = decoder.operand(1).kind == ptx::Operand::Kind::Vector;
  decoder.results(0, shape.n * op.type.bits / 64);
  decoder.source(3, {1});
  decoder.source(2);
  decoder.sources(1, a_in_registers ? 4 : 1, {});
  if (op.source_type.is_float() && decoder.immediate(4) != decoder.immediate(5)) op.flags |= kNegatesProduct;
  if (op.source_type.bits == 16) {
    if (!a_in_registers && decoder.immediate(6) != 0) op.flags |= kTransposesA;
    if (decoder.immediate(a_in_registers ? 6 : 7) != 0) op.flags |= kTransposesB;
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

template <std::size_t kOperands, Handler kHandler>
void decode_wgmma_synchronization(Decoder& decoder) {
  use_whole_warp(decoder);
  decode_group_operation<kOperands, kHandler>(decoder);
}

}  // namespace

OpcodeFamily wgmma_opcodes() {
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"wgmma.mma_async", decode_wgmma, Category::Wgmma, Fidelity::Exact,
       "Dense shapes. The bytes read follow the descriptors, swizzles and transposition; the product is unknown to the "
       "checker, and computed by the simulator."},
      {"wgmma.commit_group", decode_wgmma_synchronization<0, run_wgmma_commit>, Category::Wgmma, Fidelity::Exact,
       "A group closes when all four warps have committed it."},
      {"wgmma.fence", decode_wgmma_synchronization<0, fence_wgmma_registers>, Category::Wgmma},
      {"wgmma.wait_group", decode_wgmma_synchronization<1, run_wgmma_wait>, Category::Wgmma},
  });
  return {"Warpgroup matrices", kOpcodes};
}

}  // namespace fenceline::interpreter
