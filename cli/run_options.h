// What `run`, `sweep` and `replay` share.
#pragma once

#include "cli/command.h"
#include "results/store/standing.h"
#include "workflows/run/test_runner.h"

namespace fenceline::cli {

void add_assembler_option(po::options_description& options);
void add_measuring_options(po::options_description& options, const char* seconds_help);

// These throw InputError.
double positive_option(const Invocation& invocation, const char* name, double most);
runner::Backend backend_named(const std::string& name);
int checked_device_number(int number);
std::optional<runner::cuda::Assembler> assembler_of(const Invocation& invocation, runner::Backend backend);
// For device 0.
workflows::RunOptions run_options_of(const Invocation& invocation);
// The same in two parts, for a command that takes several assemblers.
workflows::RunOptions measuring_options_of(const Invocation& invocation);
workflows::Assemblers assemblers_of(const Invocation& invocation, runner::Backend backend);

Status status_of(results::Gate gate);
// With its twins.
Status status_of_run(const workflows::RunRecord& record);

}  // namespace fenceline::cli
