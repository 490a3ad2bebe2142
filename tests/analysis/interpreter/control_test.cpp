// Calls, spins, faults and budgets.
#include <gmock/gmock.h>

#include <cstdlib>

#include "analysis/interpreter/opcodes.h"
#include "support/files.h"
#include "tests/analysis/interpreter/trial.h"

namespace fenceline::interpreter::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string trouble_with(const std::string& body, std::uint32_t threads = 64) {
  return Trial(kernel_around(body), block_of(threads)).trouble();
}

TEST(InterpreterControl, LanesRecurseToDifferentDepths) {
  const std::string fibonacci = R"(.func (.param .b32 result) fib(.param .b32 n) {
    .reg .b32 %n, %a, %b; .reg .pred %small; .param .b32 in; .param .b32 back;
    ld.param.b32 %n, [n]; setp.lt.u32 %small, %n, 2; @%small bra done;
    sub.u32 %a, %n, 1; st.param.b32 [in], %a; call (back), fib, (in); ld.param.b32 %a, [back];
    sub.u32 %b, %n, 2; st.param.b32 [in], %b; call (back), fib, (in); ld.param.b32 %b, [back];
    add.u32 %n, %a, %b;
    done: st.param.b32 [result], %n; ret; })";
  Trial trial(kernel_around(".param .b32 n; .param .b32 f; st.param.b32 [n], %t; mov.u64 %d0, fib;"
                            "shape: .callprototype (.param .b32 _) _ (.param .b32 _);"
                            "call (f), %d0, (n), shape; ld.param.b32 %r0, [f]; st.global.u32 [%mine], %r0;",
                            fibonacci),
              block_of(8));
  EXPECT_THAT(trial.read(8), ElementsAre(0, 1, 1, 2, 3, 5, 8, 13));
}

TEST(InterpreterControl, AnIndexedBranchTakesEachLaneItsOwnWay) {
  Trial trial(kernel_around("ways: .branchtargets b, a, b; brx.idx %t, ways; a: add.u32 %r0, %r0, 10; b: add.u32 %r0, "
                            "%r0, 1; st.global.u32 [%mine], %r0;"),
              block_of(3));
  EXPECT_THAT(trial.read(3), ElementsAre(1, 11, 1));
}

TEST(InterpreterControl, ALockWorksWithinAndAcrossWarpsOnEverySchedule) {
  const std::string text = kernel_around(
      "again: atom.acquire.gpu.cas.b32 %r0, [%out+4], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra again;"
      "ld.u32 %r1, [%out]; add.u32 %r1, %r1, 1; st.u32 [%out], %r1; st.release.gpu.u32 [%out+4], 0;");
  for (const auto turns : {Schedule::Turns::Forward, Schedule::Turns::Backward, Schedule::Turns::Random}) {
    Trial trial(text, {.grid = {2}, .block = Extent{40}}, {.turns = turns, .resident_clusters = 2, .simulates = true});
    EXPECT_EQ(trial.trouble(), "");
    EXPECT_EQ(trial.read(1)[0], 80);
  }
}

TEST(InterpreterControl, BlocksStartWhenOthersWaitForThem) {
  const Trial trial(
      kernel_around(
          "red.add.u32 [%out], 1; poll: ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 50; @%p0 bra poll;"),
      {.grid = {50}, .block = Extent{1}});
  EXPECT_EQ(trial.trouble(), "");
}

TEST(InterpreterControl, AHopelessSpinIsADeadlockEvenWithBackoff) {
  const std::string poll = "ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0;";
  EXPECT_THAT(trouble_with("top:" + poll + "@%p0 bra top;"), HasSubstr("spins for ever"));
  EXPECT_THAT(trouble_with("top: mov.u64 %d0, %globaltimer; nanosleep.u32 9;" + poll + "@%p0 bra top;"),
              HasSubstr("spins for ever"));
  EXPECT_EQ(trouble_with("top: mov.u64 %d0, %globaltimer;" + poll +
                         "setp.lt.and.u64 %p0, %d0, 9000000000, %p0; @%p0 bra top;"),
            "");
  EXPECT_EQ(trouble_with("top: add.u32 %r1, %r1, 1;" + poll + "setp.lt.and.u32 %p0, %r1, 5000, %p0; @%p0 bra top;"),
            "");
}

TEST(InterpreterControl, FaultsSayWhatIsWrong) {
  EXPECT_THAT(trouble_with("ld.shared.u32 %r0, [%s+2];"), HasSubstr("not a multiple of 4"));
  EXPECT_THAT(trouble_with("st.shared.u32 [%s+20000], 0;"), HasSubstr("of shared memory"));
  EXPECT_THAT(trouble_with("bar.sync 1, 96;"), HasSubstr("barrier 1 has only 64 of its 96 threads"));
  EXPECT_THAT(trouble_with("bar.warp.sync 1;"), HasSubstr("its mask leaves out"));
  EXPECT_THAT(trouble_with("barrier.cluster.wait;"), HasSubstr("waits for ever"));
  EXPECT_THAT(trouble_with("mbarrier.arrive.shared.b64 _, [full];"), HasSubstr("before its mbarrier.init"));
  EXPECT_THAT(trouble_with("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];", 16), HasSubstr("all 32 lanes"));
}

TEST(InterpreterControl, AnUnmodelledInstructionIsNamedOnlyIfItRuns) {
  for (const std::string opcode : {"novel.instruction", "fence.novel.gpu", "ld.global.novel.u32"}) {
    const std::string code = opcode + (opcode.starts_with("ld") ? " %r0, [%out];" : ";");
    EXPECT_EQ(trouble_with(code), opcode + " is not modelled\n");
    EXPECT_EQ(trouble_with("ret;" + code), "");
  }
}

TEST(InterpreterControl, BudgetsEndARun) {
  EXPECT_THAT(trouble_with("top: bra top;"), HasSubstr("budget of 1000000 steps"));
  const Trial hungry(kernel_around("top: st.global.u32 [%mine], 1; add.u64 %mine, %mine, 4096; bra top;"), block_of(1),
                     {}, {1'000'000, 1 << 20});
  EXPECT_THAT(hungry.trouble(), HasSubstr("budget of 1 MiB"));
}

TEST(InterpreterControl, AMissingArgumentIsAskedForOnlyIfItSteers) {
  const std::string start =
      ".version 8.0\n.target sm_80\n.entry k(.param .u64 p, .param .u32 n) { .reg .b32 %n; .reg .b64 %a; .reg .pred %q;"
      "ld.param.u64 %a, [p]; ld.param.u32 %n, [n]; setp.eq.u32 %q, %n, 0;";
  EXPECT_EQ(Trial(start + "st.u32 [%a], %n; }", block_of(1)).trouble(), "");
  EXPECT_THAT([&] { Trial(start + "@%q ret; }", block_of(1)); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("give --arg 1=VALUE")));
}

TEST(SupportPage, ListsAsNotModelledOnlyWhatIsNot) {
  for (const UnmodelledForm& form : unmodelled_forms()) {
    const std::string opcode(form.opcode);
    EXPECT_EQ(trouble_with(opcode + " %r0, %r1;"), opcode + " is not modelled\n");
  }
}

TEST(SupportPage, IsCurrent) {
  const char* path = "docs/reference/ptx-support.md";
  if (std::getenv("FENCELINE_UPDATE_DOCS") != nullptr) write_file(path, support_page());
  EXPECT_EQ(read_text(path, 1 << 20), support_page()) << "set FENCELINE_UPDATE_DOCS=1 to rewrite it";
}

}  // namespace
}  // namespace fenceline::interpreter::testing
