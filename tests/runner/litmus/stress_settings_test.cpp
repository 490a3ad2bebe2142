#include <gmock/gmock.h>

#include <regex>

#include "generator/families/families.h"
#include "litmus/library.h"
#include "runner/litmus/knobs.h"
#include "runner/litmus/litmus_runner.h"
#include "runner/litmus/starting_points.h"
#include "support/error.h"
#include "support/files.h"
#include "tests/helpers/cli.h"
#include "tests/helpers/gpu.h"

namespace fenceline::runner::stress_settings_test {

using ::testing::ElementsAre;

struct Wrc {
  litmus::Test test = litmus::load_test("WRC");
  harness::Layout layout = harness::lay_out(test);
  Knobs knobs = litmus_knobs(test, layout, false);
  std::vector<Settings> points = litmus_starting_points(test, layout, knobs, aims_of(test, {}));
};

Measurement simulate(const std::string& settings) {
  const auto device = open_device({Backend::Sim});
  const Budget budget{.instances = 20000, .settings = settings};
  const auto never = [](const litmus::Outcome&) { return false; };
  return LitmusRunner(*device).measure(PreparedTest(*device, Wrc().test, {}, budget), {never, never}, budget);
}

TEST(StressSettings, SameSmPutsOnePairOfBlocksAWholeTurnApart) {
  const Wrc wrc;
  const auto shifts = [&](const char* settings) { return block_shifts(wrc.knobs, wrc.knobs.parse(settings), 3, 132); };
  EXPECT_THAT(shifts("hop=5"), ElementsAre(0, 5, 10));
  EXPECT_THAT(shifts("hop=5,same_sm=1"), ElementsAre(0, 132, 137));
  EXPECT_THAT(shifts("hop=5,same_sm=2"), ElementsAre(0, 5, 137));
  EXPECT_THAT(shifts("hop=5,same_sm=3"), ElementsAre(0, 5, 132));
  EXPECT_THAT(shifts("hop=265,groups=256"), ElementsAre(0, 9, 18));
}

// The simulator has eight multiprocessors, so a whole turn leads back to the same block.
TEST(StressSettings, TwoBlocksOfATestNeverBecomeOne) {
  EXPECT_THROW(simulate("groups=8,same_sm=1"), InputError);
  EXPECT_THROW(simulate("groups=2"), InputError);
  EXPECT_EQ(simulate("groups=8,same_sm=1,rotate=0").gave_up, 0);
}

TEST(StressSettings, RolesArePlayedInARingFromTheFirst) {
  const auto order = [](const char* settings) {
    const std::string ptx = harness_ptx(Wrc().test, {}, settings);
    const std::regex end_of_role(R"(// end of P(\d))");
    std::string roles;
    for (std::sregex_iterator at(ptx.begin(), ptx.end(), end_of_role), end; at != end; ++at) roles += at->str(1);
    return roles;
  };
  EXPECT_EQ(order(""), "012");
  EXPECT_EQ(order("first=2"), "201");
  EXPECT_EQ(order("first=2,rotate=0"), "012");
}

TEST(StressSettings, EveryInstanceIsPlayedOnUntouchedLocations) {
  for (const char* settings : {"groups=4,first=1", "groups=4,first=1,batch=4", "groups=4,hammer=16,sync=4",
                               "groups=4,lean=1", "groups=4,lean=1,batch=4"}) {
    const Measurement measurement = simulate(settings);
    EXPECT_GE(measurement.instances(), 2000) << settings;
    EXPECT_EQ(measurement.gave_up, 0) << settings;
    EXPECT_THAT(measurement.notes, ::testing::IsEmpty()) << settings;
    // Interleavings cannot give the weak outcome; a role that met another instance's locations could.
    EXPECT_FALSE(measurement.histogram.contains({1, 1, 0})) << settings;
    EXPECT_TRUE(measurement.histogram.contains({1, 1, 1})) << settings;
  }
}

// Flipped the wrong way round, the common outcome 0, 1 would be counted as the weak one.
TEST(StressSettings, LeanLaunchesFlipValuesAndAddUpTheirCounts) {
  const auto device = open_device({Backend::Sim});
  const auto never = [](const litmus::Outcome&) { return false; };
  for (const char* settings : {"groups=2,lean=1", "groups=2,lean=1,x.cold=1"}) {
    const Budget budget{.instances = 5000, .settings = settings};
    const Measurement measurement = LitmusRunner(*device).measure(
        PreparedTest(*device, litmus::load_test("MP"), {}, budget), {never, never}, budget);
    EXPECT_GT(measurement.launches, 8);
    EXPECT_EQ(measurement.instances(), measurement.launches * 2 * 32 * 4);
    EXPECT_THAT(measurement.histogram, ::testing::Contains(::testing::Key(litmus::Outcome{0, 0})));
    EXPECT_THAT(measurement.histogram, ::testing::Contains(::testing::Key(litmus::Outcome{1, 1})));
    EXPECT_FALSE(measurement.histogram.contains({1, 0}));
  }
}

TEST(StressSettings, AnAimedPatternCountsThreadsFromTheAim) {
  const Wrc wrc;
  EXPECT_EQ(settings_from("first=@,P@2.delay=500,@.cold=1,*.mul=3,same_sm=@1", {.thread = 2, .location = 1}, wrc.test,
                          wrc.layout),
            "first=2,P1.delay=500,y.cold=1,x.mul=3,y.mul=3,same_sm=3,");
}

// A starting point that names a value which its knob lacks loses it silently.
TEST(StressSettings, StartingPointsReachEachWayOfReordering) {
  const Wrc wrc;
  for (const char* wanted : {"first=2,same_sm=3,sync=1,stress=2,stress_lines=2,stress_every=2",
                             "first=2,same_sm=3,stress=8,stress_lines=2,rounds=16", "x.cold=1",
                             "rotate=0,groups=32,teams=4,hop=5,sync=1,jitter=256,stress_lines=2,hammer=4000,x.spread=8,"
                             "y.spread=8,P0.delay=500,P1.delay=500,P2.delay=1000,P1.preload=1,P2.preload=3"}) {
    EXPECT_THAT(wrc.points, ::testing::Contains(wrc.knobs.parse(wanted))) << wanted;
  }
}

TEST(StressSettings, AShortRunsStartingPointsUseTheOrderOfRolesThatWasCompiled) {
  const Wrc wrc;
  const harness::Variant only{.rotate = true, .first = 1};
  const std::vector<Settings> points =
      litmus_starting_points(wrc.test, wrc.layout, wrc.knobs, aims_of(wrc.test, {}), {only});
  for (const Settings& point : std::span(points).first(20)) EXPECT_EQ(variant_of(wrc.knobs, point), only);
}

TEST(StressSettings, TheLikeliestLateThreadHasNothingBetweenTwoAccesses) {
  EXPECT_EQ(likeliest_late_thread(generator::test_named("MP+rlx-rlx+rlx-rlx")), 0);
  EXPECT_EQ(likeliest_late_thread(generator::test_named("MP+rlx-rel+rlx-rlx")), 1);
  EXPECT_EQ(likeliest_late_thread(generator::test_named("ISA2+rlx-fence-rlx+acq-rlx+rlx-fence.cta-rlx")), 2);
}

TEST(StressSettings, CongestionGoesToTheBlockThatARoleReachesFirst) {
  const litmus::Test test = generator::test_named("2+2W+rlx-rlx+rlx-rlx+cluster00+shared.x");
  EXPECT_THAT(harness_ptx(test, {}, ""), ::testing::AllOf(::testing::HasSubstr("st.volatile.shared::cluster.u32"),
                                                          ::testing::HasSubstr("st.volatile.shared.u32")));
  const auto device = open_device({Backend::Sim});
  const Budget budget{.instances = 500, .settings = "P0.congest=1,P1.congest=1"};
  const auto never = [](const litmus::Outcome&) { return false; };
  const Measurement measurement =
      LitmusRunner(*device).measure(PreparedTest(*device, test, {}, budget), {never, never}, budget);
  EXPECT_GE(measurement.instances(), 500);
  EXPECT_THAT(measurement.notes, ::testing::IsEmpty());
}

TEST(StressSettings, StressThatWouldOutlastARunIsToldFromTheStartingPoints) {
  const Wrc wrc;
  const auto seconds = [&](const Settings& settings) { return stress_seconds(wrc.knobs, settings, 3); };
  EXPECT_GT(seconds(wrc.knobs.parse("groups=4096,rounds=16,stress=128,stress_lines=1,stress_with=4")), 1);
  EXPECT_EQ(seconds(wrc.knobs.parse("groups=4096,rounds=128")), 0);
  for (const Settings& point : wrc.points) {
    EXPECT_LT(seconds(point), 0.002) << wrc.knobs.print(point);
  }
}

TEST(GpuStressSettings, BlocksOnOneMultiprocessorSeeAStoreEarly) {
  REQUIRE_GPU();
  const TemporaryFolder folder;
  testing::run_fenceline({"generate", "WRC+rlx.cta+acq.cta-rlx.cta+rlx.cta-fence-rlx.cta", "-o", folder.path()});
  const nlohmann::json record =
      testing::json_records(testing::run_fenceline({"run", folder.path(), "--seconds", "0.5", "--json"})).at(0);
  EXPECT_GT(record["matched"], 0);
  EXPECT_EQ(record["forbidden"], 0);
}

}  // namespace fenceline::runner::stress_settings_test
