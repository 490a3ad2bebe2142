// The options of `check --confirm`.
#pragma once

#include <optional>

#include "cli/command.h"
#include "workflows/confirm/confirm_file.h"

namespace fenceline::cli {

void add_confirm_options(po::options_description& options);

// Nothing without --confirm. Throws InputError.
std::optional<workflows::ConfirmSettings> confirm_settings_of(const Invocation& invocation);

}  // namespace fenceline::cli
