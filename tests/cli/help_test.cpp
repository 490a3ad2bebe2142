#include <gmock/gmock.h>

#include "support/text.h"
#include "tests/helpers/cli.h"

namespace fenceline::testing::help_test {

using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> lines_starting(const std::string& text, std::string_view start) {
  std::vector<std::string> found;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(start)) found.emplace_back(line.substr(start.size()));
  }
  return found;
}

std::string program() { return shell_quoted((build_folder() / "fenceline").string()); }

TEST(Help, EveryCommandHasExamplesThatUseItsOwnOptions) {
  const std::vector<std::string> rows = lines_starting(run_fenceline({"--help"}).out, "  ");
  const std::string manual = run_fenceline({"--man"}).out;
  EXPECT_GE(rows.size(), 10);
  for (const std::string& row : rows) {
    const std::string command(split(row, ' ').front());
    const std::string help = run_fenceline({command, "--help"}).out;
    const std::string options = help.substr(0, help.find("examples:"));
    const std::vector<std::string> examples = lines_starting(help, "  fenceline ");
    EXPECT_FALSE(examples.empty()) << command;
    EXPECT_THAT(manual, HasSubstr(".SS \\&fenceline " + command));
    for (const std::string& example : examples) {
      for (const std::string_view word : split(example, ' ')) {
        EXPECT_TRUE(!word.starts_with('-') || contains(options, std::string(word) + " ")) << example;
      }
    }
  }
}

TEST(Help, SuggestsForMistypedNames) {
  EXPECT_THAT(run_fenceline({"modle"}).err, HasSubstr("did you mean model?"));
  EXPECT_THAT(run_fenceline({"run", "MP", "--secnds=1"}).err, HasSubstr("did you mean --seconds"));
  EXPECT_THAT(run_fenceline({"model", "IRIV"}).err, HasSubstr("IRIW"));
  EXPECT_EQ(run_fenceline({"modle"}).status, 2);
}

TEST(Help, CompletesCommandsOptionsAndTests) {
  const auto completions = [](const std::string& words) {
    return run_process({"bash", "-c",
                        ". packaging/completion.bash; COMP_WORDS=(" + program() + " " + words +
                            "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _fenceline; echo \"${COMPREPLY[*]}\""})
        .out;
  };
  EXPECT_EQ(completions("mod"), "model\n");
  EXPECT_EQ(completions("run --inst"), "--instances\n");
  EXPECT_EQ(completions("run MP+cp.async+barrier"), "MP+cp.async+barrier-wait\n");
}

TEST(Help, ColoursOnlyATerminalAndRespectsNoColor) {
  const std::string command = program() + " run MP --no-twins --backend sim --instances 1";
  const auto on_terminal = [&](const char* setting) {
    return run_process({"script", "-qec", command, "/dev/null"}, 60, {"TERM=xterm", setting}).out;
  };
  const std::string coloured = "\033[1;33mSIMULATED";
  EXPECT_THAT(on_terminal("NO_COLOR="), HasSubstr(coloured));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), HasSubstr("MP SIMULATED"));
  EXPECT_THAT(run_process({"sh", "-c", command}, 60, {"TERM=xterm"}).out, Not(HasSubstr("\033")));
}

}  // namespace fenceline::testing::help_test
