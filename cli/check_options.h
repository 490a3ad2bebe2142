// The options that `check` and `fix` share.
#pragma once

#include "cli/command.h"
#include "workflows/check/check_inputs.h"

namespace fenceline::cli {

void add_check_options(po::options_description& options);

// Throws InputError.
workflows::CheckSettings check_settings_of(const Invocation& invocation);

// Throws InputError unless it is above 0.
double seconds_of(const Invocation& invocation);

void tell_of_unused_entries(const std::string& baseline, std::size_t count);

Status status_of(checker::Verdict verdict);

}  // namespace fenceline::cli
