// tcgen05.mma (PTX ISA 9.7.16.10). In a pair, each block has half the rows of A and D, and half the columns of B.
#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/interpreter/ops/matrix_product.h"
#include "analysis/interpreter/tcgen05/product_shape.h"
#include "analysis/interpreter/tcgen05/shared_operand.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

// The inputs; the words of disable-output-lane follow. The addresses are those of D, A, the metadata and the scales,
// as far as it has them.
enum ProductInput : std::uint8_t { kInstruction, kMatrixA, kMatrixB, kAddsD, kScaleOfD, kZeroColumns, kDisabledLanes };

// One thread's mma, with all that it needs once its registers have changed.
class TensorProduct {
 public:
  TensorProduct(const Step& step, int lane, std::span<Block> group, const ProductShape& shape)
      : op_(step.op),
        group_(group),
        shape_(shape),
        d_(tensor_address(step, 0, lane)),
        a_(tensor_address(step, op_.has(kHasTensorA) ? 1 : 0, lane)),
        shared_a_{{step.in(kMatrixA)[lane], shape.transposes_a(), shape.element_bytes()},
                  0,
                  shape.rows(),
                  shape.depth_bytes_of_a()},
        shared_b_{{step.in(kMatrixB)[lane], shape.transposes_b(), shape.element_bytes()},
                  static_cast<std::uint32_t>(step.in(kZeroColumns)[lane] >> 56 & 63),
                  shape.n() / op_.variant,
                  shape.depth_bytes_of_b()},
        masks_columns_((step.in(kZeroColumns)[lane] >> 39 & 1) != 0),
        adds_d_(has_lane(step.truth(kAddsD), lane)),
        scale_of_d_(std::ldexp(1.0, -static_cast<int>(step.in(kScaleOfD)[lane] & 15))) {
    for (std::size_t input = kDisabledLanes; input < op_.in.size(); ++input)
      disabled_ |= decltype(disabled_)(step.in(input)[lane] & kAllLanes) << (input - kDisabledLanes) * kWarpSize;
  }

  // Returns false if it halted the lane.
  bool observe(Step& step, int lane) const {
    MemoryAccess access{.reads = true,
                        .agent = Agent::TensorPipe,
                        .tensor_op = TensorOp::Mma,
                        .accumulator = (shape_.m() / 16 << 6 | shape_.n() / 8) << 16 | d_.lane << 9 | d_.column};
    for (Block& block : group_) {
      if (!op_.has(kHasTensorA) && !observe_shared_operand(step, lane, block, shared_a_)) return false;
      if (!observe_shared_operand(step, lane, block, shared_b_) ||
          !observe_patches(step, bit_of(lane), block, access, operand_patches(step, lane)))
        return false;
    }
    access.reads = adds_d_;
    access.writes = true;
    return std::ranges::all_of(group_, [&](Block& block) {
      std::vector<Patch> written = patches_of_d(block);
      for (const Patch& patch : shifted_patches()) written.push_back(patch);
      return observe_patches(step, bit_of(lane), block, access, written);
    });
  }

  bool is_computed() const {
    return shape_.type_of_a() && shape_.type_of_b() && !op_.has(kHasSparseA) && !masks_columns_;
  }

  void compute(Memory& memory) const {
    Tag tag = 0;
    const auto bits_of = [&](Word word) {
      tag = merge(tag, word.tag);
      return word.bits;
    };
    const int bytes = static_cast<int>(shape_.element_bytes());
    const MatrixLines b =
        matrix_lines(*shape_.type_of_b(), shape_.n(), shared_b_.depth_bytes, [&](auto line, auto depth) {
          return bits_of(shared_b_.load(memory, group_[line / shared_b_.lines], line % shared_b_.lines, depth, bytes));
        });
    for (Block& block : group_) {
      const MatrixLines a =
          matrix_lines(*shape_.type_of_a(), shape_.rows(), shared_a_.depth_bytes, [&](auto line, auto depth) {
            if (!op_.has(kHasTensorA)) return bits_of(shared_a_.load(memory, block, line, depth, bytes));
            const Word cell =
                block.tensor_memory->at(a_.lane + shape_.cell_of_d(line, 0).lane, a_.column + depth / kCellBytes);
            return bits_of(cell) >> depth % kCellBytes * 8;
          });
      write_sums(block, a, b, is_unknown(tag) ? tag : 0);
    }
  }

  void write_unknown(Tag unknown, Symbol symbol) const {
    for (Block& block : group_) {
      for (const Patch& patch : patches_of_d(block)) {
        for (std::uint32_t column = patch.column; column < patch.column + patch.columns; ++column) {
          Word* const cells = &block.tensor_memory->at(patch.lane, column);
          for (std::uint32_t at = 0; at < patch.lanes; ++at)
            cells[at] = {0, unknown, symbol = symbol_from_byte(symbol, kCellBytes)};
        }
      }
    }
  }

  void shift_a() const {
    for (Block& block : group_) {
      for (const Patch& patch : shifted_patches()) block.tensor_memory->shift_down(patch);
    }
  }

 private:
  bool is_disabled(const Block& block, std::uint32_t lane) const {
    return lane < kTensorLanes && disabled_[(&block - group_.data()) * kTensorLanes + lane];
  }

  std::vector<Patch> patches_of_d(const Block& block) const {
    std::vector<Patch> whole = shape_.patches(d_, shape_.columns_of_d());
    if (disabled_.none()) return whole;
    std::vector<Patch> enabled;
    for (const Patch& patch : whole) {
      for (std::uint32_t lane = patch.lane; lane < patch.lane + patch.lanes; ++lane) {
        if (!is_disabled(block, lane)) enabled.push_back({lane, 1, patch.column, patch.columns});
      }
    }
    return enabled;
  }

  std::vector<Patch> shifted_patches() const {
    std::vector<Patch> quarters;
    for (std::uint32_t lane = 0; lane < kTensorLanes && op_.has(kShiftsA); lane += kWarpSize)
      quarters.push_back({lane, kWarpSize - 1, a_.column, shared_a_.depth_bytes / kCellBytes});
    return quarters;
  }

  std::vector<Patch> operand_patches(const Step& step, int lane) const {
    std::vector<Patch> patches;
    if (op_.has(kHasTensorA)) patches = shape_.patches(a_, shared_a_.depth_bytes / kCellBytes);
    std::size_t next = op_.has(kHasTensorA) ? 2 : 1;
    if (op_.has(kHasSparseA)) {
      for (const Patch& patch : shape_.metadata(tensor_address(step, next++, lane))) patches.push_back(patch);
    }
    if (op_.has(kHasScales)) {
      patches.push_back(shape_.scales_of_a(tensor_address(step, next, lane)));
      patches.push_back(shape_.scales_of_b(tensor_address(step, next + 1, lane)));
    }
    return patches;
  }

  void write_sums(Block& block, const MatrixLines& a, const MatrixLines& b, Tag tag) const {
    const Type type = shape_.type_of_d();
    for (std::uint32_t row = 0; row < a.size(); ++row) {
      for (std::uint32_t column = 0; column < b.size(); ++column) {
        const TensorAddress at = shape_.cell_of_d(row, column);
        if (is_disabled(block, d_.lane + at.lane)) continue;
        Word& cell = block.tensor_memory->at(d_.lane + at.lane, d_.column + at.column);
        const double product = std::inner_product(a[row].begin(), a[row].end(), b[column].begin(), 0.0);
        const double sum =
            (shape_.negates() ? -product : product) + (adds_d_ ? element_value(type, cell.bits) * scale_of_d_ : 0);
        cell = {accumulator_bits(type, shape_.saturates(), sum), adds_d_ && is_unknown(cell.tag) ? cell.tag : tag};
      }
    }
  }

  const Op& op_;
  std::span<Block> group_;
  ProductShape shape_;
  TensorAddress d_;
  TensorAddress a_;
  SharedOperand shared_a_;
  SharedOperand shared_b_;
  bool masks_columns_;
  bool adds_d_;
  double scale_of_d_;
  std::bitset<std::size_t{2} * kTensorLanes> disabled_;
};

void run_tensor_mma(Step& step) {
  need_known_operands(step, step.op.in.size());
  const std::span<Block> group = blocks_of_group(step);
  for (const int lane : Lanes{step.lanes}) {
    const ProductShape shape(step.op, step.in(kInstruction)[lane]);
    if (const std::optional<std::string> flaw = shape.flaw()) {
      step.halt(bit_of(lane), Fault::Kind::TensorMemoryMisuse, *flaw);
      continue;
    }
    const TensorProduct product(step, lane, group, shape);
    if (!product.observe(step, lane)) continue;
    const Tag unknown = step.machine.schedule.simulates && product.is_computed() ? 0 : step.unknown_here();
    const Symbol symbol = step.machine.traces ? symbol_of(step.machine.time, lane) : 0;
    issue_to_pipe(step, lane, group[0], [product, unknown, symbol, &memory = step.machine.memory] {
      unknown == 0 ? product.compute(memory) : product.write_unknown(unknown, symbol);
      product.shift_a();
    });
  }
}

void take_product_qualifiers(Decoder& decoder) {
  Op& op = decoder.op;
  take_cta_group(decoder);
  op.number = decoder.need_one_of(
      {"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  if (decoder.take("sp")) op.flags |= kHasSparseA;
  if (decoder.take("ws")) op.flags |= kKeepsWeights;
  if (decoder.take("ashift")) op.flags |= kShiftsA;
  if (decoder.take("block_scale") || static_cast<ProductKind>(op.number) >= ProductKind::MxF8F6F4)
    op.flags |= kHasScales;
  if (decoder.take_one_of({"block16", "scale_vec::4X"})) op.flags |= kScalesBy16;
  decoder.take_one_of({"block32", "scale_vec::1X", "scale_vec::2X"});
  // The matrix may be read again whatever a collector holds.
  decoder.take_starting_with("collector::");
}

}  // namespace

void decode_tensor_mma(Decoder& decoder) {
  Op& op = decoder.op;
  take_product_qualifiers(decoder);
  op.in.assign(kDisabledLanes, kZero);
  decode_tensor_address(decoder, 0);
  if (decoder.operand(1).kind == ptx::Operand::Kind::Address) {
    op.flags |= kHasTensorA;
    decode_tensor_address(decoder, 1);
  } else {
    op.in[kMatrixA] = decoder.slot_of(decoder.operand(1));
  }
  if (op.has(kShiftsA) && !op.has(kHasTensorA)) decoder.malformed("needs A in tensor memory to shift it");
  op.in[kMatrixB] = decoder.slot_of(decoder.operand(2));
  std::size_t next = 3;
  if (op.has(kHasSparseA)) decode_tensor_address(decoder, next++);
  op.in[kInstruction] = decoder.slot_of(decoder.operand(next++));
  for (int scales = op.has(kHasScales) ? 2 : 0; scales > 0; --scales) decode_tensor_address(decoder, next++);
  if (decoder.operand(next).kind == ptx::Operand::Kind::Vector) decoder.sources(next++, 4 * op.variant, {32});
  if (decoder.operand(next).negated) op.negated = 1U << kAddsD;
  op.in[kAddsD] = decoder.slot_of(decoder.operand(next++), {1});
  decoder.need_operands(next, next + 1);
  if (next < decoder.operand_count())
    op.in[op.has(kKeepsWeights) ? kZeroColumns : kScaleOfD] = decoder.slot_of(decoder.operand(next));
  op.run = run_tensor_mma;
}

}  // namespace fenceline::interpreter
