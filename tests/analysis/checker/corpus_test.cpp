// The checker and the model share no ordering logic, so each tests the other.
#include <gtest/gtest.h>

#include "analysis/model/model.h"
#include "litmus/library.h"
#include "support/text.h"
#include "tests/analysis/checker/twins.h"
#include "workflows/check/check_test.h"

namespace fenceline::checker {
namespace {

TEST(CheckerCorpus, AgreesWithTheModelOnWhichTestsRace) {
  int racy = 0;
  int race_free = 0;
  for (const litmus::Test& test : litmus::built_in_tests()) {
    if (litmus::has_host_thread(test)) continue;
    const Report report = workflows::check_test(test, {.strict = true});
    if (report.statistics.schedules == 0 && contains(summary_of(report), "two GPUs")) continue;
    const bool model_races = model::judge_until(test, {.race = true}).racy;
    EXPECT_EQ(workflows::reports_race(report), model_races) << test.name << "\n" << summary_of(report);
    EXPECT_NE(report.verdict, Verdict::Inconclusive) << test.name << "\n" << summary_of(report);
    ++(model_races ? racy : race_free);
  }
  EXPECT_GT(racy, 50);
  EXPECT_GT(race_free, 50);
}

}  // namespace
}  // namespace fenceline::checker
