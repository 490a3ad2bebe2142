#include "litmus/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/validate.h"

namespace fenceline::litmus {
namespace {

std::string printed_operand(const Operand& operand) {
  return operand.is_register() ? fmt::format("r{}", operand.reg) : print_value(operand.constant);
}

// The parts of a vector or a .b128 stand in braces.
void add_values(std::vector<std::string>& words, const std::vector<Operand>& operands, std::size_t parts) {
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const std::size_t part = index % parts;
    words.push_back(fmt::format("{}{}{}", parts > 1 && part == 0 ? "{" : "", printed_operand(operands[index]),
                                parts > 1 && part + 1 == parts ? "}" : ""));
  }
}

std::vector<std::string> printed_operands(const Test& test, const Instruction& instruction) {
  std::vector<std::string> words;
  const auto add_location = [&](int index) {
    if (index != kNone) words.push_back(test.locations[index].name);
  };
  std::vector<Operand> results;
  for (const int result : results_of(instruction)) results.push_back(Operand::of_register(result));
  bool values_printed = false;
  for (const char letter : form_of(instruction).operands) {
    switch (letter) {
      case 'r': add_values(words, results, part_count(instruction)); break;
      case 'x':
        add_location(instruction.location);
        if (instruction.offset != 0) words.back() += fmt::format("+{}", instruction.offset);
        if (instruction.address_register != kNone) words.back() += fmt::format("[r{}]", instruction.address_register);
        break;
      case 'y': add_location(instruction.source); break;
      case 'm': add_location(instruction.mbarrier); break;
      case 'L': words.push_back(instruction.label); break;
      case 's': words.push_back(test.streams[instruction.stream].name); break;
      case 'e': words.push_back(test.events[instruction.event]); break;
      case 'h': words.push_back(test.handles[instruction.handle]); break;
      case 'K':
        for (const int thread : instruction.launched) words.push_back(fmt::format("P{}", thread));
        words.push_back(instruction.handle != kNone ? test.handles[instruction.handle]
                                                    : test.streams[instruction.stream].name);
        break;
      default:  // the values of every form stand together
        if (letter == '?' || std::exchange(values_printed, true)) break;
        add_values(words, instruction.operands, part_count(instruction));
    }
  }
  for (const BlockOperands& target : instruction.in_other_blocks) {
    add_location(target.location);
    add_location(target.source);
    add_location(target.mbarrier);
  }
  return words;
}

std::string printed_term(const Test& test, const Term& term) {
  return term.variable ? name_of(test, *term.variable) : print_value(term.constant);
}

std::string printed_predicate(const Test& test, const Predicate& predicate) {
  using Kind = Predicate::Kind;
  if (predicate.kind == Kind::Compare) {
    return fmt::format("{} {} {}", printed_term(test, predicate.left), symbol_of(predicate.comparison),
                       printed_term(test, predicate.right));
  }
  if (predicate.kind == Kind::Not) return "~(" + printed_predicate(test, predicate.parts.front()) + ")";
  const bool conjunction = predicate.kind == Kind::And;
  if (predicate.parts.empty()) return conjunction ? "0 == 0" : "0 != 0";
  std::string text;
  for (const Predicate& part : predicate.parts) {
    if (!text.empty()) text += conjunction ? " /\\ " : " \\/ ";
    const bool nested = part.parts.size() > 1;
    text += nested ? "(" + printed_predicate(test, part) + ")" : printed_predicate(test, part);
  }
  return text;
}

std::string printed_location(const Test& test, const Location& location) {
  if (location.alias_of != kNone) {
    return fmt::format("{} @ {} aliases {}", location.name, name_of(location.alias_proxy),
                       test.locations[location.alias_of].name);
  }
  std::string text = location.sync_memops ? "sync_memops " : "";
  if (location.space != Space::Global) text.append(location.is_mbarrier ? "mbarrier" : name_of(location.space)) += ' ';
  if (location.bytes != 4) text += fmt::format("b{} ", 8 * location.bytes);
  text += fmt::format("{}={}", location.name, print_value(location.initial));
  if (is_in_block(location) && location.cta != 0) text += fmt::format(" @cta {}", location.cta);
  return text;
}

std::string printed_declarations(const Test& test) {
  std::string text = "{\n";
  for (const Location& location : test.locations) text += printed_location(test, location) + ";\n";
  for (const Stream& stream : test.streams) {
    if (stream.kind == StreamKind::NonBlocking) text += "stream " + stream.name + ";\n";
    if (stream.kind == StreamKind::Blocking) text += "blocking stream " + stream.name + ";\n";
  }
  for (const std::string& event : test.events) text += "event " + event + ";\n";
  for (const std::string& handle : test.handles) text += "handle " + handle + ";\n";
  const std::vector<Variable> observed = observed_variables(test);
  for (int index = 0; index < static_cast<int>(test.threads.size()); ++index) {
    std::map<int, Value> initial = test.threads[index].initial_registers;
    const std::set<int> used = registers_of(test.threads[index]);
    for (const Variable variable : observed) {  // an edit may have removed a register's last use
      if (variable.thread == index && !used.contains(variable.index)) initial[variable.index] = 0;
    }
    for (const auto& [number, value] : initial) text += fmt::format("P{}:r{}={};\n", index, number, print_value(value));
  }
  return text + "}\n";
}

std::string printed_table(const Test& test) {
  std::size_t height = 0;
  for (const Thread& thread : test.threads) height = std::max(height, thread.code.size());
  std::vector<std::string> rows(height + 1);
  for (std::size_t index = 0; index < test.threads.size(); ++index) {
    const Thread& thread = test.threads[index];
    std::vector<std::string> cells{fmt::format("P{}@{}", index, print(thread.placement))};
    for (const Instruction& instruction : thread.code) cells.push_back(print(test, instruction));
    cells.resize(rows.size());
    const std::size_t width = std::ranges::max_element(cells, {}, &std::string::size)->size();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].append(" ").append(cells[row]).append(width - cells[row].size() + 1, ' ');
      rows[row] += index + 1 == test.threads.size() ? ";\n" : "|";
    }
  }
  std::string text;
  for (const std::string& row : rows) text += row;
  return text;
}

}  // namespace

std::string print_value(Value value) {
  return value == truncated(value, 4) ? std::to_string(value) : fmt::format("{:#x}", static_cast<std::uint64_t>(value));
}

std::string print(const Placement& placement) {
  if (placement.host) return "host";
  return fmt::format("{}cta {},{}gpu {}", placement.warp == kNone ? "" : fmt::format("warp {},", placement.warp),
                     placement.cta, placement.cluster == kNone ? "" : fmt::format("cluster {},", placement.cluster),
                     placement.gpu);
}

std::string print(const Test& test, const Instruction& instruction) {
  if (instruction.op == Op::Label) return instruction.label + ":";
  std::string text = mnemonic_of(instruction);
  // With no type, it would read back with the size of its location.
  const bool untyped = instruction.bytes == 4 && instruction.elements == 1 && !instruction.is_unsigned;
  if (untyped && instruction.location != kNone && test.locations[instruction.location].bytes != 4) {
    text += depends_on_sign(instruction) ? ".s32" : ".b32";
  }
  const char* separator = " ";
  for (const std::string& operand : printed_operands(test, instruction)) {
    text.append(std::exchange(separator, ", ")).append(operand);
  }
  return text;
}

std::string print_condition(const Test& test) {
  const char* const quantifier = test.quantifier == Quantifier::Exists      ? "exists"
                                 : test.quantifier == Quantifier::NotExists ? "~exists"
                                                                            : "forall";
  return fmt::format("{} ({})", quantifier, printed_predicate(test, test.predicate));
}

std::string print(const Test& test) {
  std::string text = "PTX " + (test.name.empty() ? "unnamed" : test.name) + "\n";
  if (!test.description.empty()) {
    std::string description = test.description;
    std::ranges::replace(description, '"', '\'');
    text += '"' + description + "\"\n";
  }
  for (const auto& [key, value] : test.info) text += fmt::format("{}={}\n", key, value);
  text += printed_declarations(test) + printed_table(test);
  if (!test.shown.empty()) {
    text += "locations [";
    for (const Variable variable : test.shown) text += name_of(test, variable) + "; ";
    text.back() = ']';
    text += '\n';
  }
  if (test.filter) text += "filter (" + printed_predicate(test, *test.filter) + ")\n";
  return text + print_condition(test) + "\n";
}

std::string print_outcome(const Test& test, const Outcome& outcome) {
  const std::vector<Variable> variables = observed_variables(test);
  std::string text;
  for (std::size_t index = 0; index < variables.size(); ++index) {
    text += fmt::format("{}{}={}", index == 0 ? "" : " ", name_of(test, variables[index]), print_value(outcome[index]));
  }
  return text;
}

}  // namespace fenceline::litmus
