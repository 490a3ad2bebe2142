// How a sweep shares out its time, on a made-up clock.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <vector>

#include "workflows/sweep/lane.h"
#include "workflows/sweep/pacer.h"

namespace fenceline::workflows {
namespace {

// Every test costs `overhead` besides its tries, and one in `hard_every` wants a second try.
double paced_end(std::size_t tests, double deadline, std::size_t hard_every, double overhead) {
  Pacer pacer(std::vector(tests, 1.0), deadline);
  double now = 0;
  for (std::size_t test = 0; test < tests; ++test) {
    const double unit = pacer.unit_for(test, now);
    now += unit + overhead;
    if (test % hard_every == 0 && pacer.can_spare(test, 4 * unit, now)) now += 4 * unit;
  }
  return now;
}

TEST(SweepPacer, FillsTheBudgetWhateverTheTestsCost) {
  for (const std::size_t tests : {1, 20, 5000}) {
    for (const std::size_t hard_every : {1, 3, 1000}) {
      const double end = paced_end(tests, 200, hard_every, 0.003);
      EXPECT_LE(end, 200) << tests << " " << hard_every;
      EXPECT_GE(end, tests > 1000 ? 190 : 120) << tests << " " << hard_every;
    }
  }
}

TEST(SweepPacer, GivesUpRetriesBeforeItGivesUpTests) { EXPECT_LE(paced_end(5000, 50, 1, 0.003), 50); }

struct ScriptedTries {
  const char* verdict = "allowed";
  int exposing_try = 0;
  int forbidden = 0;
  double spare = 100;
  std::vector<double> seconds;
  std::vector<std::uint64_t> seeds;

  RunRecord run() {
    const auto attempt = [&](const runner::Budget& budget) {
      seconds.push_back(budget.seconds);
      seeds.push_back(budget.seed);
      RunRecord record = blank_record("MP", runner::Backend::Cuda);
      record.update({{"sought_verdict", verdict},
                     {"sought", std::ssize(seconds) == exposing_try ? 1 : 0},
                     {"forbidden", forbidden},
                     {"seconds", budget.seconds}});
      return record;
    };
    return with_retries({.seconds = 1}, 2, [&](double wanted) { return wanted <= spare; }, attempt);
  }
};

TEST(SweepRetries, GoToAnAllowedOutcomeThatIsUnseen) {
  ScriptedTries tries;
  const RunRecord record = tries.run();
  EXPECT_THAT(tries.seconds, ::testing::ElementsAre(1, 4, 16));
  EXPECT_THAT(tries.seeds, ::testing::ElementsAre(1, 2, 3));
  EXPECT_EQ(record["tuning_seconds"], 5);
}

TEST(SweepRetries, StopAtASightingAFindingOrTheDeadline) {
  EXPECT_EQ(ScriptedTries{.exposing_try = 2}.run()["seconds"], 4);
  EXPECT_EQ(ScriptedTries{.forbidden = 1}.run()["seconds"], 1);
  EXPECT_EQ(ScriptedTries{.verdict = "forbidden"}.run()["seconds"], 1);
  EXPECT_EQ(ScriptedTries{.spare = 5}.run()["seconds"], 4);
}

TEST(SweepLessons, RepeatSettingsOnlyWhileTheyKeepWorking) {
  Lesson lesson{.runs = 2, .last_run = 5, .last_exposure = 5, .settings = "hop=3", .is_common = true};
  EXPECT_EQ(first_budget({}, lesson, 1).settings, "hop=3");
  EXPECT_EQ(first_budget({}, lesson, 1).seconds, 0.5);
  EXPECT_EQ(first_budget({.settings = "hop=9"}, lesson, 1).settings, "hop=9");
  lesson.last_run = 6;
  const runner::Budget search = first_budget({}, lesson, 1);
  EXPECT_EQ(search.settings, "");
  EXPECT_EQ(search.start, "hop=3");
  EXPECT_NE(search.seed, runner::Budget().seed);
}

// The time is up once it has been asked about this often.
void draw_plan(SweepPlan& plan, const std::vector<FamilyRequest>& families, int questions) {
  for (const FamilyRequest& family : families) plan.add_family(family);
  std::atomic<int> asked = 0;
  plan.draw({[&] { return ++asked > questions; }, [](const auto& work) { work(); }, [](const auto&, std::size_t) {}});
}

std::set<std::uint64_t> digests_in(const SweepPlan& plan, const Shard& shard) {
  std::set<std::uint64_t> digests;
  for (const PlannedTest* test : plan.tests_of(shard)) digests.insert(test->digest);
  return digests;
}

TEST(SweepPlan, OneThatIsCutShortIsTheSameSweepWithTheSameShards) {
  const FamilyRequest cycles{.family = "cycles", .count = 12, .shape = "MP"};
  const FamilyRequest others{.family = "cycles", .count = 12, .shape = "SB"};
  for (const bool twins : {false, true}) {
    SweepPlan whole(twins, {});
    SweepPlan cut(twins, {});
    draw_plan(whole, {cycles, others}, 1'000'000);
    draw_plan(cut, {others, cycles}, 5);
    EXPECT_EQ(cut.digest({}, {}, false), whole.digest({}, {}, false));
    EXPECT_THAT(whole.undrawn_of({}), ::testing::IsEmpty());
    EXPECT_EQ(cut.undrawn_of({}).size(), 2);
    std::set<std::uint64_t> all;
    for (int number = 1; number <= 3; ++number) {
      EXPECT_THAT(digests_in(cut, {number, 3}), ::testing::IsSubsetOf(digests_in(whole, {number, 3})));
      EXPECT_LE(whole.tests_of({number, 3}).size(), (whole.size() + 2) / 3);
      all.merge(digests_in(whole, {number, 3}));
    }
    EXPECT_EQ(all.size(), whole.size());
  }
}

TEST(SweepLane, GivesEachFamilyTimeFromTheStartWhenThereIsADeadline) {
  SweepPlan plan(false, {});
  draw_plan(plan, {{.family = "cycles", .count = 100}, {.family = "pipelines", .count = 6}}, 1'000'000);
  const auto early_kernels = [&](const Pace& pace) {
    const Lane lane = lane_for({}, plan.tests_of({}), {}, pace);
    return std::count_if(lane.tests.begin(), lane.tests.begin() + 25,
                         [](const LaneTest& each) { return each.test->is_slow; });
  };
  EXPECT_EQ(early_kernels({.deadline = 1}), 3);
  EXPECT_EQ(early_kernels({}), 0);
}

}  // namespace
}  // namespace fenceline::workflows
