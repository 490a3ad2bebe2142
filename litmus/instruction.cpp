#include "litmus/instruction.h"

#include <limits>

namespace fenceline::litmus {

std::vector<BlockOperands> operands_by_block(const Instruction& instruction) {
  std::vector<BlockOperands> all{{instruction.location, instruction.mbarrier, instruction.source}};
  all.insert(all.end(), instruction.in_other_blocks.begin(), instruction.in_other_blocks.end());
  return all;
}

void set_order(Instruction& instruction, Order order, Scope scope) {
  instruction.order = order;
  instruction.scope = scope;
  if (order != Order::Relaxed || scope != Scope::Sys) instruction.is_volatile = instruction.mmio = false;
  if (order == Order::Weak) return;
  instruction.non_coherent = false;
  instruction.cache = Cache::None;
}

Value truncated(Value value, int bytes) {
  switch (bytes) {
    case 1: return static_cast<std::uint8_t>(value);
    case 2: return static_cast<std::uint16_t>(value);
    case 4: return static_cast<std::int32_t>(value);
    default: return value;
  }
}

Value loaded(const Instruction& load, Value bits) {
  const Value value = truncated(bits, load.bytes);
  if (!load.sign_extends) return value;
  const Value sign = Value{1} << (8 * load.bytes - 1);
  return (value ^ sign) - sign;
}

Value apply(Operator operation, Value old, Value first, Value second, int bytes, bool is_unsigned) {
  old = truncated(old, bytes);
  first = truncated(first, bytes);
  const std::uint64_t mask = bytes >= 8 ? ~std::uint64_t{0} : (std::uint64_t{1} << (8 * bytes)) - 1;
  const std::uint64_t left = static_cast<std::uint64_t>(old) & mask;
  const std::uint64_t right = static_cast<std::uint64_t>(first) & mask;
  const auto wrapped = [&](std::uint64_t bits) { return truncated(static_cast<Value>(bits), bytes); };
  const bool less = is_unsigned ? left < right : old < first;
  switch (operation) {
    case Operator::Add: return wrapped(left + right);
    case Operator::Sub: return wrapped(left - right);
    case Operator::Mul: return wrapped(left * right);
    case Operator::Div:
      if (right == 0) return -1;
      if (is_unsigned) return wrapped(left / right);
      return first == -1 ? wrapped(0 - left) : old / first;
    case Operator::And: return old & first;
    case Operator::Or: return old | first;
    case Operator::Xor: return old ^ first;
    case Operator::Min: return less ? old : first;
    case Operator::Max: return less ? first : old;
    case Operator::Inc: return left >= right ? 0 : wrapped(left + 1);
    case Operator::Dec: return left == 0 || left > right ? first : wrapped(left - 1);
    case Operator::Exch: return first;
    case Operator::Cas: return old == first ? truncated(second, bytes) : old;
  }
  return old;
}

Value apply(const Instruction& instruction, Value old, Value first, Value second) {
  return apply(instruction.operation, old, first, second, instruction.bytes, instruction.is_unsigned);
}

bool compare(const Instruction& branch, Value left, Value right) {
  // Sign extension keeps the unsigned order of 32-bit words, and flipping the top bit makes that the signed one.
  const Value flip = branch.is_unsigned ? std::numeric_limits<Value>::min() : 0;
  return compare(branch.comparison, left ^ flip, right ^ flip);
}

bool compare(Comparison comparison, Value left, Value right) {
  switch (comparison) {
    case Comparison::Eq: return left == right;
    case Comparison::Ne: return left != right;
    case Comparison::Lt: return left < right;
    case Comparison::Le: return left <= right;
    case Comparison::Gt: return left > right;
    case Comparison::Ge: return left >= right;
  }
  return false;
}

}  // namespace fenceline::litmus
