// How instructions are spelled. One table serves the parser, the printer and the mutator.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "litmus/test.h"

namespace fenceline::litmus {

// Without the dot: "acq_rel", "gpu", "async", "add", "eq", "shared".
std::string_view name_of(Order order);
std::string_view name_of(Scope scope);
std::string_view name_of(Proxy proxy);
std::string_view name_of(Operator operation);
std::string_view name_of(Comparison comparison);
std::string_view name_of(Space space);

// "==", "<=".
std::string_view symbol_of(Comparison comparison);

template <typename Enum>
class EnumSet {
 public:
  constexpr EnumSet(std::initializer_list<Enum> members = {}) {
    for (const Enum member : members) bits_ |= 1U << static_cast<unsigned>(member);
  }

  constexpr bool contains(Enum member) const { return (bits_ >> static_cast<unsigned>(member) & 1U) != 0; }
  constexpr bool empty() const { return bits_ == 0; }

  std::vector<Enum> members() const {
    std::vector<Enum> all;
    for (unsigned bit = 0; bits_ >> bit != 0; ++bit) {
      if ((bits_ >> bit & 1U) != 0) all.push_back(static_cast<Enum>(bit));
    }
    return all;
  }

  std::optional<Enum> named(std::string_view name) const {
    for (unsigned bit = 0; bits_ >> bit != 0; ++bit) {
      if ((bits_ >> bit & 1U) != 0 && name_of(static_cast<Enum>(bit)) == name) return static_cast<Enum>(bit);
    }
    return {};
  }

 private:
  unsigned bits_ = 0;
};

enum class Side { Device, Host, Both };

struct Form {
  std::string_view name;
  Op op = Op::Label;
  // A letter an operand: r result, x location, y source, m mbarrier, a register or constant, n constant, L label,
  // s stream, e event, h handle, K a kernel's threads and its stream. What follows '?' may be left out.
  std::string_view operands;
  Side side = Side::Device;

  EnumSet<Order> orders;
  Order order = Order::Weak;  // unless told
  EnumSet<Scope> scopes;
  Scope scope = Scope::None;  // unless told
  bool prints_defaults = false;
  EnumSet<Operator> operations;  // one of them must be named

  Proxy proxy = Proxy::Generic;
  Operator operation = Operator::Add;
  Comparison comparison = Comparison::Eq;
  std::string_view flags;  // qualifiers that set a field, between spaces
  std::string_view hints;  // qualifiers of real PTX that change no ordering
};

// The first form that fits an instruction is the one printed; later ones are other spellings.
std::span<const Form> forms();
const Form& form_of(const Instruction& instruction);

// An instruction with the default order, scope and proxy of `op`, and no operands.
Instruction instruction_of(Op op);
Instruction instruction_of(const Form& form);

// "atom.acq_rel.gpu.add".
std::string mnemonic_of(const Instruction& instruction);

}  // namespace fenceline::litmus
