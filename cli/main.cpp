#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cstdio>
#include <sstream>

#include "cli/command.h"
#include "support/error.h"
#include "support/text.h"
#include "support/version.h"

namespace fenceline::cli {
namespace {

std::string overview() {
  std::vector<Command> sorted = commands();
  std::ranges::sort(sorted, {}, &Command::name);
  std::string text = "usage: fenceline COMMAND [options]\n\n";
  for (const Command& command : sorted) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\n'fenceline COMMAND --help' lists a command's options.\n"
         "Exit status: 0 nothing wrong, 1 a finding, 2 bad input or usage, 3 no verdict.";
}

void require_inputs(const Command& command, const std::vector<std::string>& inputs) {
  const std::size_t named = command.inputs.empty() ? 0 : split(command.inputs, ' ').size();
  if (inputs.size() < named && !command.inputs.starts_with('[')) {
    throw po::error(fmt::format("it needs {}", command.inputs));
  }
  const std::size_t most = contains(command.inputs, "...") ? inputs.size() : named;
  if (inputs.size() > most) throw po::error(fmt::format("'{}' is one argument too many", inputs[most]));
}

Status invoke(const Command& command, const std::vector<std::string>& words) {
  Invocation invocation;
  po::options_description shown("options", 110);
  command.add_options(shown);
  shown.add_options()("json", po::bool_switch(&invocation.json), "write JSON Lines, and nothing else, to stdout")(
      "help,h", "show this text");
  po::options_description all;
  all.add(shown).add_options()("positional-input", po::value(&invocation.inputs));
  try {
    // Abbreviations are off: one that works today would break when an option is added.
    po::store(po::command_line_parser(words)
                  .options(all)
                  .positional(po::positional_options_description().add("positional-input", -1))
                  .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
                  .run(),
              invocation.options);
    if (invocation.has("help")) {
      std::ostringstream options;
      options << shown;
      fmt::print("usage: fenceline {} {} [options]\n{}\n\n{}", command.name, command.inputs, command.summary,
                 options.str());
      return Status::Fine;
    }
    po::notify(invocation.options);
    require_inputs(command, invocation.inputs);
  } catch (const po::error& error) {
    throw InputError(fmt::format("fenceline {0}: {1}; see 'fenceline {0} --help'", command.name, error.what()));
  }
  return command.run(invocation);
}

Status dispatch(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError(overview());
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    fmt::print("{}\n", overview());
    return Status::Fine;
  }
  if (words[0] == "--version") {
    fmt::print("fenceline {}\n", version());
    return Status::Fine;
  }
  const auto command = std::ranges::find(commands(), words[0], &Command::name);
  if (command == commands().end()) {
    throw InputError(fmt::format("fenceline: there is no command '{}'\n{}", words[0], overview()));
  }
  return invoke(*command, {words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace fenceline::cli

int main(int count, char** words) {
  using namespace fenceline::cli;
  const Status status = reporting_errors([&] { return dispatch({words + 1, words + count}); });
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    std::perror("fenceline: cannot write the output");
    return static_cast<int>(worse(status, Status::NoVerdict));
  }
  return static_cast<int>(status);
}
