#include <algorithm>
#include <numeric>

#include "analysis/interpreter/ops/matrix_product.h"

namespace fenceline::interpreter {

double element_value(Type type, std::uint64_t bits) {
  return type.is_float() ? decode_float(bits & low_bits(type.bits), type.format)
                         : static_cast<double>(static_cast<std::int64_t>(type.extend(bits)));
}

std::uint64_t accumulator_bits(Type type, bool clamps, double value) {
  if (type.is_float()) return encode_float(value, type.format);
  return static_cast<std::int64_t>(clamps ? std::clamp(value, -0x1p31, 0x1p31 - 1) : value) & low_bits(32);
}

void take_factor_types(Decoder& decoder) {
  Op& op = decoder.op;
  if (decoder.take("satfinite")) op.flags |= kClampsSum;
  op.source_type = decoder.need_type();
  const Type a = op.source_type;
  const Type b = decoder.need_type();
  if (a.bits != b.bits || a.bits < 8 || a.bits > (op.type.bits == 64 ? 64 : 32) || a.elements * b.elements != 1 ||
      a.is_float() != op.type.is_float() || b.is_float() != a.is_float())
    throw Unmodelled{};
  if (b.is_signed) op.flags |= kSignedB;
  if (b.format != a.format) op.flags |= kOtherFormatB;
}

Type type_of_b(const Op& op) {
  Type type = op.source_type;
  type.is_signed = op.has(kSignedB);
  if (op.has(kOtherFormatB)) type.format = type.format == FloatFormat::E4m3 ? FloatFormat::E5m2 : FloatFormat::E4m3;
  return type;
}

MatrixLines matrix_lines(Type type, std::uint32_t lines, std::uint32_t depth_bytes,
                         const std::function<std::uint64_t(std::uint32_t, std::uint32_t)>& bits_at) {
  MatrixLines matrix(lines);
  for (std::uint32_t line = 0; line < lines; ++line) {
    matrix[line].reserve(depth_bytes);
    for (std::uint32_t depth = 0; depth < depth_bytes; depth += type.bytes())
      matrix[line].push_back(element_value(type, bits_at(line, depth)));
  }
  return matrix;
}

void set_element(std::uint64_t& bits, Type type, std::uint32_t index, std::uint64_t value) {
  const int shift = shift_of(type, index);
  bits = (bits & ~(low_bits(type.bits) << shift)) | value << shift;
}

MatrixLines fragment_lines(const Step& step, std::size_t first_input, Type type, const FragmentLayout& layout) {
  MatrixLines matrix(layout.lines, std::vector<double>(layout.length));
  for (std::uint32_t index = 0; index < layout.elements_in_lane(); ++index) {
    const Row& row = step.in(first_input + register_of(type, index));
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto [line, along] = layout.element(lane, index);
      matrix[line][along] = element_value(type, row[lane] >> shift_of(type, index));
    }
  }
  return matrix;
}

void write_product(Warp& warp, const Op& op, const MatrixLines& a, const MatrixLines& b, bool accumulates,
                   const MatrixLines& addend) {
  const FragmentLayout layout = FragmentLayout::of_sum(a.size(), b.size());
  for (std::uint32_t index = 0; index < layout.elements_in_lane(); ++index) {
    const Slot slot = op.out[register_of(op.type, index)];
    warp.taints[slot] = {};
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto [row, column] = layout.element(lane, index);
      const double product = std::inner_product(a[row].begin(), a[row].end(), b[column].begin(), 0.0);
      std::uint64_t& bits = warp.registers[slot][lane];
      double sum = op.has(kNegatesProduct) ? -product : product;
      if (accumulates)
        sum += addend.empty() ? element_value(op.type, bits >> shift_of(op.type, index)) : addend[row][column];
      set_element(bits, op.type, index, accumulator_bits(op.type, op.has(kClampsSum), sum));
    }
  }
}

}  // namespace fenceline::interpreter
