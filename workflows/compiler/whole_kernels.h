// `compiler --family kernels`: what a compiler makes of a kernel that is right must be clean, and compute right data.
#pragma once

#include <functional>
#include <vector>

#include "generator/kernels/grammar.h"
#include "workflows/compiler/compiler_tests.h"

namespace fenceline::workflows {

// The right kernels that the target can run.
kernels::Scope scope_for(const lifting::Architecture& architecture);

results::CompilerFindings test_compiler(const runner::Compiler& compiler, const std::vector<kernels::Kernel>& tests,
                                        const CompilerSettings& settings,
                                        const std::function<void(std::string_view)>& progress);

}  // namespace fenceline::workflows
