#include "generator/cuda/column_writer.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "litmus/mnemonics.h"
#include "litmus/validate.h"
#include "support/text.h"

namespace fenceline::cuda {

using litmus::Op;

std::string identifier(std::string_view prefix, std::string_view name) {
  std::string text(prefix);
  for (const unsigned char letter : name) {
    const bool is_plain = letter < 0x80 && (std::isalnum(letter) != 0 || letter == '_');
    text += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("_{:02X}", letter);
  }
  return text;
}

std::string address_name(const litmus::Test& test, int location) {
  return identifier("at_", test.locations[location].name);
}

std::string commented(std::string_view text) {
  std::string comment;
  for (const std::string_view given : split(trim(text), '\n')) {
    std::string line(given);
    std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += " .";
    comment += line.empty() ? "//\n" : "// " + line + "\n";
  }
  return comment;
}

std::string operation_text(litmus::Operator operation, const std::string& old, const std::string& first,
                           const std::string& second) {
  // In the order of litmus::Operator.
  constexpr std::array<std::string_view, 13> patterns = {
      "int(unsigned({0}) + unsigned({1}))",
      "int(unsigned({0}) - unsigned({1}))",
      "int(unsigned({0}) * unsigned({1}))",
      "quotient({0}, {1})",
      "{0} & ({1})",
      "{0} | ({1})",
      "{0} ^ ({1})",
      "{0} < {1} ? {0} : {1}",
      "{0} > {1} ? {0} : {1}",
      "unsigned({0}) >= unsigned({1}) ? 0 : int(unsigned({0}) + 1)",
      "{0} == 0 || unsigned({0}) > unsigned({1}) ? {1} : int(unsigned({0}) - 1)",
      "{1}",
      "{0} == {1} ? {2} : {0}"};
  return fmt::format(fmt::runtime(patterns[static_cast<std::size_t>(operation)]), old, first, second);
}

std::string ColumnWriter::value_of(const litmus::Operand& operand) {
  return operand.is_register() ? fmt::format("r{}", operand.reg) : std::to_string(operand.constant);
}

void ColumnWriter::declare_registers() {
  std::set<int> registers = litmus::registers_of(thread_);
  for (const litmus::Variable variable : program_.variables) {
    if (variable.thread == number_) registers.insert(variable.index);
  }
  for (const int number : registers) {
    const auto initial = thread_.initial_registers.find(number);
    const bool is_shown = program_.column_of({number_, number}) != litmus::kNone;
    line("{}int r{} = {};", is_shown ? "" : "[[maybe_unused]] ", number,
         initial == thread_.initial_registers.end() ? 0 : initial->second);
  }
  if (may_give_up()) line("int spins = 0;");
  if (counts_rounds()) line("int rounds = 0;");
}

bool ColumnWriter::counts_rounds() const {
  for (int index = 0; index < std::ssize(thread_.code); ++index) {
    const Op op = thread_.code[index].op;
    if ((op == Op::Branch || op == Op::Goto) && harness::repeats_barrier(thread_, index)) return true;
  }
  return false;
}

void ColumnWriter::write_code() {
  for (index_ = 0; index_ < std::ssize(thread_.code); ++index_) {
    const litmus::Instruction& instruction = thread_.code[index_];
    const std::vector<litmus::Operand>& operands = instruction.operands;
    switch (instruction.op) {
      case Op::Label: {
        const auto jumps_here = [&](const litmus::Instruction& other) {
          return other.op != Op::Label && other.label == instruction.label;
        };
        if (std::ranges::any_of(thread_.code, jumps_here)) text_ += identifier("label_", instruction.label) + ":;\n";
        break;
      }
      case Op::Branch:
      case Op::Goto: write_jump(instruction); break;
      case Op::Move: line("r{} = {};", instruction.result, value_of(operands[0])); break;
      case Op::Arithmetic:
        line("r{} = {};", instruction.result,
             operation_text(instruction.operation, value_of(operands[0]), arithmetic_operand(instruction)));
        break;
      default: write_instruction(instruction);
    }
  }
}

void ColumnWriter::write_jump(const litmus::Instruction& jump) {
  std::string condition;
  if (jump.op == Op::Branch) {
    before_branch(jump);
    condition = fmt::format("{} {} {}", value_of(jump.operands[0]), litmus::symbol_of(jump.comparison),
                            value_of(jump.operands[1]));
  }
  if (harness::label_index(thread_, jump.label) < index_) {
    condition += fmt::format("{}keep_spinning({})", condition.empty() ? "" : " && ",
                             harness::repeats_barrier(thread_, index_) ? "rounds" : "spins");
  }
  line("{}goto {};", condition.empty() ? "" : "if (" + condition + ") ", identifier("label_", jump.label));
}

void ColumnWriter::record_registers(std::string_view instance) {
  for (const litmus::Variable variable : program_.variables) {
    if (variable.thread != number_) continue;
    line("memory.results->values[{}][{}] = r{};", program_.column_of(variable), instance, variable.index);
  }
  if (may_give_up()) {
    line("if (spins > kSpinLimit{}) memory.results->gave_up[{}] = 1;", counts_rounds() ? " || rounds > kSpinLimit" : "",
         instance);
  }
}

}  // namespace fenceline::cuda
