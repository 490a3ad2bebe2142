#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cstdio>

#include <malloc.h>
#include <unistd.h>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>
#include "cli/command.h"
#include "cli/help.h"
#include "litmus/wording.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interruption.h"
#include "support/process.h"
#include "support/text.h"
#include "support/version.h"

namespace fenceline::cli {
namespace {

std::string near_options(const std::string& word, const po::options_description& options) {
  std::vector<std::string> names;
  for (const auto& option : options.options()) names.push_back("--" + option->long_name());
  return litmus::near_names(word.substr(0, word.find('=')), names);
}

void require_inputs(const Command& command, const std::vector<std::string>& inputs) {
  const std::size_t named = command.inputs.empty() ? 0 : split(command.inputs, ' ').size();
  if (inputs.size() < named && !command.inputs.starts_with('[')) {
    throw po::error(fmt::format("it needs {}", command.inputs));
  }
  const std::size_t most = contains(command.inputs, "...") ? inputs.size() : named;
  if (inputs.size() > most) throw po::error(fmt::format("'{}' is one argument too many", inputs[most]));
}

// "--" also stands before the names of files that start with a dash, and those are not programs.
std::vector<std::string> take_program(std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (words.end() - dashes < 2) return {};
  std::error_code ignored;
  const std::string extension = extension_of(dashes[1]);
  if (extension == ".ptx" || extension == ".cu" || extension == ".litmus" || dashes[1].starts_with('-') ||
      (std::filesystem::is_directory(dashes[1], ignored) && (contains(dashes[1], "/") || !find_program(dashes[1]))))
    return {};
  std::vector<std::string> program(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return program;
}

Status invoke(const Command& command, std::vector<std::string> words) {
  Invocation invocation;
  if (command.runs_programs) invocation.program = take_program(words);
  const po::options_description shown = options_of(command);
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
      fmt::print("{}", command_help(command));
      return Status::Fine;
    }
    po::notify(invocation.options);
    invocation.json = invocation.has("json");
    if (invocation.program.empty()) require_inputs(command, invocation.inputs);
  } catch (const po::unknown_option& error) {
    throw InputError(fmt::format("fenceline {0}: {1}{2}\n'fenceline {0} --help' lists the options.", command.name,
                                 error.what(), near_options(error.get_option_name(), shown)));
  } catch (const po::error& error) {
    throw InputError(fmt::format("fenceline {0}: {1}; see 'fenceline {0} --help'", command.name, error.what()));
  }
  return command.run(invocation);
}

Status dispatch(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError(overview_help());
  if (words[0] == "help" && words.size() == 2) return dispatch({words[1], "--help"});
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    fmt::print("{}\n", overview_help());
    return Status::Fine;
  }
  if (words[0] == "--man") {
    fmt::print("{}", man_page());
    return Status::Fine;
  }
  if (words[0] == "--version") {
    fmt::print("fenceline {}\n", version());
    return Status::Fine;
  }
  const auto command = std::ranges::find(commands(), words[0], &Command::name);
  if (command == commands().end()) {
    std::vector<std::string> names;
    for (const Command& known : commands()) names.emplace_back(known.name);
    throw InputError(fmt::format("fenceline: there is no command '{}'{}\n'fenceline --help' lists the commands.",
                                 words[0], litmus::near_names(words[0], names)));
  }
  return invoke(*command, {words.begin() + 1, words.end()});
}

// Wherever an exception's text is shown, this one says more than "std::bad_alloc".
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override {
    return "out of memory; give fenceline more (ulimit -v, or the job's --mem), or fewer or smaller inputs at once";
  }
};

// Memory can also run out where nothing may be thrown, as in a destructor.
[[noreturn]] void end_on_stray_exception() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "%s\n", error.what());
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) _exit(static_cast<int>(Status::NoVerdict));
  }
  std::abort();
}

// A check makes run after run, and each would otherwise fault in the pages that the last gave back.
void keep_freed_memory() {
  constexpr int kLargestKeptBlock = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestKeptBlock);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestKeptBlock);
}

void prepare_for_mishaps() {
  std::set_new_handler([] { throw OutOfMemory(); });
  std::set_terminate(end_on_stray_exception);
  // A file-size quota should read as a full disk, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  tidy_up_when_interrupted();
}

}  // namespace
}  // namespace fenceline::cli

int main(int count, char** words) {
  using namespace fenceline::cli;
  keep_freed_memory();
  prepare_for_mishaps();
  const Status status = reporting_errors([&] { return dispatch({words + 1, words + count}); });
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    std::perror("fenceline: cannot write the output");
    return static_cast<int>(worse(status, Status::NoVerdict));
  }
  return static_cast<int>(status);
}
