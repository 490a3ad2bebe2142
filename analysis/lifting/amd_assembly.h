// AMDGPU assembly as LLVM prints it, cut into instructions.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::lifting {

// Views into the text that was read.
struct AmdInstruction {
  std::string_view text;
  std::string_view opcode;  // less _e32 and _e64
  std::vector<std::string_view> operands;
  std::vector<std::string_view> modifiers;  // "sc1", "offset:4"

  bool has(std::string_view modifier) const;
};

struct AmdAssembly {
  std::vector<AmdInstruction> instructions;
  std::map<std::string_view, std::size_t> labels;
  // Each kernel's `.amdhsa_NAME VALUE` lines, by NAME.
  std::map<std::string_view, std::map<std::string_view, std::string_view>> descriptors;

  // From a label to the end of its function.
  std::string listing(std::string_view function) const;
};

// A wavefront barrier is no instruction, only a comment; it is read as one with this opcode.
inline constexpr std::string_view kWaveBarrier = "; wave barrier";

AmdInstruction read_amd_instruction(std::string_view text);
AmdAssembly read_amd_assembly(std::string_view text);

}  // namespace fenceline::lifting
