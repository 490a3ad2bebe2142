// The help texts and the man page, all made from the table of commands.
#pragma once

#include <string>

#include "cli/command.h"

namespace fenceline::cli {

// A command's own options, then --json and --help.
po::options_description options_of(const Command& command);

std::string overview_help();
std::string command_help(const Command& command);
std::string man_page();

}  // namespace fenceline::cli
