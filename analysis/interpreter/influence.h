// Which of a kernel's inputs can reach its addresses, branches and signals, read off the code. The others are only
// data, and cannot change its verdict. Where the code leaves it open, an input counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

// For each pointer among the parameters, by its offset in them, the number of its buffer. A tensor map counts as one.
using ParameterPointers = std::map<std::uint32_t, std::size_t>;

struct Influence {
  struct Contents {
    std::vector<bool> buffers;  // by number
    bool variables = false;     // of the module
    bool indirect = false;      // what pointers in memory lead to
  };

  std::vector<bool> parameter_bytes;
  Contents alone;
  Contents with_peers;  // also where it signals, since what was there before steers whoever waits
};

Influence influence_on(const Program& program, const ParameterPointers& pointers);

}  // namespace fenceline::interpreter
