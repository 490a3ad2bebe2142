// What `compiler` is to compile: litmus tests, whole kernels or Triton programs.
#pragma once

#include <functional>

#include "cli/compiler_options.h"

namespace fenceline::cli {

struct CompilerTrial {
  Status status = Status::Fine;                    // of reading the tests
  std::function<results::CompilerFindings()> run;  // empty if none could be read
};

// The arguments must outlive it. Throws InputError.
CompilerTrial compiler_trial_of(const Invocation& invocation, const runner::CompilerChoice& choice,
                                const workflows::CompilerSettings& settings);

}  // namespace fenceline::cli
