#include "analysis/lifting/amd_assembly.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace fenceline::lifting {
namespace {

// Stands after each function, so that running off the end of one is noticed.
constexpr std::string_view kFunctionEnd = ".Lfunc_end";

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find_first_of(" \t")));
  }
  return words;
}

}  // namespace

bool AmdInstruction::has(std::string_view modifier) const { return std::ranges::count(modifiers, modifier) > 0; }

AmdInstruction read_amd_instruction(std::string_view text) {
  AmdInstruction instruction{.text = text, .opcode = text.substr(0, text.find_first_of(" \t"))};
  const std::string_view rest = text.substr(instruction.opcode.size());
  if (instruction.opcode.ends_with("_e32") || instruction.opcode.ends_with("_e64")) instruction.opcode.remove_suffix(4);
  const bool has_operands =
      instruction.opcode != "s_waitcnt" && (!instruction.opcode.starts_with("buffer_") || contains(rest, ","));
  for (const std::string_view part : split(rest, ',')) {
    const std::vector<std::string_view> words = words_in(part);
    const bool is_operand = has_operands && !words.empty();
    if (is_operand) instruction.operands.push_back(words.front());
    instruction.modifiers.insert(instruction.modifiers.end(), words.begin() + (is_operand ? 1 : 0), words.end());
  }
  return instruction;
}

AmdAssembly read_amd_assembly(std::string_view text) {
  AmdAssembly assembly;
  std::string_view kernel;
  for (const std::string_view whole : split(text.substr(0, text.find(".amdgpu_metadata")), '\n')) {
    if (trim(whole) == kWaveBarrier) assembly.instructions.push_back({kWaveBarrier, kWaveBarrier});
    const std::string_view line = trim(whole.substr(0, std::min(whole.find(';'), whole.find("//"))));
    if (line.starts_with(kFunctionEnd)) {
      assembly.instructions.push_back({kFunctionEnd, kFunctionEnd});
    } else if (line.ends_with(':')) {
      assembly.labels[line.substr(0, line.size() - 1)] = assembly.instructions.size();
    } else if (line.starts_with(".amdhsa_")) {
      const std::vector<std::string_view> words = words_in(line.substr(std::string_view(".amdhsa_").size()));
      if (words.size() < 2) continue;
      if (words[0] == "kernel") kernel = words[1];
      assembly.descriptors[kernel][words[0]] = words[1];
    } else if (!line.empty() && !line.starts_with('.')) {
      assembly.instructions.push_back(read_amd_instruction(line));
    }
  }
  assembly.instructions.push_back({kFunctionEnd, kFunctionEnd});
  return assembly;
}

std::string AmdAssembly::listing(std::string_view function) const {
  const std::size_t start = labels.at(function);
  std::size_t end = start;
  std::map<std::size_t, std::string_view> targets;
  for (; instructions[end].opcode != kFunctionEnd; ++end) {
    if (!contains(instructions[end].opcode, "branch") || instructions[end].operands.empty()) continue;
    if (const auto label = labels.find(instructions[end].operands[0]); label != labels.end())
      targets[label->second] = label->first;
  }
  std::string text;
  for (std::size_t index = start; index < end; ++index) {
    if (targets.contains(index)) text += fmt::format("{}:\n", targets[index]);
    text += fmt::format("  {}\n", instructions[index].text);
  }
  return text;
}

}  // namespace fenceline::lifting
