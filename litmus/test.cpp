#include "litmus/test.h"

#include <algorithm>

#include "litmus/traits.h"

namespace fenceline::litmus {
namespace {

void collect_variables(const Predicate& predicate, std::vector<Variable>& variables) {
  for (const Term& term : {predicate.left, predicate.right}) {
    if (term.variable) variables.push_back(*term.variable);
  }
  for (const Predicate& part : predicate.parts) collect_variables(part, variables);
}

}  // namespace

std::vector<Variable> observed_variables(const Test& test) {
  std::vector<Variable> variables = test.shown;
  collect_variables(test.predicate, variables);
  if (test.filter) collect_variables(*test.filter, variables);
  std::ranges::sort(variables, {}, [](Variable variable) { return std::pair(!variable.is_register(), variable); });
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return variables;
}

std::string name_of(const Test& test, Variable variable) {
  if (!variable.is_register()) {
    return test.locations[variable.index].name + (variable.offset == 0 ? "" : "+" + std::to_string(variable.offset));
  }
  return "P" + std::to_string(variable.thread) + ":r" + std::to_string(variable.index);
}

bool satisfies(const Predicate& predicate, const std::vector<Variable>& variables, const Outcome& outcome) {
  const auto value_of = [&](const Term& term) {
    return term.variable ? outcome[std::ranges::find(variables, *term.variable) - variables.begin()] : term.constant;
  };
  const auto holds = [&](const Predicate& part) { return satisfies(part, variables, outcome); };
  switch (predicate.kind) {
    case Predicate::Kind::Compare:
      return compare(predicate.comparison, value_of(predicate.left), value_of(predicate.right));
    case Predicate::Kind::Not: return !holds(predicate.parts.front());
    case Predicate::Kind::And: return std::ranges::all_of(predicate.parts, holds);
    case Predicate::Kind::Or: return std::ranges::any_of(predicate.parts, holds);
  }
  return false;
}

int physical_location(const Test& test, int location) {
  while (test.locations[location].alias_of != kNone) location = test.locations[location].alias_of;
  return location;
}

bool has_alias(const Test& test) {
  return std::ranges::any_of(test.locations, [](const Location& location) { return location.alias_of != kNone; });
}

bool works_in_a_pair(const Test& test) {
  return std::ranges::any_of(
      test.threads, [](const Thread& thread) { return std::ranges::any_of(thread.code, &Instruction::in_pair); });
}

bool uses_tcgen05(const Test& test) {
  return std::ranges::any_of(test.threads, [](const Thread& thread) {
    return std::ranges::any_of(thread.code, is_tcgen05, &Instruction::op);
  });
}

bool has_host_thread(const Test& test) {
  return std::ranges::any_of(test.threads, [](const Thread& thread) { return thread.placement.host; });
}

}  // namespace fenceline::litmus
