// What a harness's machine code does for each of the test's instructions. It is read from the binary, since nvdisasm
// takes half a second to start, and does not print which instruction waits for which load.
#pragma once

#include <cstddef>
#include <map>
#include <string_view>

#include "litmus/instruction.h"

namespace fenceline::hardware {

using litmus::kNone;

// Each number is the position of a machine instruction, or kNone.
struct Ordering {
  int access = kNone;      // or its barrier, or its wait for copies
  int drain = kNone;       // a MEMBAR of GPU or system scope
  int flush = kNone;       // a CCTL.IVALL, which empties the L1 cache
  int awaited_at = kNone;  // the first that waits for the access's result, before any branch
  bool bypasses_l1 = false;

  bool operator==(const Ordering&) const = default;
};

using Orderings = std::map<int, Ordering>;  // by lifting::origin_of

// `code` is a function's, for sm_90. `lines` has the source line that holds from each of some addresses on.
Orderings read_orderings(std::string_view code, const std::map<std::size_t, int>& lines);

}  // namespace fenceline::hardware
