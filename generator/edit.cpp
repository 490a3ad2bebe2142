#include "generator/edit.h"

#include <algorithm>
#include <functional>
#include <set>

#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "litmus/validate.h"

namespace fenceline::generator {
namespace {

using litmus::kNone;
using VariableMap = std::function<std::optional<litmus::Variable>(litmus::Variable)>;

// Returns false if nothing of the predicate remains.
bool remap_predicate(litmus::Predicate& predicate, const VariableMap& map) {
  if (predicate.kind == litmus::Predicate::Kind::Compare) {
    for (litmus::Term* term : {&predicate.left, &predicate.right}) {
      if (!term->variable) continue;
      term->variable = map(*term->variable);
      if (!term->variable) return false;
    }
    return true;
  }
  std::vector<litmus::Predicate> kept;
  for (litmus::Predicate& part : predicate.parts) {
    if (remap_predicate(part, map)) kept.push_back(std::move(part));
  }
  if (kept.empty()) return false;
  if (kept.size() == 1 && predicate.kind != litmus::Predicate::Kind::Not) {
    predicate = std::move(kept.front());
  } else {
    predicate.parts = std::move(kept);
  }
  return true;
}

void remap_variables(litmus::Test& test, const VariableMap& map) {
  if (!remap_predicate(test.predicate, map)) test.predicate = {};
  if (test.filter && !remap_predicate(*test.filter, map)) test.filter.reset();
  std::vector<litmus::Variable> shown;
  for (const litmus::Variable variable : test.shown) {
    if (const auto mapped = map(variable)) shown.push_back(*mapped);
  }
  test.shown = std::move(shown);
}

// Keeps the items that are used, and returns the new index of each old one.
template <typename Item>
std::vector<int> keep_used(std::vector<Item>& items, const std::set<int>& used) {
  std::vector<int> renumbered(items.size(), kNone);
  std::vector<Item> kept;
  for (const int index : used) {
    if (index == kNone) continue;
    renumbered[index] = static_cast<int>(kept.size());
    kept.push_back(std::move(items[index]));
  }
  items = std::move(kept);
  return renumbered;
}

template <typename Item>
void remove_unused_names(litmus::Test& test, std::vector<Item>& names, int litmus::Instruction::* field) {
  std::set<int> used;
  for (const litmus::Thread& thread : test.threads) {
    for (const litmus::Instruction& instruction : thread.code) used.insert(instruction.*field);
  }
  const std::vector<int> renumbered = keep_used(names, used);
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      if (instruction.*field != kNone) instruction.*field = renumbered[instruction.*field];
    }
  }
}

std::vector<int*> location_fields(litmus::Test& test) {
  std::vector<int*> fields;
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      fields.insert(fields.end(), {&instruction.location, &instruction.source, &instruction.mbarrier});
      for (litmus::BlockOperands& target : instruction.in_other_blocks) {
        fields.insert(fields.end(), {&target.location, &target.mbarrier, &target.source});
      }
    }
  }
  std::erase_if(fields, [](const int* field) { return *field == kNone; });
  return fields;
}

void remove_unused_labels(litmus::Thread& thread) {
  std::set<std::string> targets;
  for (const litmus::Instruction& instruction : thread.code) {
    if (instruction.op != litmus::Op::Label) targets.insert(instruction.label);
  }
  std::erase_if(thread.code, [&](const litmus::Instruction& instruction) {
    return instruction.op == litmus::Op::Label && !targets.contains(instruction.label);
  });
}

}  // namespace

std::size_t instruction_count(const litmus::Test& test) {
  std::size_t count = 0;
  for (const litmus::Thread& thread : test.threads) {
    count += thread.code.size() - std::ranges::count(thread.code, litmus::Op::Label, &litmus::Instruction::op);
  }
  return count;
}

void remove_access_qualifiers(litmus::Instruction& instruction) {
  instruction.is_volatile = instruction.mmio = instruction.non_coherent = instruction.cluster_window = false;
  instruction.cache = litmus::Cache::None;
  instruction.eviction = litmus::Eviction::None;
  instruction.prefetch = litmus::Prefetch::None;
  instruction.fenced_space = litmus::FencedSpace::All;
}

void remove_thread(litmus::Test& test, int thread) {
  test.threads.erase(test.threads.begin() + thread);
  for (litmus::Thread& other : test.threads) {
    for (litmus::Instruction& instruction : other.code) {
      std::erase(instruction.launched, thread);
      for (int& launched : instruction.launched) launched -= launched > thread ? 1 : 0;
    }
    std::erase_if(other.code, [](const litmus::Instruction& instruction) {
      return instruction.op == litmus::Op::Launch && instruction.launched.empty();
    });
  }
  remap_variables(test, [&](litmus::Variable variable) -> std::optional<litmus::Variable> {
    if (variable.thread == thread) return {};
    variable.thread -= variable.thread > thread ? 1 : 0;
    return variable;
  });
}

void remove_unused(litmus::Test& test) {
  for (litmus::Thread& thread : test.threads) remove_unused_labels(thread);
  remove_unused_names(test, test.streams, &litmus::Instruction::stream);
  remove_unused_names(test, test.events, &litmus::Instruction::event);
  remove_unused_names(test, test.handles, &litmus::Instruction::handle);

  const std::vector<int*> fields = location_fields(test);
  std::set<int> used;
  for (const int* field : fields) {
    for (int index = *field; index != kNone; index = test.locations[index].alias_of) used.insert(index);
  }
  const std::vector<int> renumbered = keep_used(test.locations, used);
  for (int* field : fields) *field = renumbered[*field];
  for (litmus::Location& location : test.locations) {
    if (location.alias_of != kNone) location.alias_of = renumbered[location.alias_of];
  }
  remap_variables(test, [&](litmus::Variable variable) -> std::optional<litmus::Variable> {
    if (variable.is_register()) {
      return registers_of(test.threads[variable.thread]).contains(variable.index) ? std::optional(variable)
                                                                                  : std::nullopt;
    }
    if (renumbered[variable.index] == kNone) return {};
    return litmus::Variable{kNone, renumbered[variable.index], variable.offset};
  });
}

void observe_everything(litmus::Test& test, std::size_t most) {
  std::set<litmus::Variable> variables;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    for (const litmus::Instruction& instruction : test.threads[thread].code) {
      if (instruction.location == kNone) continue;
      for (const int result : results_of(instruction)) variables.insert({thread, result});
      if (!traits_of(instruction.op).writes) continue;
      for (const int byte : {instruction.offset, instruction.offset + total_bytes(instruction) - 1}) {
        variables.insert({kNone, instruction.location, byte / 8 * 8});
      }
      for (const litmus::BlockOperands& target : instruction.in_other_blocks)
        variables.insert({kNone, target.location});
    }
  }
  test.shown.assign(variables.rbegin(), variables.rend());  // registers first
  test.shown.resize(std::min(most, variables.size()));
  std::ranges::reverse(test.shown);
  test.filter.reset();
  test.quantifier = litmus::Quantifier::Forall;
  test.predicate = {};
}

}  // namespace fenceline::generator
