// Integer arithmetic. The instructions that also take floating-point types hand those on.
#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/elementwise.h"
#include "analysis/interpreter/ops/floating_point.h"

namespace fenceline::interpreter {
namespace {

using Wide = unsigned __int128;

Bits sum_of(Type /*type*/, Bits a, Bits b) { return a + b; }
Bits difference_of(Type /*type*/, Bits a, Bits b) { return a - b; }
Bits negation_of(Type /*type*/, Bits a) { return -a; }
Bits magnitude_of(Type type, Bits a) { return type.less(a, 0) ? -a : a; }
Bits least_of(Type type, Bits a, Bits b) { return type.less(a, b) ? a : b; }
Bits greatest_of(Type type, Bits a, Bits b) { return type.less(a, b) ? b : a; }
Bits distance_plus(Type type, Bits a, Bits b, Bits c) { return c + (type.less(a, b) ? b - a : a - b); }

// These three serve .lo and .wide alike, as bits above a result's type mean nothing.
Bits product_of(Type type, Bits a, Bits b) { return type.extend(a) * type.extend(b); }
Bits product_plus(Type type, Bits a, Bits b, Bits c) { return product_of(type, a, b) + c; }
Bits product24_of(Type type, Bits a, Bits b) { return product_of({24, type.is_signed}, a, b); }

Bits high_product_of(Type type, Bits a, Bits b) {
  const auto widen = [&](Bits value) {
    return type.is_signed ? static_cast<Wide>(static_cast<std::int64_t>(type.extend(value))) : Wide{type.extend(value)};
  };
  return static_cast<Bits>(widen(a) * widen(b) >> type.bits);
}
Bits high_product_plus(Type type, Bits a, Bits b, Bits c) { return high_product_of(type, a, b) + c; }

Bits clamped_to_32(Bits value) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(value), std::numeric_limits<std::int32_t>::min(),
                                  std::numeric_limits<std::int32_t>::max());
}
Bits clamped_sum(Type type, Bits a, Bits b) { return clamped_to_32(type.extend(a) + type.extend(b)); }
Bits clamped_difference(Type type, Bits a, Bits b) { return clamped_to_32(type.extend(a) - type.extend(b)); }

template <bool kRemainder>
Bits divide(Type type, Bits a, Bits b) {
  a = type.extend(a);
  b = type.extend(b);
  if (b == 0) return ~Bits{0};
  if (!type.is_signed) return kRemainder ? a % b : a / b;
  if (b == ~Bits{0}) return kRemainder ? 0 : -a;
  const auto dividend = static_cast<std::int64_t>(a);
  const auto divisor = static_cast<std::int64_t>(b);
  return kRemainder ? dividend % divisor : dividend / divisor;
}

template <bool kRemainder>
void run_division(Step& step) {
  const Mask by_zero = lanes_where(step.lanes, [&](int lane) { return step.op.type.extend(step.in(1)[lane]) == 0; });
  run_elementwise<2, divide<kRemainder>>(step);
  distrust_results(step, by_zero);
}

// Takes the type, and decodes the whole instruction if that is a floating-point one.
bool decoded_as_float(Decoder& decoder, FloatOperation operation) {
  decoder.op.type = decoder.need_type();
  if (decoder.op.type.is_float()) use_float_operation(decoder, operation);
  return decoder.op.type.is_float();
}

enum class CarryForm : std::uint8_t { Add, Subtract, LowProduct, HighProduct };

// The inputs are the operands and then the carry; the results are the value and the carry.
void run_with_carry(Step& step) {
  const Type type = step.op.type;
  const auto form = static_cast<CarryForm>(step.op.variant);
  const std::size_t last = step.op.in.size() - 1;
  for (const int lane : Lanes{step.lanes}) {
    Bits first = step.in(0)[lane];
    if (form >= CarryForm::LowProduct)
      first = (form == CarryForm::LowProduct ? product_of : high_product_of)(type, first, step.in(1)[lane]);
    const Wide left = first & low_bits(type.bits);
    const Wide right = Wide{step.in(last - 1)[lane] & low_bits(type.bits)} + (step.in(last)[lane] & 1);
    const Wide result = form == CarryForm::Subtract ? left - right : left + right;
    step.out(0)[lane] = static_cast<Bits>(result);
    step.out(1)[lane] = static_cast<Bits>(result >> type.bits) & 1;
  }
  step.derive_results();
}

void use_carry(Decoder& decoder, CarryForm form, bool takes_carry, bool gives_carry) {
  Op& op = decoder.op;
  op.variant = static_cast<std::uint8_t>(form);
  decoder.plain_operands(form >= CarryForm::LowProduct ? 3 : 2);
  op.in.push_back(takes_carry ? decoder.layout().carry() : kZero);
  op.out.push_back(gives_carry ? decoder.layout().carry() : kSink);
  op.run = run_with_carry;
}

template <CarryForm kForm>
void decode_taking_carry(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  const bool is_high = kForm == CarryForm::LowProduct && decoder.need_one_of({"lo", "hi"}) == 1;
  use_carry(decoder, is_high ? CarryForm::HighProduct : kForm, true, decoder.take("cc"));
}

void decode_add(Decoder& decoder) {
  if (decoded_as_float(decoder, FloatOperation::Add)) return;
  if (decoder.take("cc")) return use_carry(decoder, CarryForm::Add, false, true);
  decoder.take("sat") ? use_elementwise<2, clamped_sum>(decoder) : use_elementwise<2, sum_of>(decoder);
}

void decode_subtract(Decoder& decoder) {
  if (decoded_as_float(decoder, FloatOperation::Subtract)) return;
  if (decoder.take("cc")) return use_carry(decoder, CarryForm::Subtract, false, true);
  decoder.take("sat") ? use_elementwise<2, clamped_difference>(decoder) : use_elementwise<2, difference_of>(decoder);
}

bool takes_high_half(Decoder& decoder) { return decoder.need_one_of({"hi", "lo", "wide"}) == 0; }

void decode_multiply(Decoder& decoder) {
  if (decoded_as_float(decoder, FloatOperation::Multiply)) return;
  takes_high_half(decoder) ? use_elementwise<2, high_product_of>(decoder) : use_elementwise<2, product_of>(decoder);
}

void decode_multiply_add(Decoder& decoder) {
  if (decoded_as_float(decoder, FloatOperation::MultiplyAdd)) return;
  const bool is_high = takes_high_half(decoder);
  if (decoder.take("cc"))
    return use_carry(decoder, is_high ? CarryForm::HighProduct : CarryForm::LowProduct, false, true);
  is_high ? use_elementwise<3, high_product_plus>(decoder) : use_elementwise<3, product_plus>(decoder);
}

void run_multiply24(Step& step) {
  map_inputs<3>(step,
                [&op = step.op](Bits a, Bits b, Bits c) { return (product24_of(op.type, a, b) >> op.number) + c; });
}

template <std::size_t kInputs>
void decode_multiply24(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  decoder.op.number = takes_high_half(decoder) ? 16 : 0;
  decoder.plain_operands(kInputs);
  decoder.op.in.resize(3, kZero);
  decoder.op.run = run_multiply24;
}

template <bool kRemainder>
void decode_division(Decoder& decoder) {
  if (decoded_as_float(decoder, FloatOperation::Divide)) return;
  decoder.plain_operands(2);
  decoder.op.run = run_division<kRemainder>;
}

template <FloatOperation kOperation, std::size_t kInputs, auto kFunction>
void decode_either_type(Decoder& decoder) {
  if (!decoded_as_float(decoder, kOperation)) use_elementwise<kInputs, kFunction>(decoder);
}

// `number` is where the bytes of b start.
void run_dot_product(Step& step) {
  map_inputs<3>(step, [&op = step.op](Bits a, Bits b, Bits sum) {
    for (int at = 0; at * op.type.bits < 32; ++at)
      sum += op.type.extend(a >> at * op.type.bits) * op.source_type.extend(b >> (op.number + at * 8));
    return sum;
  });
}

template <int kElementBits>
void decode_dot_product(Decoder& decoder) {
  Op& op = decoder.op;
  op.type = {kElementBits, decoder.need_type().is_signed};
  op.source_type = {8, decoder.need_type().is_signed};
  op.number = kElementBits == 16 && takes_high_half(decoder) ? 16 : 0;
  decoder.plain_operands(3);
  op.run = run_dot_product;
}

constexpr Opcode video(std::string_view name) {
  return {name, decode_unknown_result, Category::Compute, Fidelity::Unknown};
}

}  // namespace

OpcodeFamily arithmetic_opcodes() {
  constexpr std::string_view kByZero = "An integer division by zero is unknown.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"add", decode_add},
      {"sub", decode_subtract},
      {"mul", decode_multiply},
      {"mad", decode_multiply_add},
      {"abs", decode_either_type<FloatOperation::Absolute, 1, magnitude_of>},
      {"neg", decode_either_type<FloatOperation::Negate, 1, negation_of>},
      {"min", decode_either_type<FloatOperation::Minimum, 2, least_of>},
      {"max", decode_either_type<FloatOperation::Maximum, 2, greatest_of>},
      {"addc", decode_taking_carry<CarryForm::Add>},
      {"subc", decode_taking_carry<CarryForm::Subtract>},
      {"madc", decode_taking_carry<CarryForm::LowProduct>},
      {"mul24", decode_multiply24<2>},
      {"mad24", decode_multiply24<3>},
      {"sad", decode_elementwise<3, distance_plus>},
      {"dp4a", decode_dot_product<8>},
      {"dp2a", decode_dot_product<16>},
      {"div", decode_division<false>, Category::Compute, Fidelity::Exact, kByZero},
      {"rem", decode_division<true>, Category::Compute, Fidelity::Exact, kByZero},
      video("vadd"),
      video("vsub"),
      video("vabsdiff"),
      video("vmin"),
      video("vmax"),
      video("vshl"),
      video("vshr"),
      video("vmad"),
      video("vset"),
      video("vadd2"),
      video("vsub2"),
      video("vavrg2"),
      video("vabsdiff2"),
      video("vmin2"),
      video("vmax2"),
      video("vset2"),
      video("vadd4"),
      video("vsub4"),
      video("vavrg4"),
      video("vabsdiff4"),
      video("vmin4"),
      video("vmax4"),
      video("vset4"),
  });
  return {"Arithmetic", kOpcodes};
}

}  // namespace fenceline::interpreter
