// The options that name a compiler, for `compiler` and `run --via`.
#pragma once

#include "cli/command.h"
#include "runner/compilers/compiler.h"
#include "workflows/compiler/compiler_tests.h"
#include "workflows/run/campaign.h"

namespace fenceline::cli {

// All but --arch, which `run` has among its launch options.
void add_compiler_options(po::options_description& options);

// These throw InputError. The levels are empty unless given.
runner::CompilerChoice compiler_choice_of(const Invocation& invocation);
workflows::CompilerSettings compiler_settings_of(const Invocation& invocation);

// As litmus::load_test, and also the tests of the compiler suite.
litmus::Test load_compiler_test(const std::string& argument);

// For `run`: whether it has --via. Throws InputError for options that do not go with it, or only with it.
bool runs_compiled_code(const Invocation& invocation);
Status add_compiled_tests(const Invocation& invocation, workflows::RunOptions options, workflows::Campaign& campaign);

}  // namespace fenceline::cli
