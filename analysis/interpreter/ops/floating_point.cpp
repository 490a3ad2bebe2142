// Floating-point arithmetic. Types narrower than 64 bits are computed as doubles and rounded once.
#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/elementwise.h"
#include "analysis/interpreter/ops/floating_point.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kComparesThree = 0x40;

double flush_subnormal(double value, FloatFormat format) {
  const double least = format == FloatFormat::F16 ? 0x1p-14 : format == FloatFormat::F64 ? 0x1p-1022 : 0x1p-126;
  return std::fabs(value) < least ? std::copysign(0.0, value) : value;
}

double rounded_sum(const Op& op, double left, double right) {
  if (op.type.format == FloatFormat::F64) return left + right;
  // IEEE 754: an exact zero is negative only when rounding down.
  return op.rounding == Rounding::Down ? -sum_for_narrowing(-left, -right) : sum_for_narrowing(left, right);
}

double float_minimum(const Op& op, double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return op.has(kKeepsNan) ? left + right : std::isnan(left) ? right : left;
  return left < right || (left == right && std::signbit(left)) ? left : right;
}

double evaluate_float(const Op& op, double a, double b, double c) {
  switch (static_cast<FloatOperation>(op.variant)) {
    case FloatOperation::Add: return rounded_sum(op, a, b);
    case FloatOperation::Subtract: return rounded_sum(op, a, -b);
    case FloatOperation::Multiply: return a * b;
    case FloatOperation::MultiplyAdd:
      return op.type.format == FloatFormat::F64 ? std::fma(a, b, c) : rounded_sum(op, a * b, c);
    case FloatOperation::Divide: return a / b;
    case FloatOperation::Minimum: return float_minimum(op, float_minimum(op, a, b), op.has(kComparesThree) ? c : b);
    case FloatOperation::Maximum:
      return -float_minimum(op, float_minimum(op, -a, -b), op.has(kComparesThree) ? -c : -b);
    case FloatOperation::Absolute: return std::fabs(a);
    case FloatOperation::Negate: return -a;
    case FloatOperation::Reciprocal: return 1 / a;
    case FloatOperation::SquareRoot: return std::sqrt(a);
    case FloatOperation::ReciprocalRoot: return 1 / std::sqrt(a);
    case FloatOperation::Sine: return std::sin(a);
    case FloatOperation::Cosine: return std::cos(a);
    case FloatOperation::Logarithm: return std::log2(a);
    case FloatOperation::Exponential: return std::exp2(a);
    default: return std::tanh(a);
  }
}

// A double cannot be rounded again, so the host rounds as the op does. `volatile` keeps the sum between the two calls.
double evaluate_rounded(const Op& op, double a, double b, double c) {
  if (op.type.format != FloatFormat::F64 || op.rounding == Rounding::Nearest) return evaluate_float(op, a, b, c);
  const int before = std::fegetround();
  std::fesetround(op.rounding == Rounding::Zero   ? FE_TOWARDZERO
                  : op.rounding == Rounding::Down ? FE_DOWNWARD
                                                  : FE_UPWARD);
  const volatile double first = a;
  const volatile double result = evaluate_float(op, first, b, c);
  std::fesetround(before);
  return result;
}

// Hardware is trusted to hit only zero, infinity and powers of two.
bool is_sure_approximation(double value) {
  int exponent = 0;
  return !std::isfinite(value) || std::fabs(std::frexp(value, &exponent)) <= 0.5;
}

void run_float(Step& step) {
  const Op& op = step.op;
  const Taint taint = step.taint_of_inputs();
  const std::array<const Row*, 3> rows{&step.in(0), &step.in(1), &step.in(2)};
  std::array<Bits, 3> previous{};
  Bits result = 0;
  bool is_sure = true;
  Mask unsure = 0;
  const Mask known = step.lanes & ~taint.unknown;
  for (const int lane : Lanes{known}) {
    const std::array<Bits, 3> inputs{(*rows[0])[lane], (*rows[1])[lane], (*rows[2])[lane]};
    // With zero-filled buffers, neighbours mostly hold the same values.
    if (lane == first_lane(known) || inputs != previous) {
      previous = inputs;
      result = 0;
      is_sure = true;
      for (int shift = 0; shift < op.type.bits * op.type.elements; shift += op.type.bits) {
        const auto input = [&](int which) { return float_input(op, inputs[which] >> shift, op.type.format); };
        const double value = evaluate_rounded(op, input(0), input(1), input(2));
        is_sure &= !op.has(kApproximates) || is_sure_approximation(value);
        result |= float_result(op, value) << shift;
      }
    }
    step.out(0)[lane] = result;
    if (!is_sure) unsure |= bit_of(lane);
  }
  step.set_result_taints(taint);
  distrust_results(step, unsure);
}

template <FloatOperation kOperation>
void decode_float_only(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  if (!decoder.op.type.is_float()) throw Unmodelled{};
  use_float_operation(decoder, kOperation);
}

Bits copy_sign(Type type, Bits sign, Bits magnitude) {
  const Bits rest = low_bits(type.bits - 1);
  return (sign & ~rest) | (magnitude & rest);
}

void run_class_test(Step& step) {
  map_inputs<1>(step, [&op = step.op](Bits bits) {
    const double value = decode_float(bits, op.type.format);
    const bool is_subnormal = value != 0 && flush_subnormal(value, op.type.format) == 0;
    // PTX ISA, testp: zero counts as normal.
    return std::array{std::isfinite(value),
                      std::isinf(value),
                      !std::isnan(value),
                      std::isnan(value),
                      std::isfinite(value) && !is_subnormal,
                      is_subnormal}[op.variant];
  });
}

void decode_class_test(Decoder& decoder) {
  decoder.op.variant = decoder.need_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  decoder.op.type = decoder.need_type();
  decoder.plain_operands(1, decoder.op.type);
  decoder.op.run = run_class_test;
}

}  // namespace

double sum_for_narrowing(double left, double right) {
  const double sum = left + right;
  const double right_part = sum - left;
  const double error = (left - (sum - right_part)) + (right - right_part);
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<Bits>(sum) & 1) != 0) return sum;
  return std::nextafter(sum, std::copysign(std::numeric_limits<double>::infinity(), error));
}

double float_input(const Op& op, Bits bits, FloatFormat format) {
  const double value = decode_float(bits, format);
  return op.has(kFlushesSubnormals) ? flush_subnormal(value, format) : value;
}

Bits float_result(const Op& op, double value) {
  if (op.has(kSaturates)) value = value > 0 ? std::min(value, 1.0) : 0;
  if (op.has(kRectifies) && value <= 0) value = 0;
  const Bits bits = encode_float(value, op.type.format, op.rounding, op.has(kStaysFinite));
  return op.has(kFlushesSubnormals) ? encode_float(float_input(op, bits, op.type.format), op.type.format) : bits;
}

void take_float_modifiers(Decoder& decoder) {
  if (decoder.take("ftz")) decoder.op.flags |= kFlushesSubnormals;
  if (decoder.take("sat")) decoder.op.flags |= kSaturates;
  if (decoder.take("relu")) decoder.op.flags |= kRectifies;
  if (decoder.take("satfinite")) decoder.op.flags |= kStaysFinite;
}

void use_float_operation(Decoder& decoder, FloatOperation operation) {
  Op& op = decoder.op;
  op.variant = static_cast<std::uint8_t>(operation);
  op.rounding = static_cast<Rounding>(decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
  take_float_modifiers(decoder);
  if (decoder.take_one_of({"approx", "full"})) op.flags |= kApproximates;
  if (decoder.take("NaN")) op.flags |= kKeepsNan;
  if ((operation == FloatOperation::Minimum || operation == FloatOperation::Maximum) && decoder.operand_count() == 4)
    op.flags |= kComparesThree;
  decoder.plain_operands(operation == FloatOperation::MultiplyAdd || op.has(kComparesThree) ? 3
                         : operation < FloatOperation::Absolute                             ? 2
                                                                                            : 1,
                         op.type);
  op.in.resize(3, kZero);
  op.run = run_float;
}

OpcodeFamily floating_point_opcodes() {
  using enum FloatOperation;
  constexpr std::string_view kTypes = "f16, bf16, their pairs, f32 and f64.";
  constexpr std::string_view kApproximate =
      "Exact with a rounding mode. With `.approx` or `.full` (on `div` too), known only if it is zero, infinite or a "
      "power of two.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"fma", decode_float_only<MultiplyAdd>, Category::Compute, Fidelity::Exact, kTypes},
      {"copysign", decode_elementwise<2, copy_sign>},
      {"testp", decode_class_test},
      {"rcp", decode_float_only<Reciprocal>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"sqrt", decode_float_only<SquareRoot>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"rsqrt", decode_float_only<ReciprocalRoot>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"sin", decode_float_only<Sine>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"cos", decode_float_only<Cosine>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"lg2", decode_float_only<Logarithm>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"ex2", decode_float_only<Exponential>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
      {"tanh", decode_float_only<Tanh>, Category::Compute, Fidelity::ExactOrUnknown, kApproximate},
  });
  return {"Floating point", kOpcodes};
}

}  // namespace fenceline::interpreter
