#include "analysis/interpreter/paths.h"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dominator_tree.hpp>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/externals.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

std::string_view opcode_at(const Program& program, std::uint32_t op) {
  const ptx::Instruction* instruction = program.instruction_of(op);
  return instruction == nullptr ? std::string_view("ret") : instruction->opcode;
}

bool leaves_function(const Program& program, std::uint32_t op) {
  return program.ops[op].run == run_return || opcode_at(program, op) == "exit";
}

const ptx::Function* callee_of(const Program& program, const Op& op) {
  if (op.category != Category::Control || op.in.size() != 1 || op.in[0] >= 0) return nullptr;
  const std::uint64_t function = program.constants[~op.in[0]][0] - kCodeWindow;
  return function < program.module->functions.size() ? &program.module->functions[function] : nullptr;
}

}  // namespace

Ops successors_of(const Program& program, std::uint32_t index) {
  const Op& op = program.ops[index];
  if (op.category != Category::Control) return {index + 1};
  const std::string_view opcode = opcode_at(program, index);
  const ptx::Function* callee = callee_of(program, op);
  Ops next;
  if (op.run == run_branch) next = {op.number};
  if (op.run == run_indexed_branch)
    next.assign(program.jump_tables[op.number].begin(), program.jump_tables[op.number].end());
  const bool ends = leaves_function(program, index) || opcode == "trap" || opcode == "brkpt" ||
                    (callee != nullptr && is_failed_assertion(*callee));
  if (op.guard != kNoGuard || (next.empty() && !ends)) next.push_back(index + 1);
  return next;
}

// Only forward branches are followed, so every path reaches the join.
std::optional<Detour> detour_from(const Program& program, std::uint32_t branch) {
  Detour detour;
  std::set<std::uint32_t> ahead{branch};
  do {
    const std::uint32_t index = ahead.extract(ahead.begin()).value();
    const Op& op = program.ops[index];
    const bool is_forward_branch = op.run == run_branch && op.number > index;
    if (!is_forward_branch && (op.category > Category::Move || op.gathering != Gathering::None)) return std::nullopt;
    if (is_forward_branch) ahead.insert(op.number);
    if (!is_forward_branch || op.guard != kNoGuard) ahead.insert(index + 1);
    detour.ops.push_back(index);
  } while (ahead.size() > 1);
  detour.join = *ahead.begin();
  return detour;
}

const std::optional<Selection>& Paths::selection_at(std::uint32_t selp) {
  const auto [known, is_new] = selections_.try_emplace(selp);
  if (is_new) known->second = commuting_selection_at(program_, selp);
  return known->second;
}

Paths::Paths(const Program& program) : program_(program), register_bits_(program.register_count, 64) {
  for (const Routine& routine : program.routines) {
    const std::vector<std::uint8_t>& widths = program.module->functions[routine.function].register_bits;
    Slot slot = routine.end_of_registers;
    for (const std::uint8_t bits : std::views::reverse(widths)) {
      slot -= bits > 64 ? 2 : 1;
      register_bits_[slot] = bits;
    }
  }
}

Ops Paths::reachable(Ops starts, std::vector<bool> may_enter) const {
  Ops found;
  while (!starts.empty()) {
    const std::uint32_t op = starts.back();
    starts.pop_back();
    if (!may_enter[op]) continue;
    may_enter[op] = false;
    found.push_back(op);
    for (const std::uint32_t next : successors_of(program_, op)) starts.push_back(next);
    const ptx::Function* callee = callee_of(program_, program_.ops[op]);
    const int routine =
        callee == nullptr ? ptx::kNone : program_.routine_of_function[callee - program_.module->functions.data()];
    if (routine != ptx::kNone) starts.push_back(program_.routines[routine].entry);
  }
  return found;
}

// A join is a dominator in the graph with its edges turned round.
void Paths::find_joins() {
  using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS>;
  const std::size_t end = program_.ops.size();
  Graph backwards(end + 1);
  for (std::uint32_t op = 0; op < end; ++op) {
    for (const std::uint32_t next : successors_of(program_, op)) add_edge(next, op, backwards);
    if (leaves_function(program_, op)) add_edge(end, op, backwards);
  }
  joins_.assign(end + 1, Graph::null_vertex());
  std::vector<std::size_t> numbers = joins_;
  std::vector<std::size_t> parents = joins_;
  std::vector<std::size_t> order = joins_;
  const auto index = get(boost::vertex_index, backwards);
  const auto map_of = [&](std::vector<std::size_t>& values) {
    return make_iterator_property_map(values.begin(), index);
  };
  boost::lengauer_tarjan_dominator_tree(backwards, end, index, map_of(numbers), map_of(parents), order, map_of(joins_));
}

const Fork& Paths::fork_at(std::uint32_t branch) {
  const auto [entry, is_new] = forks_.try_emplace(branch);
  Fork& fork = entry->second;
  if (!is_new) return fork;
  if (joins_.empty()) find_joins();
  std::vector<bool> is_outside(program_.ops.size(), true);
  if (joins_[branch] < program_.ops.size()) {
    fork.join = joins_[branch];
    is_outside[fork.join] = false;
  }
  const Ops inside = reachable(successors_of(program_, branch), is_outside);
  std::vector<bool> is_written(program_.register_count);
  is_outside.assign(is_outside.size(), true);
  for (const std::uint32_t op : inside) {
    is_outside[op] = false;
    fork.is_visible = fork.is_visible || program_.ops[op].gathering != Gathering::None || bears_on_races(op);
    for (const Slot slot : program_.ops[op].out) is_written[slot] = true;
  }
  const auto note_read = [&](Slot slot) {
    if (slot <= kSink || !is_written[slot]) return;
    is_written[slot] = false;
    fork.results.push_back(slot);
  };
  for (std::uint32_t index = 0; index < program_.ops.size() && fork.join != Fork::kNoJoin; ++index) {
    if (!is_outside[index]) continue;
    const Op& op = program_.ops[index];
    note_read(op.guard);
    std::ranges::for_each(op.in, note_read);
    std::ranges::for_each(op.addresses, note_read, &AddressOperand::base);
  }
  return fork;
}

bool Paths::is_in_loop(std::uint32_t op) {
  const auto [entry, is_new] = in_loop_.try_emplace(op);
  if (is_new) {
    const Ops after = reachable(successors_of(program_, op), std::vector<bool>(program_.ops.size(), true));
    entry->second = std::ranges::count(after, op) != 0;
  }
  return entry->second;
}

const ptx::AddressFlow& Paths::addresses_in(int function) {
  return addresses_.try_emplace(function, *program_.module, program_.module->functions[function]).first->second;
}

const ptx::Variable* Paths::variable_behind(std::uint32_t op) {
  const auto [entry, is_new] = variables_.try_emplace(op);
  if (is_new) entry->second = addresses_in(program_.ops[op].function).variable_behind(*program_.instruction_of(op));
  return entry->second;
}

std::optional<std::uint64_t> Paths::constant_stored_by(std::uint32_t op) {
  if (!opcode_at(program_, op).starts_with("st.") || program_.ops[op].addresses.size() != 1) return std::nullopt;
  return addresses_in(program_.ops[op].function).constant_in(program_.instruction_of(op)->operands[1]);
}

bool Paths::bears_on_races(std::uint32_t index) {
  const Op& op = program_.ops[index];
  if (op.category < Category::Access) return op.run == run_unmodelled;
  if (op.addresses.size() != 1) return true;
  const auto is_private = [](Space space) {
    return space == Space::Param || space == Space::Local || space == Space::Const;
  };
  if (is_private(op.addresses[0].space)) return false;
  const bool is_read_only = contains(opcode_at(program_, index), ".nc");
  if (op.addresses[0].space != Space::Generic && !is_read_only) return true;
  // The math library keeps tables in global memory.
  const ptx::Variable* variable = variable_behind(index);
  if (variable == nullptr) return true;
  const bool is_table = is_read_only && !variable->initial.empty();
  return !is_private(variable->space) && !is_table;
}

}  // namespace fenceline::interpreter
