#include "analysis/host/host_checker.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/model/model.h"
#include "generator/families/families.h"
#include "generator/mutate.h"
#include "generator/weaken.h"
#include "litmus/library.h"
#include "litmus/parser.h"
#include "litmus/printer.h"

namespace fenceline::host {
namespace {

using checker::Kind;
using checker::Verdict;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<litmus::Test> built_in_host_tests() {
  std::vector<litmus::Test> tests;
  std::ranges::copy_if(litmus::built_in_tests(), std::back_inserter(tests), litmus::has_host_thread);
  return tests;
}

// Counts the tests on which both judges reach a verdict.
struct Agreement {
  int racy = 0;
  int race_free = 0;

  void expect_on(const litmus::Test& test) {
    const Exploration found = explore(test, {.states = 2000, .loop_rounds = 8});
    if (!found.is_complete()) return;
    model::Judgement judgement = model::judge(test);
    if (!judgement.is_exhaustive()) return;
    if (judgement.racy) judgement.racy = model::judge_until(test, {.race = true, .failed_swaps_only_read = true}).racy;
    ++(judgement.racy ? racy : race_free);
    EXPECT_EQ(!found.races.empty() || !found.unallocated.empty(), judgement.racy) << litmus::print(test);
    EXPECT_EQ(found.hangs.empty(), judgement.terminates.value_or(found.hangs.empty())) << litmus::print(test);
  }
};

TEST(HostChecker, AgreesWithTheModelOnTheCorpusAndItsWeakenings) {
  Agreement agreement;
  for (const litmus::Test& test : built_in_host_tests()) {
    agreement.expect_on(test);
    if (test.info.contains("Rounds")) continue;  // many long weakenings
    for (const generator::Twin& twin : generator::weaker_twins(test)) agreement.expect_on(twin.test);
  }
  EXPECT_GT(agreement.racy, 50);
  EXPECT_GT(agreement.race_free, 20);
}

TEST(HostChecker, AgreesWithTheModelOnGeneratedAndMutatedTests) {
  Agreement agreement;
  Random random(1);
  for (int count = 0; count < 400; ++count) {
    litmus::Test test = generator::sample(generator::Family::Host, random);
    for (int edits = 0; edits < 4 && litmus::has_host_thread(test); ++edits) {
      agreement.expect_on(test);
      test = generator::mutate(test, random);
    }
  }
  EXPECT_GT(agreement.racy, 100);
  EXPECT_GT(agreement.race_free, 100);
}

TEST(HostChecker, PassesEveryRepairAndNoFault) {
  for (const litmus::Test& test : built_in_host_tests()) {
    EXPECT_EQ(check(test).verdict, model::judge(test).holds ? Verdict::Hazard : Verdict::Clean) << test.name;
  }
}

TEST(HostChecker, NamesTheCauseAndARepairThatItHasTried) {
  const std::vector<std::tuple<const char*, Kind, const char*>> cases{
      {"HostReuse+pinned", Kind::BufferReused, "put 'stream.sync a' before P0's 'st.weak h, 2' (line 11)"},
      {"HostReuse+mapped-kernel", Kind::BufferReused, "write to another buffer"},
      {"D2D+memcpy", Kind::UnfinishedCopy, "put 'stream.sync default' before P0's 'launch P1, a'"},
      {"Handle+shared", Kind::WrongStream, "a handle of its own"},
      {"Streams+unordered", Kind::MissingStreamOrder, "stream.sync a"},
      {"Alloc+early-free", Kind::OutsideAllocation, "put 'stream.sync b' before P0's 'free.async x, a'"},
      {"FlagToHost+gpu", Kind::NarrowScope, "to 'st.release.sys f, 1'"},
      {"FlagToDevice+relaxed", Kind::MissingAcquire, "ld.acquire.sys"},
      {"DependentLaunch+early-read", Kind::MissingGridWait, "put 'griddepcontrol.wait' before"}};
  for (const auto& [name, kind, repair] : cases) {
    const checker::Report report = check(litmus::load_test(name));
    ASSERT_FALSE(report.hazards.empty()) << name;
    EXPECT_EQ(report.hazards.front().kind, kind) << name;
    EXPECT_THAT(report.hazards.front().repair, ::testing::AllOf(HasSubstr(repair), HasSubstr("(rechecked)"))) << name;
  }
}

TEST(HostChecker, FollowsCopiesAndBarriersInsideAKernel) {
  litmus::Test test = litmus::load_test("tests/data/host/block-in-kernel.litmus");
  EXPECT_EQ(check(test).verdict, Verdict::Clean);
  std::swap(test.threads[1].code[1], test.threads[1].code[2]);
  const checker::Report report = check(test);
  ASSERT_THAT(report.hazards, SizeIs(1));
  EXPECT_EQ(report.hazards[0].kind, Kind::MissingWait);
}

TEST(HostChecker, FollowsMbarriersInsideAKernel) {
  const litmus::Test test = litmus::parse(
      "PTX t\n{shared s=0; mbarrier m=1; stream a;}\nP0@host | P1@cta 0 | P2@cta 0;\n"
      "launch P1, P2, a | st.weak s, 1 | mbarrier.wait m, 0;\nstream.sync a | mbarrier.arrive m | ld.weak r0, s;\n"
      "exists (P2:r0 == 0)");
  EXPECT_EQ(check(test).verdict, Verdict::Clean);
  Agreement agreement;
  Random random(2);
  for (int count = 0; count < 600; ++count) {
    litmus::Test mutant = test;
    for (int edits = 0; edits < 4; ++edits) mutant = generator::mutate(mutant, random);
    if (litmus::has_host_thread(mutant)) agreement.expect_on(mutant);
  }
  EXPECT_GT(agreement.racy, 50);
  EXPECT_GT(agreement.race_free, 50);
}

TEST(HostChecker, AHandleBoundToPerThreadUsesTheStreamOfWhoeverLaunches) {
  const litmus::Test test = litmus::parse(
      "PTX t\n{x=0; handle H;}\nP0@host | P1@cta 0 | P2@host | P3@cta 1;\n"
      "launch P1, H | st.weak x, 1 | handle.bind H, per_thread | ld.weak r0, x;\n| | launch P3, H |;\n"
      "exists (P3:r0 == 0)");
  EXPECT_EQ(check(test).verdict, Verdict::Hazard);
  EXPECT_TRUE(model::judge(test).racy);
}

TEST(HostChecker, FindsASignalQueuedBehindItsWaiter) {
  const checker::Report report = check(litmus::load_test("tests/data/host/endless-kernel.litmus"));
  ASSERT_THAT(report.hazards, SizeIs(1));
  EXPECT_EQ(report.hazards[0].kind, Kind::Deadlock);
}

TEST(HostChecker, RoundsOfPollingDoNotMultiplyTheStates) {
  EXPECT_TRUE(explore(litmus::load_test("SignalWait+host+fenced"), {.states = 5000}).is_complete());
}

TEST(HostChecker, FollowsBulkCopiesInsideAKernel) {
  const litmus::Test test = litmus::load_test("tests/data/host/bulk-in-kernel.litmus");
  Agreement agreement;
  agreement.expect_on(test);
  EXPECT_EQ(agreement.racy + agreement.race_free, 1);
}

TEST(HostChecker, FollowsAccessesOfSeveralSizes) {
  const auto verdict_with = [](const std::string& between) {
    return check(litmus::parse("PTX t\n{b64 x=0; stream a;}\nP0@host | P1@cta 0 | P2@cta 0;\n"
                               "launch P1, P2, a | st.relaxed.gpu.b64 x, 0x500000000 | " +
                               between + ";\n | " + between +
                               " | ld.relaxed.gpu.b32 r0, x+4;\n | | LC0:;\n | | bne r0, 5, LC0;\nexists (x == 0)"))
        .verdict;
  };
  EXPECT_EQ(verdict_with("bar.cta.sync 0"), Verdict::Clean);
  EXPECT_EQ(verdict_with("fence.sc.gpu"), Verdict::Hazard);
}

TEST(HostChecker, IsInconclusiveWhereItCannotFollow) {
  const checker::Report by_texture_path =
      check(litmus::parse("PTX t\n{x=0; stream a;}\nP0@host | P1@cta 0;\nlaunch P1, a | ld.global.nc r0, x;\n"
                          "exists (x == 0)"));
  EXPECT_EQ(by_texture_path.verdict, Verdict::Inconclusive);
  EXPECT_THAT(by_texture_path.doubts.front().message, HasSubstr("ld.global.nc"));

  const checker::Report cut_short = check(litmus::load_test("FlagToHost+sys"), {.states = 1});
  EXPECT_EQ(cut_short.verdict, Verdict::Inconclusive);
  EXPECT_THAT(cut_short.hazards, IsEmpty());
}

}  // namespace
}  // namespace fenceline::host
