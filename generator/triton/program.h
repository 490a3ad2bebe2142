// Triton programs, for a compiler that places its own barriers. A name spells its program, such as
// Triton+w8+dot.m128.n64.s3.descriptors+looped.row-sum+after.transpose.
#pragma once

#include <string>
#include <string_view>

#include "support/random.h"

namespace fenceline::triton {

inline constexpr std::string_view kProgramNameStart = "Triton+";

struct Program {
  std::string name;
  // A module with the function `generated`, its SIGNATURE and its OPTIONS.
  std::string source;
  std::string launch;  // the options of `check`, but for those that the compiler decides
  int size = 0;        // elements in a thread, times the operations on them
};

// Draws only what the architecture has.
Program draw_program(Random& random, int sm);
// Throws InputError with the words that could come next.
Program program_named(std::string_view name);

}  // namespace fenceline::triton
