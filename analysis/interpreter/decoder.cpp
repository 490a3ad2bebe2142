#include "analysis/interpreter/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace fenceline::interpreter {
namespace {

using OperandKind = ptx::Operand::Kind;

std::span<const ptx::Operand> elements_of(const ptx::Operand& operand) {
  return operand.kind == OperandKind::Vector ? std::span(operand.parts) : std::span(&operand, 1);
}

// A literal takes the type of its instruction (PTX ISA, Floating-Point Constants).
std::uint64_t literal_bits(const ptx::Operand& literal, Type type) {
  if (literal.kind == OperandKind::Integer) return type.bits == 1 ? literal.bits != 0 : literal.bits;
  const FloatFormat written = literal.kind == OperandKind::Float ? FloatFormat::F32 : FloatFormat::F64;
  const FloatFormat wanted = type.is_float() ? type.format : type.bits == 32 ? FloatFormat::F32 : written;
  return wanted == written ? literal.bits : encode_float(decode_float(literal.bits, written), wanted);
}

}  // namespace

Decoder::Decoder(Layout& layout, int routine, const ptx::Instruction& instruction, std::string_view qualifiers,
                 Op& target)
    : op(target),
      layout_(layout),
      routine_(routine),
      function_(layout.program().module->functions[target.function]),
      instruction_(instruction) {
  qualifiers_.reserve(8);
  while (!qualifiers.empty()) {
    const std::size_t end = std::min(qualifiers.find('.', 1), qualifiers.size());
    qualifiers_.push_back(qualifiers.substr(1, end - 1));
    qualifiers.remove_prefix(end);
  }
}

void Decoder::malformed(const std::string& why) const {
  throw InputError(layout_.program().module->position_of(instruction_),
                   fmt::format("{} {}", instruction_.opcode.substr(0, 120), why));
}

bool Decoder::take(std::string_view qualifier) { return take_one_of({qualifier}).has_value(); }

std::optional<int> Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  for (auto qualifier = qualifiers_.begin(); qualifier != qualifiers_.end(); ++qualifier) {
    const auto* choice = std::ranges::find(choices, *qualifier);
    if (choice == choices.end()) continue;
    qualifiers_.erase(qualifier);
    return static_cast<int>(choice - choices.begin());
  }
  return std::nullopt;
}

int Decoder::need_one_of(std::initializer_list<std::string_view> choices) {
  const std::optional<int> choice = take_one_of(choices);
  if (!choice) throw Unmodelled{};
  return *choice;
}

std::optional<std::string_view> Decoder::take_starting_with(std::string_view prefix) {
  const auto found = std::ranges::find_if(qualifiers_, [&](std::string_view each) { return each.starts_with(prefix); });
  if (found == qualifiers_.end()) return std::nullopt;
  const std::string_view qualifier = *found;
  qualifiers_.erase(found);
  return qualifier;
}

std::optional<Type> Decoder::take_type() {
  for (auto qualifier = qualifiers_.begin(); qualifier != qualifiers_.end(); ++qualifier) {
    if (const std::optional<Type> type = type_named(*qualifier)) {
      qualifiers_.erase(qualifier);
      return type;
    }
  }
  return std::nullopt;
}

Type Decoder::need_type() {
  if (const std::optional<Type> type = take_type()) return *type;
  if (qualifiers_.empty()) malformed("lacks a type, such as .b32");
  throw Unmodelled{};
}

Space Decoder::take_space(Space otherwise) {
  using enum Space;
  static constexpr std::array kSpaces{Global, Shared, Shared, SharedCluster, Local, Const, Param, Param, Param};
  const std::optional<int> choice = take_one_of(
      {"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func"});
  return choice ? kSpaces[*choice] : otherwise;
}

int Decoder::take_vector() { return 1 << (take_one_of({"v2", "v4", "v8"}).value_or(-1) + 1); }

void Decoder::take_ordering(Order order, Scope scope) {
  op.order = static_cast<Order>(
      take_one_of({"weak", "relaxed", "acquire", "release", "acq_rel", "sc"}).value_or(static_cast<int>(order)));
  const std::optional<int> written = take_one_of({"cta", "cluster", "gpu", "sys"});
  op.scope = op.order == Order::Weak ? Scope::None : written ? static_cast<Scope>(*written + 1) : scope;
  if (op.order != Order::Weak && op.scope == Scope::None) malformed("lacks a scope: .cta, .cluster, .gpu or .sys");
}

void Decoder::take_cache_hints() {
  while (take_starting_with("L1::") || take_starting_with("L2::")) continue;
  take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
}

void Decoder::need_operands(std::size_t least, std::size_t most) const {
  if (operand_count() >= least && operand_count() <= most) return;
  malformed(least == most ? fmt::format("takes {} operands, not {}", least, operand_count())
                          : fmt::format("takes {} to {} operands, not {}", least, most, operand_count()));
}

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) malformed(fmt::format("lacks operand {}", index + 1));
  return instruction_.operands[index];
}

std::uint64_t Decoder::immediate(std::size_t index) const {
  if (operand(index).kind != OperandKind::Integer) malformed(fmt::format("needs a constant as operand {}", index + 1));
  return operand(index).bits;
}

bool Decoder::is_wide(const ptx::Operand& operand) const {
  return operand.kind == OperandKind::Register && function_.register_bits[operand.index] > 64;
}

Slot Decoder::register_slot(const ptx::Operand& operand) {
  if (operand.kind == OperandKind::Sink) return kSink;
  if (operand.kind == OperandKind::Special) throw Unmodelled{};
  if (operand.kind != OperandKind::Register) malformed("must put its result in a register");
  return layout_.slot_of(routine_, operand.index);
}

Slot Decoder::slot_of(const ptx::Operand& operand, Type type) {
  switch (operand.kind) {
    case OperandKind::Register:
      if (operand.bits != 0) throw Unmodelled{};
      return layout_.slot_of(routine_, operand.index);
    case OperandKind::Special: return layout_.special(operand.name);
    case OperandKind::Integer:
    case OperandKind::Float:
    case OperandKind::Double: return layout_.constant(literal_bits(operand, type));
    case OperandKind::Function: return layout_.constant(kCodeWindow + operand.index);
    case OperandKind::Sink: return kZero;
    case OperandKind::ModuleVariable:
    case OperandKind::LocalVariable: {
      const AddressOperand address = layout_.address_of(routine_, operand);
      if (address.base != kZero) throw Unmodelled{};
      return layout_.constant(address.offset);
    }
    default: malformed("needs a register or a constant here");
  }
}

void Decoder::result(std::size_t index) { results(index, 1); }

void Decoder::result_pair(std::size_t index) {
  if (operand(index).kind != OperandKind::Pair) {
    result(index);
    op.out.push_back(kSink);
    return;
  }
  for (const ptx::Operand& part : operand(index).parts) op.out.push_back(register_slot(part));
}

std::size_t Decoder::results(std::size_t index) {
  const std::size_t before = op.out.size();
  for (const ptx::Operand& element : elements_of(operand(index))) {
    op.out.push_back(register_slot(element));
    if (is_wide(element)) op.out.push_back(op.out.back() + 1);
  }
  return op.out.size() - before;
}

void Decoder::results(std::size_t index, std::size_t count) {
  if (results(index) != count) malformed(fmt::format("needs {} register(s) as operand {}", count, index + 1));
}

void Decoder::source(std::size_t index, Type type) {
  if (operand(index).negated && op.in.size() < 8) op.negated |= 1U << op.in.size();
  sources(index, 1, type);
}

void Decoder::source_or(std::size_t index, std::uint64_t otherwise) {
  if (index < operand_count()) return source(index);
  op.in.push_back(layout_.constant(otherwise));
}

std::size_t Decoder::sources(const ptx::Operand& operand, Type type) {
  const std::size_t before = op.in.size();
  if (before == 0) op.in.reserve(4);
  for (const ptx::Operand& element : elements_of(operand)) {
    op.in.push_back(slot_of(element, type));
    if (is_wide(element)) op.in.push_back(op.in.back() + 1);
  }
  return op.in.size() - before;
}

void Decoder::sources(std::size_t index, std::size_t count, Type type) {
  if (sources(operand(index), type) != count)
    malformed(fmt::format("needs {} value(s) as operand {}", count, index + 1));
}

void Decoder::plain_operands(std::size_t count, Type type) {
  need_operands(count + 1, count + 1);
  result(0);
  for (std::size_t index = 1; index <= count; ++index) source(index, type);
}

AddressOperand Decoder::address_of(const ptx::Operand& base) {
  if (base.kind == OperandKind::ModuleVariable || base.kind == OperandKind::LocalVariable) {
    return layout_.address_of(routine_, base);
  }
  if (base.kind == OperandKind::Register) return {layout_.slot_of(routine_, base.index), base.bits};
  return {.base = slot_of(base)};
}

void Decoder::address(std::size_t index, Space space) {
  const ptx::Operand& written = operand(index);
  if (written.kind != OperandKind::Address) malformed(fmt::format("needs an address in [ ] as operand {}", index + 1));
  AddressOperand address = address_of(written.parts[0]);
  address.offset += written.bits;
  if (address.space == Space::Generic) address.space = space;
  op.addresses.push_back(address);
}

const ptx::Label& Decoder::label(const ptx::Operand& operand) const {
  if (operand.kind != OperandKind::Label) malformed("needs a label");
  return function_.labels[operand.index];
}

std::uint32_t Decoder::op_at(const ptx::Label& label) const {
  return layout_.program().routines[routine_].entry + label.instruction;
}

}  // namespace fenceline::interpreter
