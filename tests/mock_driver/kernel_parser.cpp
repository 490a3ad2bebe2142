#include <algorithm>
#include <set>
#include <stdexcept>

#include "support/text.h"
#include "tests/mock_driver/kernel.h"

namespace fenceline::mock {
namespace {

int slot_of(Kernel& kernel, std::string_view name) {
  return kernel.slots.emplace(trim(name), kernel.slots.size()).first->second;
}

void add_operand(Kernel& kernel, Kernel::Instruction& instruction, std::string_view text) {
  if (!text.starts_with('[')) return instruction.operands.push_back(slot_of(kernel, text));
  const std::vector<std::string_view> parts = split(text.substr(1, text.size() - 2), '+');
  instruction.operands.push_back(slot_of(kernel, parts.front()));
  instruction.operands.push_back(slot_of(kernel, parts.size() > 1 ? parts.back() : "0"));
}

Kernel::Instruction parse_instruction(Kernel& kernel, std::string_view text) {
  static const std::set<std::string_view> kKnown{
      "mov", "add", "sub", "mul", "mad", "div",  "rem",  "and",  "or",   "xor",   "min",           "max",
      "neg", "bra", "ld",  "st",  "red", "atom", "setp", "selp", "exit", "fence", "griddepcontrol"};
  const auto take_word = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text = trim(text.substr(word.size()));
    return word;
  };
  Kernel::Instruction instruction;
  if (text.starts_with('@')) {
    instruction.guard_value = !text.starts_with("@!");
    instruction.guard = slot_of(kernel, take_word().substr(instruction.guard_value ? 1 : 2));
  }
  const std::string_view opcode = take_word();
  const std::vector<std::string_view> parts = split(opcode, '.');
  if (!kKnown.contains(parts.front()) || contains(opcode, ".shared")) {
    throw std::runtime_error("the mock driver does not run " + std::string(opcode));
  }
  instruction.name = parts.front();
  if (parts.size() > 1)
    instruction.mode = instruction.name == "atom" || instruction.name == "red" ? parts[parts.size() - 2] : parts[1];
  instruction.wide = opcode.ends_with("64") || contains(opcode, ".wide");
  instruction.is_signed = opcode.ends_with(".s32");
  instruction.is_parameter = contains(opcode, ".param");
  if (instruction.name == "bra") {
    instruction.label = text;
  } else if (!text.empty()) {
    for (const std::string_view operand : split(text, ',')) add_operand(kernel, instruction, trim(operand));
  }
  return instruction;
}

}  // namespace

std::map<std::string, Kernel> parse_module(const std::string& ptx) {
  std::map<std::string, Kernel> kernels;
  Kernel* kernel = nullptr;
  for (std::string_view line : split(ptx, '\n')) {
    line = trim(line.substr(0, line.find("//")));
    const std::string_view last_word = line.substr(line.rfind(' ') + 1);
    if (contains(line, ".entry ")) kernel = &kernels[std::string(last_word.substr(0, last_word.find('(')))];
    if (kernel == nullptr) continue;
    if (line.starts_with(".param")) {
      kernel->parameters.emplace_back(slot_of(*kernel, last_word.substr(0, last_word.find(','))),
                                      contains(line, "64 ") ? 8 : 4);
    } else if (line.ends_with(':')) {
      kernel->labels[std::string(line.substr(0, line.size() - 1))] = kernel->code.size();
    } else if (line.ends_with(';') && !line.starts_with('.')) {
      kernel->code.push_back(parse_instruction(*kernel, line.substr(0, line.size() - 1)));
    }
  }
  return kernels;
}

}  // namespace fenceline::mock
