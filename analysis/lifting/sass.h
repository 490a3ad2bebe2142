// SASS has no published memory model, so it is only compared with the PTX that it came from: each access, fence, wait
// and barrier must survive, no narrower, and on its side of those that order it. Line information ties the two.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/lifting/lifting.h"

namespace fenceline::lifting {

// The module with each instruction's Origin::id as its source line, for `ptxas -lineinfo`.
std::string with_origins_as_lines(const std::string& ptx);

struct SassInstruction {
  int origin = 0;
  std::string text;
  std::string opcode;
};

// From `nvdisasm -c -g`: the instructions of each function, in address order.
using Disassembly = std::map<std::string, std::vector<SassInstruction>>;
Disassembly read_disassembly(const std::string& text);

// What the SASS lost, or nothing.
std::string sass_fault(const LiftedKernel& kernel, const std::vector<SassInstruction>& sass);

}  // namespace fenceline::lifting
