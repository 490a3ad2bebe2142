#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "cli/examples.h"

namespace fenceline::cli {
namespace {

constexpr std::string_view kPurpose = "find ordering faults in GPU code, compilers and hardware";
constexpr std::string_view kAboutTests = "A TEST is a litmus file, a folder of them, or the name of a built-in test.";
constexpr std::string_view kAboutStatuses = "0 nothing wrong, 1 a finding, 2 bad input or usage, 3 no verdict.";
constexpr unsigned kHelpColumns = 110;

std::vector<Command> commands_by_name() {
  std::vector<Command> sorted = commands();
  std::ranges::sort(sorted, {}, &Command::name);
  return sorted;
}

std::string usage_of(const Command& command) {
  return fmt::format("fenceline {}{}{} [options]", command.name, command.inputs.empty() ? "" : " ", command.inputs);
}

// One line of text that roff prints as it is.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : letter == '\'' ? "\\(aq" : std::string(1, letter);
  }
  return escaped + "\n";
}

std::string man_section(const Command& command) {
  std::string text = ".SS " + roff(usage_of(command)) + roff(std::string(command.summary) + ".");
  po::options_description own;
  command.add_options(own);
  for (const auto& option : own.options()) {
    text += ".TP\n.B " + roff(option->format_name() + " " + option->format_parameter()) + roff(option->description());
  }
  text += ".PP\n.EX\n";
  for (const Example& example : examples_of(command.name)) {
    text += roff(fmt::format("# {}", example.purpose)) + roff(fmt::format("fenceline {}", example.words));
  }
  return text + ".EE\n";
}

}  // namespace

po::options_description options_of(const Command& command) {
  po::options_description options("options", kHelpColumns);
  command.add_options(options);
  options.add_options()("json", "write JSON Lines, and nothing else, to stdout")("help,h", "show this text");
  return options;
}

std::string overview_help() {
  std::string text = fmt::format("fenceline: {}\nusage: fenceline COMMAND [options]\n\n", kPurpose);
  for (const Command& command : commands_by_name()) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text + fmt::format("\n{}\n'fenceline COMMAND --help' gives options and examples.\nExit status: {}",
                            kAboutTests, kAboutStatuses);
}

std::string command_help(const Command& command) {
  std::ostringstream text;
  text << "usage: " << usage_of(command) << "\n" << command.summary << "\n\n" << options_of(command) << "\nexamples:\n";
  for (const Example& example : examples_of(command.name)) {
    text << "  # " << example.purpose << "\n  fenceline " << example.words << "\n";
  }
  return text.str();
}

std::string man_page() {
  std::string text = fmt::format(
      ".TH FENCELINE 1\n.SH NAME\nfenceline \\- {}\n.SH SYNOPSIS\n.B fenceline\nCOMMAND [options]\n.SH DESCRIPTION\n{}",
      kPurpose, roff(kAboutTests));
  text += roff("With --json, a command writes JSON Lines, and nothing else, to standard output.");
  text += roff("The manual is installed in share/doc/fenceline.") + ".SH COMMANDS\n";
  for (const Command& command : commands_by_name()) text += man_section(command);
  return text + ".SH EXIT STATUS\n" + roff(kAboutStatuses) + roff("With several inputs, 2 comes before 1 before 3.") +
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n"
         ".TP\n.B CUDA_HOME\nWhere to look for nvcc and NVRTC.\n"
         ".TP\n.B FENCELINE_CUDA_DRIVER\nThe library to open in place of libcuda.so.1.\n";
}

}  // namespace fenceline::cli
