#include "analysis/model/execution.h"

#include "analysis/model/budget.h"
#include "analysis/model/mbarrier_state.h"
#include "litmus/perform.h"

namespace fenceline::model {
namespace {

constexpr int kMostExpressions = 4096;

}  // namespace

bool scopes_include_each_other(const Event& one, const Event& other) {
  return includes(one.scope, one.seat, other.seat) && includes(other.scope, other.seat, one.seat);
}

// Operations are aligned, so of two that share a cell, one contains the other.
bool overlap_completely(const Event& one, const Event& other) {
  return one.in_operation.count == other.in_operation.count;
}

Execution::Execution(const TestFacts& facts)
    : in_thread(facts.threads.size()),
      at_location(facts.test.locations.size()),
      at_cell(facts.cells.size()),
      at_address(facts.cells.size()),
      facts_(&facts) {}

const Instruction& Execution::instruction(int event) const {
  const Site site = events[event].site;
  return facts_->test.threads[site.thread].code[site.index];
}

int Execution::add(Event event) {
  const int id = size();
  if (id == kSetCapacity) throw TooLarge::with_more_than(facts_->test, kSetCapacity, "events an execution");
  events.push_back(event);
  fixed_order.grow();
  morally_strong.grow();
  indivisible.grow();
  classify(id);
  if (event.kind != Kind::Step && event.kind != Kind::ProxyFence) relate_morally_strong(id);
  return id;
}

void Execution::classify(int id) {
  const Event& event = events[id];
  if (event.agent == Agent::Thread) in_thread[event.site.thread].add(id);
  if (event.agent == Agent::AsyncOperation) asynchronous.add(id);
  if (event.kind == Kind::ProxyFence) proxy_fences.add(id);
  if (event.kind == Kind::Fence) fences.add(id);
  if (event.kind == Kind::Fence && event.order == Order::Sc) sc_fences.add(id);
  if (event.kind == Kind::Read || event.kind == Kind::Update) reads.add(id);
  if (event.kind == Kind::Write || event.kind == Kind::Update) writes.add(id);
  if ((reads | writes).has(id)) {
    at_location[event.location].add(id);
    at_cell[event.cell].add(id);
    at_address[event.address].add(id);
    if (event.proxy != Proxy::Generic) non_generic.add(id);
    if (facts_->test.locations[event.location].space == litmus::Space::Tmem) in_tmem.add(id);
  }
  const bool both = event.order == Order::AcqRel || event.order == Order::Sc;
  if ((both || event.order == Order::Release) && (writes | fences).has(id)) releases.add(id);
  if ((both || event.order == Order::Acquire) && (event.returns_value || fences.has(id))) acquires.add(id);
}

// ISA 8.7: in one thread or in each other's scopes, through one proxy and, if both are accesses, to the same bytes.
// Our reading: operations on an mbarrier stay atomic whatever their scopes, which then only limit what they publish.
void Execution::relate_morally_strong(int id) {
  const Event& event = events[id];
  const bool is_fence = event.kind == Kind::Fence;
  const bool on_mbarrier = !is_fence && facts_->test.locations[event.location].is_mbarrier;
  const EventSet same_thread = program_order_before(id);
  for (const int other : (fences | (is_fence ? reads | writes : at_address[event.address])).without(id)) {
    if (events[other].proxy != event.proxy) continue;
    if (!same_thread.has(other) && !scopes_include_each_other(event, events[other]) &&
        (!on_mbarrier || fences.has(other)))
      continue;
    if (is_fence || fences.has(other) || overlap_completely(event, events[other])) {
      morally_strong[id].add(other);
      morally_strong[other].add(id);
    } else if (event.kind != Kind::Update || events[other].kind != Kind::Update) {
      continue;
    }
    indivisible[id].add(other);
    indivisible[other].add(id);
  }
}

void Execution::link(int from, int to, Link kind) {
  if (from == kNone || from == to) return;
  for (const int earlier : instruction_of(from)) {
    edges.push_back({earlier, to, kind});
    if (kind != Link::Issue && kind != Link::ThreadSync) fixed_order.add_transitively(earlier, to);
  }
}

Symbol Execution::add(Expression expression) {
  if (expressions.size() == kMostExpressions) {
    throw TooLarge::with_more_than(facts_->test, kMostExpressions, "computed values an execution");
  }
  expression.from_memory = expression.form == Expression::Form::Read;
  for (const Symbol operand : expression.operands) {
    expression.from_memory = expression.from_memory || (operand != kNone && expressions[operand].from_memory);
  }
  expressions.push_back(expression);
  return static_cast<Symbol>(expressions.size()) - 1;
}

Symbol Execution::constant(Value value) { return add(Expression{.value = value, .known = true}); }

Symbol Execution::apply(const Instruction& instruction, Symbol old, Symbol first, Symbol second) {
  if (instruction.operation == litmus::Operator::Exch) return first;
  return add(Expression{.form = Expression::Form::Apply,
                        .operation = instruction.operation,
                        .operands = {old, first, second},
                        .bytes = static_cast<std::uint8_t>(instruction.bytes),
                        .is_unsigned = instruction.is_unsigned});
}

Symbol Execution::slice(Symbol whole, int offset, int bytes) {
  return add(Expression{.form = Expression::Form::Slice,
                        .operands = {whole, kNone, kNone},
                        .detail = offset,
                        .bytes = static_cast<std::uint8_t>(bytes)});
}

Symbol Execution::splice(Symbol whole, int offset, int bytes, Symbol part, int whole_bytes) {
  return add(Expression{.form = Expression::Form::Splice,
                        .operands = {whole, part, kNone},
                        .detail = offset,
                        .bytes = static_cast<std::uint8_t>(whole_bytes),
                        .spliced_bytes = static_cast<std::uint8_t>(bytes)});
}

Symbol Execution::extend_sign(Symbol value, int bytes) {
  return add(Expression{.form = Expression::Form::ExtendSign,
                        .operands = {value, kNone, kNone},
                        .bytes = static_cast<std::uint8_t>(bytes)});
}

Symbol Execution::select(Symbol condition, Symbol if_nonzero, Symbol if_zero) {
  return add(Expression{.form = Expression::Form::Select, .operands = {condition, if_nonzero, if_zero}});
}

Symbol Execution::update_mbarrier(Symbol old, Symbol arrivals, Symbol transactions, int count) {
  return add(
      Expression{.form = Expression::Form::Mbarrier, .operands = {old, arrivals, transactions}, .detail = count});
}

Symbol Execution::depending(Symbol value, Symbol dependency) {
  if (value == kNone || dependency == kNone) return value == kNone ? dependency : value;
  return add(Expression{.form = Expression::Form::Depending, .operands = {value, dependency, kNone}});
}

Symbol Execution::next_read(Symbol address, int later) {
  return add(Expression{.form = Expression::Form::Read, .operands = {address, kNone, kNone}, .detail = size() + later});
}

Value Execution::initial_value(int cell) const {
  const Cell& part = facts_->cells[cell];
  const litmus::Location& declared = facts_->test.locations[part.location];
  if (declared.is_mbarrier) return MbarrierState::fresh(static_cast<int>(declared.initial)).word();
  return part.offset < 8 ? litmus::bytes_at(declared.initial, part.offset, part.bytes) : 0;
}

Value Execution::value_from(int source, int cell) const {
  return source == kInitial ? initial_value(cell) : value_of(events[source].written);
}

// Axiom No Thin Air (ISA 8.10.4) is enforced here: a value on a cycle of dependencies and reads-from never
// becomes known, and neither does anything behind a branch on it.
Evaluation Execution::evaluate(Symbol symbol) {
  Expression& expression = expressions[symbol];
  if (expression.known) return {expression.value};
  if (expression.evaluating) return {};
  expression.evaluating = true;
  const Evaluation result = compute(expression);
  expression.evaluating = false;
  expression.known = result.value.has_value();
  expression.value = result.value.value_or(0);
  return result;
}

Evaluation Execution::compute(const Expression& expression) {
  std::array<Value, 3> values = {};
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (expression.operands[index] == kNone) continue;
    const Evaluation operand = evaluate(expression.operands[index]);
    if (!operand.value) return operand;
    values[index] = *operand.value;
  }
  switch (expression.form) {
    case Expression::Form::Read: {
      const Event& read = events[expression.detail];
      if (read.source == kUnchosen) return {.needs = expression.detail};
      return read.source == kInitial ? Evaluation{initial_value(read.cell)} : evaluate(events[read.source].written);
    }
    case Expression::Form::Apply:
      return {litmus::apply(expression.operation, values[0], values[1], values[2], expression.bytes,
                            expression.is_unsigned)};
    case Expression::Form::Slice: return {litmus::bytes_at(values[0], expression.detail, expression.bytes)};
    case Expression::Form::Splice:
      return {litmus::truncated(
          litmus::with_bytes_at(values[0], expression.detail, expression.spliced_bytes, values[1]), expression.bytes)};
    case Expression::Form::ExtendSign:
      return {litmus::loaded({.bytes = expression.bytes, .sign_extends = true}, values[0])};
    case Expression::Form::Select: return {values[0] != 0 ? values[1] : values[2]};
    case Expression::Form::Mbarrier:
      return {MbarrierState::from(values[0]).after(values[1], values[2], expression.detail).word()};
    default: return {values[0]};
  }
}

EventSet Execution::dependencies(int event) const {
  std::vector<bool> used(expressions.size());
  const auto use = [&](Symbol symbol) {
    if (symbol != kNone) used[symbol] = true;
  };
  for (const Symbol root : {events[event].read, events[event].written, events[event].control}) use(root);
  EventSet result;
  for (auto symbol = static_cast<Symbol>(expressions.size()) - 1; symbol >= 0; --symbol) {
    if (!used[symbol]) continue;
    if (expressions[symbol].form == Expression::Form::Read) result.add(expressions[symbol].detail);
    for (const Symbol operand : expressions[symbol].operands) use(operand);
  }
  return result.without(event);
}

}  // namespace fenceline::model
