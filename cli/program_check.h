// `check -- PROGRAM`, and `check` or `fix` of a recording.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "results/check/baseline.h"
#include "workflows/program/check_program.h"

namespace fenceline::cli {

void add_program_options(po::options_description& options);

// Throws InputError if the inputs mix a program or a recording with others, or an option does not fit them.
bool is_about_program(const Invocation& invocation);

Status check_whole_program(const Invocation& invocation, workflows::ProgramSettings settings, const std::string& format,
                           std::vector<results::KnownFinding> known);

}  // namespace fenceline::cli
