// One thread of a test as a kernel of its own, in which each lane plays another instance.
// Locations are named by their order of use, so that threads of different tests often come out as the same kernel.
#pragma once

#include <string>
#include <vector>

#include "analysis/lifting/signature.h"
#include "generator/spelling/spelling.h"

namespace fenceline::spelling {

struct Kernel {
  lifting::Signature signature;
  std::string source;  // follows the spelling's preamble
  std::string legend;  // "g0 is x, s0 is tile"
};

// `test` is as_spelled. Throws Unsupported.
Kernel write_kernel(const Spelling& spelling, const litmus::Test& test, int thread);

// A kernel for each of the thread's atomics, fences, barriers, copies and waits alone, which tells what a compiler
// fails on.
std::vector<std::string> single_statement_kernels(const Spelling& spelling, const litmus::Test& test, int thread);

inline constexpr std::string_view kEmptyKernel = "extern \"C\" __global__ void nothing(int* out) { out[LANE] = 0; }\n";

}  // namespace fenceline::spelling
