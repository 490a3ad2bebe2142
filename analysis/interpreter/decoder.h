// Turns one instruction into an Op. Each family of instructions says what it takes, and this checks that it is there:
// a handler may rely on every operand that its decoding asked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/interpreter/layout.h"
#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

class Decoder {
 public:
  // `qualifiers` is the opcode after its name: ".global.v4.b32".
  Decoder(Layout& layout, int routine, const ptx::Instruction& instruction, std::string_view qualifiers, Op& target);

  // Qualifiers are taken as they are recognized. One that is left over makes the instruction unmodelled.
  bool take(std::string_view qualifier);
  std::optional<int> take_one_of(std::initializer_list<std::string_view> choices);
  int need_one_of(std::initializer_list<std::string_view> choices);
  std::optional<std::string_view> take_starting_with(std::string_view prefix);
  std::optional<Type> take_type();
  Type need_type();
  Space take_space(Space otherwise = Space::Generic);
  int take_vector();
  void take_ordering(Order order, Scope scope);
  void take_cache_hints();
  void drop_qualifiers() { qualifiers_.clear(); }
  bool has_qualifiers_left() const { return !qualifiers_.empty(); }

  std::string_view opcode() const { return instruction_.opcode; }
  std::size_t operand_count() const { return instruction_.operands.size(); }
  void need_operands(std::size_t least, std::size_t most) const;
  const ptx::Operand& operand(std::size_t index) const;
  std::uint64_t immediate(std::size_t index) const;

  // These append to op.out, op.in and op.addresses.
  void result(std::size_t index);
  void result_pair(std::size_t index);  // d|p; an absent p is the sink
  std::size_t results(std::size_t index);
  void results(std::size_t index, std::size_t count);
  void source(std::size_t index, Type type = {});
  void source_or(std::size_t index, std::uint64_t otherwise);
  std::size_t sources(const ptx::Operand& operand, Type type = {});
  void sources(std::size_t index, std::size_t count, Type type);
  void address(std::size_t index, Space space);
  // One result, then `count` sources, and nothing else.
  void plain_operands(std::size_t count, Type type = {});

  Slot slot_of(const ptx::Operand& operand, Type type = {});
  AddressOperand address_of(const ptx::Operand& base);
  const ptx::Label& label(const ptx::Operand& operand) const;
  std::uint32_t op_at(const ptx::Label& label) const;

  [[noreturn]] void malformed(const std::string& why) const;

  Layout& layout() { return layout_; }
  int routine() const { return routine_; }
  const ptx::Function& function() const { return function_; }

  Op& op;

 private:
  Slot register_slot(const ptx::Operand& operand);
  bool is_wide(const ptx::Operand& operand) const;

  Layout& layout_;
  int routine_;
  const ptx::Function& function_;
  const ptx::Instruction& instruction_;
  std::vector<std::string_view> qualifiers_;
};

}  // namespace fenceline::interpreter
