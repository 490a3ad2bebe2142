// `run --via`: the compiler's own PTX on the tuned runner, with outcomes judged by what the source promises.
#pragma once

#include "workflows/compiler/compiler_tests.h"
#include "workflows/run/campaign.h"

namespace fenceline::workflows {

// The device's own, as `--arch` takes it. Throws Unavailable if there is none.
std::string device_architecture(const RunOptions& options);

// Adds a job for each level of each test: in each spelling that the settings name, or else in the first that the
// compiler has. `replay_options` repeat the choice of compiler on a command line.
void add_compiled_runs(Campaign& campaign, const RunOptions& options, const runner::Compiler& compiler,
                       const std::vector<litmus::Test>& tests, const CompilerSettings& settings,
                       const std::string& replay_options);

}  // namespace fenceline::workflows
