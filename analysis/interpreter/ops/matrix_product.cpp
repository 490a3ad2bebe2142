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
  if (a.bits != b.bits || a.bits < 8 || a.bits > 32 || a.elements * b.elements != 1 ||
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

// Each register holds 16 bytes of 8 lines, four lanes to a line.
MatrixLines fragment_lines(const Step& step, std::size_t first_input, Type type, std::uint32_t lines,
                           std::uint32_t depth_bytes) {
  return matrix_lines(type, lines, depth_bytes, [&](std::uint32_t line, std::uint32_t depth) {
    return step.in(first_input + line / 8 + depth / 16 * (lines / 8))[line % 8 * 4 + depth % 16 / 4] >> depth % 4 * 8;
  });
}

// Lane 4r + c holds, of each 8 columns, 2c and 2c + 1 in row r and then in row r + 8.
void write_product(Warp& warp, const Op& op, const MatrixLines& a, const MatrixLines& b, bool accumulates) {
  const std::size_t per_register = 32 / op.type.bits;
  for (std::size_t element = 0; element < b.size() / 2; ++element) {
    const Slot slot = op.out[element / per_register];
    const int shift = static_cast<int>(element % per_register) * op.type.bits;
    warp.taints[slot] = {};
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const std::vector<double>& row = a[lane / 4 + element % 4 / 2 * 8];
      const std::vector<double>& column = b[element / 4 * 8 + lane % 4 * 2 + element % 2];
      const double product = std::inner_product(row.begin(), row.end(), column.begin(), 0.0);
      std::uint64_t& bits = warp.registers[slot][lane];
      const double sum =
          (op.has(kNegatesProduct) ? -product : product) + (accumulates ? element_value(op.type, bits >> shift) : 0);
      bits = (bits & ~(low_bits(op.type.bits) << shift)) | accumulator_bits(op.type, op.has(kClampsSum), sum) << shift;
    }
  }
}

}  // namespace fenceline::interpreter
