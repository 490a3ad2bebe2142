// `compiler --via triton`: a program says nothing of barriers, so any hazard in its output is the compiler's.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "generator/triton/program.h"
#include "results/compiler/verdicts.h"
#include "runner/compilers/triton.h"

namespace fenceline::workflows {

// The first program with each cause is shrunk, tried on a GPU if there is one, and saved in a folder of `reports`.
// The caller must not have opened the driver.
results::CompilerFindings test_triton(const runner::Triton& triton, const std::vector<triton::Program>& programs,
                                      const std::filesystem::path& reports, bool in_full,
                                      const std::function<void(std::string_view)>& progress);

}  // namespace fenceline::workflows
