#include "runner/tuner.h"

#include <gmock/gmock.h>

#include "litmus/library.h"
#include "runner/litmus/experience.h"
#include "support/error.h"
#include "support/unsupported.h"

namespace fenceline::runner::tuner_test {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::ThrowsMessage;

const litmus::Outcome kPlain{0};
const litmus::Outcome kWeak{1};
const litmus::Outcome kForbidden{2};
const Goal kGoal{[](const litmus::Outcome& outcome) { return outcome == kWeak; },
                 [](const litmus::Outcome& outcome) { return outcome == kForbidden; }};

Knobs two_knobs() { return Knobs({{"delay", {0, 1, 2}}, {"stress", {0, 8}}}); }

// Every launch has 100 instances, of which one shows `rare` under delay=2,stress=8.
Experiment needle(const litmus::Outcome& rare) {
  return {.knobs = two_knobs(),
          .usable = [](const Settings&) { return true; },
          .sample =
              [rare](const Settings& settings, double, std::uint64_t) {
                Measurement sample{.histogram = {{kPlain, 99}}, .launches = 1, .seconds = 1e-3};
                ++sample.histogram[settings == Settings{2, 8} ? rare : kPlain];
                return sample;
              }};
}

TEST(Knobs, PrintWhatTheyParse) {
  EXPECT_EQ(two_knobs().print(two_knobs().parse("stress=8")), "delay=0,stress=8");
  EXPECT_THAT(two_knobs().adapt("delay=2, other=1, stress=3"), ElementsAre(2, 0));
}

TEST(Knobs, NameTheLegalChoices) {
  EXPECT_THAT([] { two_knobs().parse("delay=7"); }, ThrowsMessage<InputError>(HasSubstr("one of 0, 1, 2")));
  EXPECT_THAT([] { two_knobs().parse("speed=1"); }, ThrowsMessage<InputError>(HasSubstr("use delay, stress")));
}

TEST(Tuner, FindsTheSettingAndMeasuresItAfresh) {
  Experiment experiment = needle(kWeak);
  experiment.starting_points = {{1, 0}, {2, 8}};
  const Measurement result = tune_and_measure(experiment, kGoal, {.instances = 1000});
  EXPECT_EQ(result.settings, "delay=2,stress=8");
  EXPECT_EQ(result.settings_measured, 1);
  EXPECT_EQ(result.instances(), 1000);
  EXPECT_EQ(result.count(kGoal.sought), 10);
  EXPECT_GT(result.sought_while_tuning, 0);
}

TEST(Tuner, SearchesOnWhileNothingIsSeen) {
  Experiment experiment = needle(kWeak);
  experiment.tune = false;
  const Measurement result = tune_and_measure(experiment, kGoal, {.instances = 100'000});
  EXPECT_EQ(result.settings_measured, 6);
  EXPECT_EQ(result.settings, "delay=2,stress=8");
}

TEST(Tuner, KeepsAForbiddenOutcomeSeenOnlyWhileTuning) {
  Experiment experiment = needle(kPlain);
  experiment.sample = [calls = 0, plain = experiment.sample](const Settings& settings, double seconds,
                                                             std::uint64_t instances) mutable {
    Measurement sample = plain(settings, seconds, instances);
    if (calls++ == 0) sample.histogram[kForbidden] = 1;
    return sample;
  };
  EXPECT_EQ(tune_and_measure(experiment, kGoal, {.instances = 1000}).count(kGoal.forbidden), 1);
}

TEST(Tuner, LeavesSettingsThatProvokedOnlyOnce) {
  Experiment experiment = needle(kWeak);
  experiment.sample = [calls = 0, plain = experiment.sample](const Settings& settings, double seconds,
                                                             std::uint64_t instances) mutable {
    Measurement sample = plain(settings, seconds, instances);
    if (calls++ == 0) sample.histogram[kWeak] = 50;
    return sample;
  };
  EXPECT_EQ(tune_and_measure(experiment, kGoal, {.instances = 100'000}).settings, "delay=2,stress=8");
}

TEST(Tuner, ReplaysWithoutTuning) {
  const Measurement result = tune_and_measure(needle(kWeak), kGoal, {.instances = 500, .settings = "delay=1"});
  EXPECT_EQ(result.settings, "delay=1,stress=0");
  EXPECT_EQ(result.settings_tuned, 0);
  EXPECT_EQ(result.launches, 5);
}

TEST(Tuner, RefusesWhatDoesNotFit) {
  Experiment experiment = needle(kWeak);
  experiment.usable = [](const Settings&) { return false; };
  EXPECT_THROW(tune_and_measure(experiment, kGoal, {.instances = 1}), Unsupported);
  EXPECT_THROW(tune_and_measure(experiment, kGoal, {.instances = 1, .settings = "delay=1"}), InputError);
}

TEST(Experience, ServesTestsOfTheSameShapeAndKeepsRareFinds) {
  Experience experience;
  const litmus::Test mp = litmus::load_test("MP");
  experience.remember(mp, "rare", 1e-9);
  for (int i = 0; i < 40; ++i) experience.remember(mp, std::to_string(i), 0.1 - i * 1e-3);
  const std::vector<std::string> suggested = experience.suggestions(litmus::load_test("MP+release+acquire"));
  EXPECT_EQ(suggested.front(), "39");
  EXPECT_THAT(suggested, Contains("rare"));
  EXPECT_THAT(suggested, Not(Contains("0")));
  EXPECT_THAT(experience.suggestions(litmus::load_test("SB")), IsEmpty());
}

}  // namespace fenceline::runner::tuner_test
