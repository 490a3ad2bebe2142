#include "generator/kernels/code.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace fenceline::kernels {
namespace {

int result_of(Operator operation, int left, int right) {
  switch (operation) {
    case Operator::Add: return left + right;
    case Operator::Subtract: return left - right;
    case Operator::Multiply: return left * right;
    case Operator::Divide: return left / right;
    case Operator::Remainder: return left % right;
    case Operator::Xor: return left ^ right;
    case Operator::Min: return std::min(left, right);
    case Operator::Max: return std::max(left, right);
    case Operator::Less: return static_cast<int>(left < right);
    case Operator::AtLeast: return static_cast<int>(left >= right);
    case Operator::Equal: return static_cast<int>(left == right);
    case Operator::Unequal: break;
  }
  return static_cast<int>(left != right);
}

std::optional<Value> simplified(Operator operation, const Value& left, const Value& right) {
  switch (operation) {
    case Operator::Add:
      if (left.is(0)) return right;
      [[fallthrough]];
    case Operator::Subtract: return right.is(0) ? std::optional(left) : std::nullopt;
    case Operator::Multiply:
      if (left.is(0) || right.is(0)) return Value(0);
      [[fallthrough]];
    case Operator::Divide: return right.is(1) ? std::optional(left) : std::nullopt;
    case Operator::Remainder: return right.is(1) ? std::optional(Value(0)) : std::nullopt;
    default: return std::nullopt;
  }
}

void add_primitives(const Value& value, std::vector<const Primitive*>& found) {
  if (value->primitive != nullptr && std::ranges::count(found, value->primitive) == 0)
    found.push_back(value->primitive);
  for (const Value& operand : value->operands) add_primitives(operand, found);
}

void add_primitives(const Statements& statements, std::vector<const Primitive*>& found) {
  for (const Statement& statement : statements) {
    for (const Value& value : statement.values) add_primitives(value, found);
    add_primitives(statement.body, found);
  }
}

}  // namespace

Value variable(std::string name) { return Value({.kind = Value::Kind::Variable, .name = std::move(name)}); }

Value element(std::string array, Value index) {
  return Value({.kind = Value::Kind::Element, .name = std::move(array), .operands = {std::move(index)}});
}

Value call(std::string_view primitive, std::vector<Value> operands) {
  return Value({.kind = Value::Kind::Call, .primitive = &primitive_named(primitive), .operands = std::move(operands)});
}

Value operate(Operator operation, const Value& left, const Value& right) {
  if (left->kind == Value::Kind::Constant && right->kind == Value::Kind::Constant)
    return result_of(operation, left->number, right->number);
  if (std::optional<Value> simple = simplified(operation, left, right)) return *simple;
  return Value({.kind = Value::Kind::Operation, .operation = operation, .operands = {left, right}});
}

Statement let(std::string name, Value value) { return {Statement::Kind::Let, std::move(name), {std::move(value)}}; }

Statement store(Value target, Value value) {
  return {Statement::Kind::Store, "", {std::move(target), std::move(value)}};
}

Statement expect(Value found, Value expected) {
  return {Statement::Kind::Expect, "", {std::move(found), std::move(expected)}};
}

Statement perform(std::string_view primitive, std::vector<Value> operands) {
  return {Statement::Kind::Do, "", {call(primitive, std::move(operands))}};
}

Statement when(Value condition, Statements body) {
  return {Statement::Kind::If, "", {std::move(condition)}, std::move(body)};
}

Statement spin_while(Value condition) { return {Statement::Kind::While, "", {std::move(condition)}}; }

Statement loop(std::string name, Value from, Value to, Statements body, int step) {
  return {Statement::Kind::For, std::move(name), {std::move(from), std::move(to), step}, std::move(body)};
}

Statement part(std::string remark, Statements body) {
  return {Statement::Kind::Part, std::move(remark), {}, std::move(body)};
}

void append(Statements& statements, const Statements& more) {
  statements.insert(statements.end(), more.begin(), more.end());
}

std::vector<const Primitive*> primitives_in(const Code& code) {
  std::vector<const Primitive*> found;
  add_primitives(code.body, found);
  return found;
}

std::string architecture_of(const Code& code) {
  int sm = 80;
  for (const Primitive* primitive : primitives_in(code)) sm = std::max(sm, primitive->sm);
  return sm == kOnlyHopper ? "sm_90a" : fmt::format("sm_{}", sm);
}

std::size_t statement_count(const Statements& statements) {
  std::size_t count = statements.size();
  for (const Statement& statement : statements) count += statement_count(statement.body);
  return count;
}

}  // namespace fenceline::kernels
