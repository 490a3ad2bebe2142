#include "workflows/run/inquiry.h"

#include <gtest/gtest.h>

namespace fenceline::testing::inquiry_test {

using workflows::Blame;
using Cause = lifting::Change::Cause;

// Outcome {1} is forbidden, and shows in the repeat with this number, counted from 1.
workflows::Inquiry inquiry_into(const workflows::Suspicion& suspicion, int showing_repeat) {
  const auto is_one = [](const litmus::Outcome& outcome) { return outcome[0] == 1; };
  int repeats = 0;
  return workflows::inquire(suspicion, {is_one, is_one}, {}, [&](const runner::Budget&) {
    runner::Measurement seen;
    seen.histogram[{++repeats == showing_repeat ? 1 : 0}] = 10;
    return seen;
  });
}

workflows::Suspicion with_change(Cause cause) { return {.code = {.changes = {{cause, "a change"}}}}; }

TEST(Inquiry, BlamesTheHardwareOnlyForCodeThatWasReadAndAnOutcomeThatRepeats) {
  EXPECT_EQ(inquiry_into({}, 1).blame, Blame::Hardware);
  EXPECT_EQ(inquiry_into({}, 3).repeat.instances(), 30);
  EXPECT_EQ(inquiry_into(with_change(Cause::Freedom), 1).blame, Blame::Hardware);
  EXPECT_EQ(inquiry_into(with_change(Cause::Assembler), 1).blame, Blame::Assembler);
  EXPECT_EQ(inquiry_into({.code = {.obstacle = "no disassembler"}}, 1).blame, Blame::Unknown);
  EXPECT_EQ(inquiry_into({.code = {.obstacle = "no kernel"}, .has_only_calls = true}, 1).blame, Blame::Driver);
}

TEST(Inquiry, TheHarnessAndAnOutcomeThatNeverRepeatsAreNoFindings) {
  EXPECT_FALSE(inquiry_into(with_change(Cause::Harness), 1).is_finding());
  EXPECT_FALSE(inquiry_into({.is_simulated = true}, 1).is_finding());
  EXPECT_EQ(inquiry_into({}, 0).blame, Blame::Unconfirmed);
  EXPECT_FALSE(inquiry_into({}, 0).is_finding());
}

}  // namespace fenceline::testing::inquiry_test
