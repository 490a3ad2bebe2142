// mma and wmma.mma. The inputs are the fragments of A, B and C.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/ops/matrix_product.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kOtherAddendType = 0x100;  // f16 with f32
constexpr int kSideBits = 10;

struct ProductLayout {
  // `number` holds M, N and K, and `variant` counts the registers of A.
  explicit ProductLayout(const Op& op)
      : a(FragmentLayout::of_factor(op.source_type, side(op, 2), side(op, 0))),
        b(FragmentLayout::of_factor(op.source_type, side(op, 1), side(op, 0))),
        sum(FragmentLayout::of_sum(side(op, 2), side(op, 1))),
        addend_type(op.has(kOtherAddendType) ? *type_named(op.type.bits == 16 ? "f32" : "f16") : op.type) {}

  static std::uint32_t side(const Op& op, int which) { return op.number >> which * kSideBits & low_bits(kSideBits); }

  FragmentLayout a;
  FragmentLayout b;
  FragmentLayout sum;
  Type addend_type;
};

std::size_t registers_for(Type type, const FragmentLayout& layout) {
  return register_of(type, layout.elements_in_lane() - 1) + 1;
}

void run_warp_product(Step& step) {
  const Op& op = step.op;
  if (!need_whole_warp(step)) return;
  if (!step.machine.schedule.simulates || step.taint_of_inputs().unknown != 0) return run_unknown_result(step);
  const ProductLayout layout(op);
  const std::size_t first_addend = op.in.size() - registers_for(layout.addend_type, layout.sum);
  write_product(step.warp, op, fragment_lines(step, 0, op.source_type, layout.a),
                fragment_lines(step, op.variant, type_of_b(op), layout.b), true,
                fragment_lines(step, first_addend, layout.addend_type, layout.sum));
}

// wmma leaves out the types of factors that are f16.
void take_product_types(Decoder& decoder) {
  Op& op = decoder.op;
  op.type = decoder.need_type();
  const std::string_view opcode = decoder.opcode();
  const bool names_factors = !opcode.starts_with("wmma") || !op.type.is_float() || op.type.bits == 64 ||
                             opcode.find(".bf16") != std::string_view::npos ||
                             opcode.find(".tf32") != std::string_view::npos;
  if (const std::optional<int> nibble = decoder.take_one_of({"u4", "s4"})) {
    op.source_type = {4, *nibble == 1};
    if (decoder.need_one_of({"u4", "s4"}) == 1) op.flags |= kSignedB;
    if (decoder.take("satfinite")) op.flags |= kClampsSum;
  } else if (names_factors) {
    take_factor_types(decoder);
  } else {
    op.source_type = *type_named("f16");
  }
  const Type addend = decoder.need_type();
  if (addend.bits != op.type.bits) op.flags |= kOtherAddendType;
  if (op.type.bits < 16 || op.type.elements != 1 || (op.has(kOtherAddendType) && addend.bits + op.type.bits != 48))
    throw Unmodelled{};
}

}  // namespace

void decode_warp_product(Decoder& decoder) {
  Op& op = decoder.op;
  use_whole_warp(decoder);
  const MatrixShape shape = need_matrix_shape(decoder);
  // How wmma's factors lay in memory makes no difference to their fragments here.
  decoder.need_one_of({"row", "col"});
  decoder.need_one_of({"row", "col"});
  decoder.take("rn");
  take_product_types(decoder);
  op.number = (shape.m << kSideBits | shape.n) << kSideBits | shape.k;
  const ProductLayout layout(op);
  if (!layout.a.is_whole() || !layout.b.is_whole() || decoder.has_qualifiers_left()) throw Unmodelled{};
  decoder.results(0, registers_for(op.type, layout.sum));
  const Type word{static_cast<std::uint8_t>(std::max<int>(op.type.bits, 32))};
  op.variant = decoder.sources(decoder.operand(1), word);
  if (op.variant < registers_for(op.source_type, layout.a) ||
      decoder.sources(decoder.operand(2), word) < registers_for(op.source_type, layout.b))
    decoder.malformed("has too few registers for its shape");
  decoder.sources(3, registers_for(layout.addend_type, layout.sum), word);
  op.run = run_warp_product;
}

}  // namespace fenceline::interpreter
