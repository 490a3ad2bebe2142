// Options kept in a file: `name = value` lines, named as on the command line but with no dashes.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "cli/command.h"

namespace fenceline::cli {

// Adds what the file says and the command line does not. `test` lines give inputs. The values of `test` and of the
// options in `paths` are relative to the file's folder. So is `ptxas`, unless it is a bare name that is not there.
// Throws InputError, with the line.
Invocation with_config_file(Invocation invocation, const std::filesystem::path& file,
                            const po::options_description& options, const std::set<std::string>& paths);

// The options that were given, as "--name=value" words, save those in `left_out`.
std::vector<std::string> option_words(const Invocation& invocation, const std::set<std::string>& left_out);

// The command that was given, as a shell would take it.
std::string command_text(const std::string& command, const Invocation& invocation);

}  // namespace fenceline::cli
