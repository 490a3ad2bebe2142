// The largest part of an architecture, and the limits of each of its multiprocessors (CUDA programming guide, Technical
// Specifications per Compute Capability).
#pragma once

#include <cstdint>
#include <string_view>

#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

struct LargestPart {
  std::string_view arch;
  std::uint32_t multiprocessors;
  std::uint32_t blocks;
  std::uint32_t warps;
  std::uint32_t shared_kib;
  std::uint32_t reserved_bytes = kFirstSharedByte;  // for each block
};

// That of sm_90 for one that is not known.
const LargestPart& largest_part_of(std::string_view arch);

}  // namespace fenceline::interpreter
