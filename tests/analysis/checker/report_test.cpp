// What a report says besides its verdict.
#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/ptx/reader.h"
#include "support/files.h"
#include "tests/analysis/checker/twins.h"

namespace fenceline::checker {
namespace {

const Caveat* caveat_on(const Report& report, Caveat::Topic topic) {
  const auto caveat = std::ranges::find(report.caveats, topic, &Caveat::topic);
  return caveat == report.caveats.end() ? nullptr : &*caveat;
}

Report check_after(std::string_view predecessor, std::string_view dependent, bool repaired) {
  const ptx::Module earlier = ptx::read_module(kernel_text(predecessor), "before.ptx");
  return check_body(dependent, launch_of(64), {.earlier = {{&earlier, launch_of(64)}}}, repaired);
}

TEST(CheckerReport, NamesBothAccessesTheBytesAndTheRepair) {
  const Report report = check_body(R"(
      @%first cp.async.ca.shared.global [%tile+8], [%in], 4;
      bar.sync 0;
      cp.async.wait_all;
      setp.eq.u32 %p0, %t, 37; @%p0 ld.shared.u16 %r1, [%tile+10];)",
                                   launch_of(64));
  ASSERT_EQ(report.hazards.size(), 1U) << summary_of(report);
  const Finding& hazard = report.hazards[0];
  EXPECT_EQ(hazard.message,
            "the copy at k.ptx:16 is waited for at k.ptx:18, after the barrier at k.ptx:17, so the load at k.ptx:19 in "
            "another thread can overtake it");
  EXPECT_EQ(hazard.missing_edge, "the wait for the copy at k.ptx:16 must come before the barrier at k.ptx:17");
  EXPECT_EQ(hazard.repair, "move the wait above the barrier at k.ptx:17");
  EXPECT_TRUE(hazard.first.asynchronous && hazard.first.writes);
  EXPECT_EQ(hazard.first.thread.thread.x, 0U);
  EXPECT_EQ(hazard.second->thread.thread.x, 37U);
  EXPECT_EQ(std::tie(hazard.bytes->object, hazard.bytes->offset, hazard.bytes->size), std::tuple("tile", 10U, 2U));
  const Edit& edit = hazard.suggestions.at(0).at(0);
  EXPECT_EQ(edit.action, Edit::Action::MoveBefore);
  EXPECT_EQ(std::pair(edit.site.ptx.line, edit.target->ptx.line), std::pair(18, 17));
}

TEST(CheckerReport, GivesTheRightWaitCount) {
  const Report report = check_body(R"(
      cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.commit_group; cp.async.commit_group; cp.async.commit_group;
      cp.async.wait_group 5;
      ld.shared.u32 %r1, [%own];)",
                                   launch_of(1));
  EXPECT_EQ(report.hazards.at(0).suggestions.at(0).at(0).ptx, "2");
}

TEST(CheckerReport, KeepsTwoFaultsApart) {
  const Report report = check_body(R"(
      st.shared.u32 [%own], %t;
      ld.shared.u32 %r1, [%mirror];
      st.shared.u32 [%own+256], %t;
      ld.shared.u32 %r1, [%mirror+256];)",
                                   launch_of(64));
  EXPECT_EQ(report.hazards.size(), 2U) << summary_of(report);
}

TEST(CheckerReport, SaysWhatCleanRestsOn) {
  const Report report = check_body(R"(
      ld.global.u32 %r1, [%in]; setp.eq.u32 %p0, %r1, 0; @%p0 bra END;
      @!%b0 st.shared.u32 [%tile], %t;
      red.add.u32 [%flag], 1;)",
                                   launch_of(64));
  EXPECT_EQ(report.verdict, Verdict::Clean);
  ASSERT_EQ(report.caveats.size(), 3U);
  EXPECT_THAT(caveat_on(report, Caveat::Topic::DependsOnBuffer)->message,
              testing::AllOf(testing::HasSubstr("arg 0"), testing::EndsWith("k.ptx:16")));
  EXPECT_THAT(caveat_on(report, Caveat::Topic::NeverExecuted)->message, testing::EndsWith("k.ptx:17"));
  EXPECT_THAT(caveat_on(report, Caveat::Topic::StartsAtZero)->message, testing::EndsWith("arg 2"));
}

TEST(CheckerReport, TriesMoreSchedulesOnlyWhereTheyCanDiffer) {
  EXPECT_EQ(check_body("atom.add.u32 %r5, [%flag], 1;", launch_of(64)).statistics.schedules, 1);
  const Report tickets =
      check_body("atom.add.u32 %r5, [%flag], 1; st.global.u32 [%out], %r5;", launch_of(64), {.schedules = 5});
  EXPECT_EQ(tickets.statistics.schedules, 5);
  EXPECT_THAT(caveat_on(tickets, Caveat::Topic::Schedules)->message, testing::HasSubstr("5 of"));
}

TEST(CheckerReport, IsNeverCleanWithoutRunningToTheEnd) {
  const Report unknown = check_body("novel.instruction;", launch_of(32));
  EXPECT_EQ(unknown.verdict, Verdict::Inconclusive);
  EXPECT_THAT(summary_of(unknown), testing::HasSubstr("novel.instruction"));
  EXPECT_EQ(check_body("LOOP: add.u32 %r0, %r0, 1; bra LOOP;", launch_of(32), {.most_steps = 1000}).verdict,
            Verdict::Inconclusive);
  EXPECT_EQ(check_body("", launch_of(64, 3), {.most_threads = 128}).verdict, Verdict::Inconclusive);
  EXPECT_EQ(check_body("", launch_of(64, 2), {.most_threads = 128}).verdict, Verdict::Clean);
}

TEST(CheckerReport, ShadowStateDoesNotGrowWithTheLoopCount) {
  const auto shadow_bytes = [](const std::string& rounds) {
    const Report report = check_body(R"(
      AGAIN: cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.wait_all; bar.sync 0;
      ld.shared.u32 %r1, [%mirror]; ld.global.u32 %r1, [%out0]; red.add.u32 [%flag], 1; bar.sync 0;
      add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, )" +
                                         rounds + "; @%p0 bra AGAIN;",
                                     launch_of(512));
    EXPECT_EQ(report.verdict, Verdict::Clean);
    return report.statistics.shadow_bytes;
  };
  EXPECT_LE(shadow_bytes("200"), shadow_bytes("20") * 21 / 20);
}

TEST(CheckerReport, EveryKindIsInTheDocs) {
  const std::string page = read_text("docs/reference/checker.md", 1 << 20);
  for (const KindInfo& info : all_kinds()) {
    if (info.kind >= Kind::BufferReused && info.kind <= Kind::OutsideAllocation) continue;
    EXPECT_NE(page.find("| `" + std::string(info.name) + "` |"), std::string::npos) << info.name;
  }
}

TEST(CheckerDependentLaunch, ReadsAndWritesNeedTheWait) {
  for (const std::string access : {"ld.global.u32 %r1, [%out];", "st.global.u32 [%in], %t;"}) {
    const std::string dependent = "+ griddepcontrol.wait;\n" + access + "\n- griddepcontrol.wait;";
    const std::string_view predecessor =
        "griddepcontrol.launch_dependents; ld.global.u32 %r1, [%in]; st.global.u32 [%out], %r1;";
    EXPECT_EQ(summary_of(check_after(predecessor, dependent, true)), "");
    const Report report = check_after(predecessor, dependent, false);
    ASSERT_EQ(report.hazards.size(), 1U) << summary_of(report);
    EXPECT_EQ(report.hazards[0].kind, Kind::MissingGridWait);
    EXPECT_TRUE(report.hazards[0].first.thread.in_predecessor);
    EXPECT_EQ(report.hazards[0].repair, "move the griddepcontrol.wait at k.ptx:17 above " +
                                            std::string(access[0] == 'l' ? "the load" : "the store") + " at k.ptx:16");
  }
}

TEST(CheckerDependentLaunch, OneThreadsWaitTravelsThroughABarrier) {
  const std::string_view dependent =
      "ld.global.u32 %r1, [%in];\n @%first griddepcontrol.wait;\n+ bar.sync 0;\n ld.global.u32 %r1, [%out];";
  EXPECT_EQ(check_after("st.global.u32 [%out], %t;", dependent, true).verdict, Verdict::Clean);
  EXPECT_EQ(check_after("st.global.u32 [%out], %t;", dependent, false).verdict, Verdict::Hazard);
}

TEST(CheckerDependentLaunch, AWaitReachesBackOnlyThroughKernelsThatWaitToo) {
  const ptx::Module writer = ptx::read_module(kernel_text("st.global.u32 [%out], %t;"), "writer.ptx");
  const auto verdict_after = [&](std::string_view middle) {
    const ptx::Module between = ptx::read_module(kernel_text(middle), "between.ptx");
    return check_body("griddepcontrol.wait;\n ld.global.u32 %r1, [%out];", launch_of(64),
                      {.earlier = {{&writer, launch_of(64)}, {&between, launch_of(64)}}})
        .verdict;
  };
  EXPECT_EQ(verdict_after("griddepcontrol.wait;"), Verdict::Clean);
  EXPECT_EQ(verdict_after("griddepcontrol.launch_dependents;"), Verdict::Hazard);
}

TEST(CheckerDependentLaunch, EarlyAccessesAskForThePredecessor) {
  const std::string_view body = "ld.global.u32 %r1, [%in];\n griddepcontrol.wait;\n st.global.u32 [%out], %r1;";
  const Report report = check_body(body, launch_of(64));
  EXPECT_EQ(report.verdict, Verdict::Inconclusive);
  EXPECT_THAT(summary_of(report), testing::HasSubstr(": k.ptx:16; give --after"));
  EXPECT_EQ(check_body(body, launch_of(64), {.starts_alone = true}).verdict, Verdict::Clean);
}

}  // namespace
}  // namespace fenceline::checker
