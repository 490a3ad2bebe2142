// One litmus instruction as one PTX instruction.
#pragma once

#include <string>
#include <vector>

#include "litmus/test.h"

namespace fenceline::harness {

// A litmus location is this many bytes to a bulk copy and to an mbarrier's transaction count.
inline constexpr int kBulkCopyBytes = 16;

// The caller's registers or constants for an instruction's operands. Addresses go without brackets:
// 64 bits for global memory, 32 for shared, and "map, {coordinate}" for the global side of a tensor copy.
struct OperandNames {
  std::string result;
  // As the instruction has them, but negated for an atomic sub, in bytes for expect_tx, "id" and "count" for a
  // block barrier, and the mask for bar.warp.sync or a multicast.
  std::vector<std::string> values;
  std::string location;
  std::string source;
  std::string mbarrier;
};

// Whether lower_instruction writes to OperandNames::result. A `red` that acquires has to be an `atom`.
bool needs_result(const litmus::Instruction& instruction);

// The text, with no semicolon. An mbarrier wait is one poll, into the predicate `result`.
// Not for labels, jumps, wgmma or host instructions.
std::string lower_instruction(const litmus::Test& test, int thread, const litmus::Instruction& instruction,
                              const OperandNames& names);

// "eq", "lt" and so on.
const char* comparison_name(litmus::Comparison comparison);

}  // namespace fenceline::harness
