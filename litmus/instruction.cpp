#include "litmus/instruction.h"

#include <algorithm>

namespace fenceline::litmus {

Value apply(Operator operation, Value old, Value first, Value second) {
  const auto left = static_cast<std::uint32_t>(old);
  const auto right = static_cast<std::uint32_t>(first);
  switch (operation) {
    case Operator::Add: return static_cast<Value>(left + right);
    case Operator::Sub: return static_cast<Value>(left - right);
    case Operator::Mul: return static_cast<Value>(left * right);
    case Operator::Div: return first == 0 ? -1 : static_cast<Value>(std::int64_t{old} / first);
    case Operator::And: return old & first;
    case Operator::Or: return old | first;
    case Operator::Xor: return old ^ first;
    case Operator::Min: return std::min(old, first);
    case Operator::Max: return std::max(old, first);
    case Operator::Inc: return left >= right ? 0 : static_cast<Value>(left + 1);
    case Operator::Dec: return left == 0 || left > right ? first : static_cast<Value>(left - 1);
    case Operator::Exch: return first;
    case Operator::Cas: return old == first ? second : old;
  }
  return old;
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
