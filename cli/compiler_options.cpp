#include "cli/compiler_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "generator/compiler_suite.h"
#include "litmus/library.h"
#include "support/error.h"
#include "support/process.h"
#include "support/text.h"
#include "workflows/compiler/compiled_run.h"

namespace fenceline::cli {
namespace {

using WordList = std::vector<std::string>;

WordList comma_separated(const Invocation& invocation, const char* option) {
  WordList items;
  for (const std::string& list : invocation.has(option) ? invocation.get<WordList>(option) : WordList()) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trim(item));
  }
  return items;
}

}  // namespace

void add_compiler_options(po::options_description& options) {
  auto add = options.add_options();
  add("via", po::value<std::string>()->value_name("COMPILER"),
      "nvcc, nvrtc, clang, hipcc, hiprtc, triton, a path such as clang++-19, or a command with {input}, {output}, "
      "{arch} and "
      "{level}");
  add("flags", po::value<WordList>()->value_name("'FLAGS'"), "more flags for the compiler");
  add("levels,O", po::value<WordList>()->value_name("LIST"),
      "optimization levels, such as 0,2,3 (default: 2 for clang, else 3)");
  add("spelling", po::value<WordList>()->value_name("LIST"), "only these spellings, such as atomic_ref,legacy");
}

runner::CompilerChoice compiler_choice_of(const Invocation& invocation) {
  if (!invocation.has("via"))
    throw InputError("fenceline compiler: it needs --via COMPILER, such as --via nvcc or --via clang++-19");
  runner::CompilerChoice choice{.via = invocation.get<std::string>("via")};
  const WordList targets = comma_separated(invocation, "arch");
  if (targets.size() > 1) throw InputError("--arch takes one target; run the command once for each");
  if (!targets.empty()) choice.arch = lifting::architecture_named(targets[0]).name;
  for (const std::string& flags : invocation.has("flags") ? invocation.get<WordList>("flags") : WordList()) {
    std::ranges::copy(runner::command_words(flags, "--flags"), std::back_inserter(choice.flags));
  }
  return choice;
}

workflows::CompilerSettings compiler_settings_of(const Invocation& invocation) {
  workflows::CompilerSettings settings{.spellings = comma_separated(invocation, "spelling")};
  for (const std::string& word : comma_separated(invocation, "levels")) {
    const std::string level = word.substr(std::min(word.find_first_not_of("-O"), word.size()));
    if (level.size() != 1 || level < "0" || level > "3")
      throw InputError(fmt::format("--levels {}: use 0, 1, 2 or 3, as in -O 0,2", word));
    if (std::ranges::count(settings.levels, level[0] - '0') == 0) settings.levels.push_back(level[0] - '0');
  }
  return settings;
}

litmus::Test load_compiler_test(const std::string& argument) try {
  return litmus::load_test(argument);
} catch (const InputError&) {
  const auto found = std::ranges::find(generator::compiler_suite(), argument, &litmus::Test::name);
  if (std::error_code ignored; found == generator::compiler_suite().end() || std::filesystem::exists(argument, ignored))
    throw;
  return *found;
}

bool runs_compiled_code(const Invocation& invocation) {
  const bool has_via = invocation.has("via");
  for (const char* option : has_via ? std::vector{"twins", "db"} : std::vector{"flags", "levels", "spelling"}) {
    if (invocation.has(option))
      throw InputError(fmt::format("--{} {} --via", option, has_via ? "does not go with" : "needs"));
  }
  return has_via;
}

Status add_compiled_tests(const Invocation& invocation, workflows::RunOptions options, workflows::Campaign& campaign) {
  runner::CompilerChoice choice = compiler_choice_of(invocation);
  workflows::CompilerSettings settings = compiler_settings_of(invocation);
  if (invocation.get<std::string>("backend") == "hip" || choice.arch.starts_with("gfx")) {
    throw InputError("run --via runs PTX; for AMD targets use 'fenceline compiler', or 'run --backend hip' alone");
  }
  std::vector<litmus::Test> tests;
  const Status status = for_each_test(invocation.inputs, [&](const std::string& name) {
    tests.push_back(load_compiler_test(name));
    return Status::Fine;
  });
  if (tests.empty()) return status;
  if (choice.arch.empty()) choice.arch = workflows::device_architecture(options);
  const runner::Compiler compiler(choice);
  if (settings.levels.empty()) settings.levels = {compiler.usual_level()};
  std::string replay = fmt::format(" --via {} --arch {}", shell_quoted(choice.via), choice.arch);
  for (const std::string& flag : choice.flags) replay += " --flags=" + shell_quoted(shell_quoted(flag));
  // A reproducer's files would hold the litmus test, not the compiled code. The record's replay repeats the run.
  options.reproducers.clear();
  campaign = workflows::Campaign(options);
  workflows::add_compiled_runs(campaign, options, compiler, tests, settings, replay);
  return status;
}

}  // namespace fenceline::cli
