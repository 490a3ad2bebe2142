// What a launch leaves out is unknown: no verdict may rest on a guess at it.
#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>

#include "analysis/ptx/reader.h"
#include "tests/analysis/checker/twins.h"
#include "tests/analysis/interpreter/trial.h"

namespace fenceline::checker::guesses {
namespace {

using interpreter::Launch;
using interpreter::testing::buffer_holding;
using ::testing::AllOf;
using ::testing::HasSubstr;

Launch without_grid(std::uint32_t threads) {
  Launch launch = launch_of(threads);
  launch.is_grid_given = false;
  return launch;
}

Launch with_input(std::uint32_t threads, const std::vector<std::uint32_t>& words) {
  Launch launch = launch_of(threads);
  launch.buffers.push_back(buffer_holding("arg 0", words));
  return launch;
}

// The verdict, and then what the report lists.
std::string answer(std::string_view body, const Launch& launch = launch_of(64), const std::string& declarations = "") {
  const std::string text = boost::replace_first_copy(kernel_text(body), ".visible", declarations + " .visible");
  const Report report = check(ptx::read_module(text, "k.ptx"), launch);
  return std::string(to_string(report.verdict)) + "\n" + summary_of(report);
}

auto is(const std::string& verdict, const std::string& words = "") {
  return AllOf(::testing::StartsWith(verdict + "\n"), HasSubstr(words));
}

TEST(CheckerGrid, AConflictBetweenGuessedBlocksIsShownAndAsksForTheGrid) {
  const std::string_view body = "st.global.u32 [%out], %b;";
  EXPECT_THAT(answer(body, without_grid(32)), AllOf(is("inconclusive", "[data-race]"), HasSubstr("give --grid")));
  EXPECT_THAT(answer(body, launch_of(32)), is("clean"));
  EXPECT_THAT(answer(body, launch_of(32, 2)), is("hazard"));
  EXPECT_THAT(answer("mad.wide.u32 %d0, %b, 128, %out; st.global.u32 [%d0], %b;", without_grid(32)), is("clean"));
  EXPECT_THAT(answer("st.global.u32 [%out0], %t;", without_grid(32)), is("hazard"));
}

TEST(CheckerGrid, GrowsAlongEachAxisThatIsRead) {
  EXPECT_THAT(
      answer("mov.u32 %r1, %ctaid.z; mad.wide.u32 %d0, %b, 128, %out; st.global.u32 [%d0], %r1;", without_grid(32)),
      is("inconclusive", "--grid 3,1,3"));
}

TEST(CheckerGrid, GrowsPastAnIndexThatWraps) {
  EXPECT_THAT(
      answer("and.b32 %r1, %b, 63; mad.wide.u32 %d0, %r1, 128, %out; st.global.u32 [%d0], %b;", without_grid(32)),
      is("inconclusive", "[data-race]; give --grid"));
  EXPECT_THAT(answer("setp.eq.u32 %p0, %b, 20; @%p0 st.global.u32 [%out], %t;", without_grid(32)), is("clean"));
}

TEST(CheckerGrid, CodeForBlocksThatWereNotTriedLeavesNoClean) {
  const std::string_view body = "setp.ne.u32 %p0, %b, 1000; @%p0 bra END;\n st.global.u32 [%out0], %t;";
  EXPECT_THAT(answer(body, without_grid(32)), is("inconclusive", "k.ptx:17; give --grid"));
  EXPECT_THAT(answer(body, launch_of(32, 2)), is("clean"));
}

TEST(CheckerContents, ARaceBehindABranchIsAHazardWithItsFill) {
  for (const std::string test : {"setp.gt.s32 %p0, %r1, 0;", "setp.eq.u32 %p0, %r1, 48879;",
                                 "mov.b32 %f0, %r1; setp.lt.f32 %p0, %f0, 0fC47A0000;"}) {
    const std::string body = "ld.global.u32 %r1, [%in];" + test + "@!%p0 bra END; st.global.u32 [%out0], %t;";
    const Report report = check_body(body, launch_of(64));
    ASSERT_EQ(report.hazards.size(), 1U) << test << summary_of(report);
    EXPECT_THAT(report.hazards[0].contents, HasSubstr("arg 0"));

    Launch witnessed = launch_of(64);
    witnessed.buffers = report.witness;
    EXPECT_THAT(answer(body, witnessed), is("hazard"));
    EXPECT_THAT(answer(body, with_input(64, {0})), is("clean"));
  }
}

TEST(CheckerContents, ThreadsOfOneLaunchTakeBothSides) {
  const std::string branch = "ld.global.u32 %r1, [%in]; setp.gt.s32 %p0, %r1, 7;";
  EXPECT_THAT(answer(branch + "@%p0 st.shared.u32 [%own], %t; @!%p0 ld.shared.u32 %r2, [%mirror];"), is("hazard"));
  EXPECT_THAT(answer(branch + "@%p0 bra SKIP; bar.sync 0; SKIP: bar.sync 1;"), is("hazard"));
  EXPECT_THAT(answer(branch + "@%p0 st.global.u32 [%out], %t; @!%p0 st.global.u32 [%out], %r1;"), is("clean"));
}

TEST(CheckerContents, RarePathsAreBroughtIntoOneRun) {
  const auto two_threads = [](const std::string& second_input) {
    return "ld.global.u32 %r1, [%in0]; ld.global.u32 %r2, [" + second_input + R"(];
        setp.eq.u32 %p0, %r1, 311; setp.eq.and.u32 %p0, %t, 5, %p0; @%p0 st.global.u32 [%out0], 1;
        setp.eq.u32 %p1, %r2, 623; setp.eq.and.u32 %p1, %t, 40, %p1; @%p1 st.global.u32 [%out0], 2;)";
  };
  const Report report = check_body(two_threads("%in0+4"), launch_of(64));
  ASSERT_EQ(report.hazards.size(), 1U) << summary_of(report);
  Launch witnessed = launch_of(64);
  witnessed.buffers = report.witness;
  EXPECT_THAT(answer(two_threads("%in0+4"), witnessed), is("hazard"));
  EXPECT_THAT(answer(two_threads("%in0")), is("clean"));
}

TEST(CheckerContents, ALoopMayRunLong) {
  EXPECT_THAT(answer(R"(
      ld.global.u32 %r1, [%in0]; mad.wide.u32 %d0, %t, 40000, %out0;
      LOOP: st.global.u32 [%d0], %t; add.u64 %d0, %d0, 400; add.u32 %r0, %r0, 100;
      setp.lt.s32 %p0, %r0, %r1; @%p0 bra LOOP;)",
                     launch_of(2)),
              is("hazard"));
}

TEST(CheckerContents, AnAccessThatNoFillReachesLeavesNoClean) {
  EXPECT_THAT(answer("ld.global.u32 %r1, [%in]; mul.lo.u32 %r1, %r1, 2654435761; setp.ne.u32 %p0, %r1, 19088743;"
                     "@%p0 bra END;\n st.global.u32 [%out0], %t;"),
              is("inconclusive", "k.ptx:17; give --arg 0=buffer:file=FILE"));
}

TEST(CheckerContents, AnotherStoreOnItsSourceLineStandsInForNoAccess) {
  EXPECT_THAT(answer(R"(
      .loc 1 7 3
      st.global.u32 [%out], %t;
      ld.global.u32 %r1, [%in]; mul.lo.u32 %r1, %r1, 2654435761; setp.ne.u32 %p0, %r1, 19088743; @%p0 bra END;
      st.global.u32 [%out0], %t;)",
                     launch_of(64), ".file 1 \"k.cu\"\n"),
              is("inconclusive", "reaches these accesses"));
}

TEST(CheckerContents, AFaultThatNeedsTheGuessIsNoVerdict) {
  const std::string branch = "ld.global.u32 %r1, [%in0]; setp.eq.u32 %p0, %r1, 0; @%p0 bra END;";
  const std::string misaligned = branch + "st.global.u32 [%out+2], %t;";
  EXPECT_THAT(answer(misaligned), is("inconclusive", "[invalid-access]"));
  EXPECT_THAT(answer(misaligned, with_input(64, {1})), is("hazard"));
  const std::string spin = branch + "SPIN: ld.acquire.gpu.u32 %r2, [%flag]; setp.eq.u32 %p1, %r2, 0; @%p1 bra SPIN;";
  EXPECT_THAT(answer(spin), is("inconclusive", "[deadlock]"));
  EXPECT_THAT(answer(spin, with_input(64, {1})), is("hazard"));
}

TEST(CheckerContents, AChosenAddressStandsForItsWholeArray) {
  const std::string index = "ld.global.u32 %r1, [%in]; mad.wide.u32 %d0, %r1, 4, %flag;";
  const std::string scatter = index + "st.global.u32 [%d0], %t;";
  EXPECT_THAT(answer(index + "ld.global.u32 %r2, [%d0]; st.global.u32 [%out], %r2;"), is("clean"));
  EXPECT_THAT(answer(index + "red.global.add.u32 [%d0], 1;"), is("clean"));
  EXPECT_THAT(answer(scatter), is("inconclusive", "--arg 0=buffer:file=FILE"));
  EXPECT_THAT(answer(scatter, with_input(2, {5, 6})), is("clean"));
  EXPECT_THAT(answer(scatter, with_input(2, {5, 5})), is("hazard"));
  EXPECT_THAT(answer(index + "ld.global.u32 %r2, [%d0]; @%first st.global.u32 [%flag+4000], %t;"), is("inconclusive"));
}

TEST(CheckerContents, AGatherFromSharedMemoryNeedsTheTableFinished) {
  const std::string fill = "st.shared.u32 [%own], %t;";
  const std::string gather =
      "ld.global.u32 %r1, [%in]; and.b32 %r1, %r1, 63; mad.lo.u32 %r1, %r1, 4, %tile; ld.shared.u32 %r2, [%r1];";
  EXPECT_THAT(answer(fill + "bar.sync 0;" + gather), is("clean"));
  EXPECT_THAT(answer(fill + gather), is("inconclusive", "can race in tile"));
}

TEST(CheckerContents, PolledWordsStartAtZero) {
  EXPECT_THAT(answer(R"(
      @!%b0 bra SPIN;
      st.global.u32 [%out0], 5; st.release.gpu.u32 [%flag], 1; bra END;
      SPIN: ld.acquire.gpu.u32 %r1, [%flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra SPIN;
      ld.global.u32 %r2, [%out0];)",
                     launch_of(1, 2)),
              is("clean"));
  EXPECT_THAT(answer("atom.add.u32 %r1, [%flag], 1; mad.wide.u32 %d0, %r1, 4, %out0; st.global.u32 [%d0], %t;"),
              is("clean"));
}

TEST(CheckerContents, TheHostMaySetAVariable) {
  const std::string_view body = "ld.const.u32 %r1, [mode]; setp.eq.u32 %p0, %r1, 2; @%p0 st.global.u32 [%out0], %t;";
  EXPECT_THAT(answer(body, launch_of(64), ".const .u32 mode;"), is("hazard"));
}

TEST(CheckerEqualStores, NeedTheSameOperationsOnTheSameInputs) {
  const std::string store = "st.global.u32 [%out0], %r1;";
  EXPECT_THAT(answer("ld.global.u32 %r1, [%in0]; mul.lo.u32 %r1, %r1, 3;" + store), is("clean", "same-value-stores"));
  EXPECT_THAT(answer("ld.global.u32 %r1, [%in];" + store), is("hazard"));
  EXPECT_THAT(answer("ld.global.u32 %r1, [%in];" + store, with_input(2, {9, 9})), is("hazard"));
  const std::string pair_sum = "ld.global.f32 %f0, [%in]; shfl.sync.bfly.b32 %f1, %f0, 1, 31, 3;";
  EXPECT_THAT(answer(pair_sum + "add.f32 %f0, %f0, %f1; st.global.f32 [%out0], %f0;", launch_of(2)), is("clean"));
  EXPECT_THAT(answer(pair_sum + "sub.f32 %f0, %f0, %f1; st.global.f32 [%out0], %f0;", launch_of(2)), is("hazard"));
}

TEST(CheckerEqualStores, MayBeMatricesThatTwoWarpsStore) {
  const std::string lane = "and.b32 %r0, %t, 31; mad.lo.u32 %r2, %r0, 16, %tile;";
  const std::string own_lane = lane + "mad.wide.u32 %d0, %r0, 4, %in0; ld.global.u32 %r1, [%d0];";
  const std::string own_thread = lane + "ld.global.u32 %r1, [%in];";
  const std::string own_number = lane + "mov.u32 %r1, %t;";
  for (const std::string store : {"stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r2], {%r1};",
                                  "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r2], {%r1};",
                                  "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%r2], {%r1};",
                                  "wmma.store.d.sync.aligned.row.m16n16k16.f16 [%out0], {%r1, %r1, %r1, %r1}, 16;"}) {
    EXPECT_THAT(answer(own_lane + store), is("clean", "same-value-stores")) << store;
    EXPECT_THAT(answer(own_thread + store), is("hazard")) << store;
    EXPECT_THAT(answer(own_number + store), is("hazard")) << store;
  }
}

TEST(CheckerEqualStores, TakeAMaximumOfComparisonsAsCommuting) {
  const std::string pair = R"(
      ld.global.f32 %f0, [%in]; setp.nan.f32 %p1, %f0, %f0; shfl.sync.bfly.b32 %f1, %f0, 1, 31, 3;
      setp.gt.f32 %p0, %f0, %f1; selp.f32 %f2, %f0, %f1, %p1;)";
  const std::string store = "st.global.f32 [%out0], %f3;";
  EXPECT_THAT(answer(pair + "selp.f32 %f3, %f0, %f2, %p0;" + store, launch_of(2)), is("clean", "same-value-stores"));
  // With one NaN, each lane takes the other's value.
  EXPECT_THAT(answer(pair + "selp.f32 %f3, %f0, %f1, %p0;" + store, launch_of(2)), is("hazard"));
  EXPECT_THAT(answer(pair + "neg.f32 %f0, %f0; selp.f32 %f3, %f0, %f2, %p0;" + store, launch_of(2)), is("hazard"));
}

TEST(CheckerEqualStores, TakeAnArgmaxAsCommutingIfItBreaksTies) {
  const std::string pair = R"(
      ld.global.u32 %r0, [%in]; shfl.sync.bfly.b32 %r1, %r0, 1, 31, 3; shfl.sync.bfly.b32 %r2, %t, 1, 31, 3;
      setp.gt.u32 %p0, %r0, %r1; setp.eq.u32 %p1, %r0, %r1; setp.lt.u32 %p2, %t, %r2; and.pred %p1, %p1, %p2;)";
  const std::string store = "selp.u32 %r3, %t, %r2, %p0; st.global.u32 [%out0], %r3;";
  EXPECT_THAT(answer(pair + "or.pred %p0, %p0, %p1;" + store, launch_of(2)), is("clean", "same-value-stores"));
  EXPECT_THAT(answer(pair + store, launch_of(2)), is("hazard"));
}

TEST(CheckerEqualStores, CountWhatSteeredABranchAsAnInput) {
  const std::string choose =
      "setp.gt.s32 %p0, %r2, 0; mov.u32 %r1, 1; @%p0 bra JOIN; mov.u32 %r1, 2; JOIN: st.global.u32 [%out0], %r1;";
  EXPECT_THAT(answer("ld.global.u32 %r2, [%in0];" + choose), is("clean"));
  EXPECT_THAT(answer("ld.global.u32 %r2, [%in];" + choose, with_input(2, {4, 4})), is("hazard"));
}

TEST(CheckerEqualStores, HoldInRowsThatAMaskLeavesOut) {
  EXPECT_THAT(answer(R"(
      shr.u32 %r2, %t, 2; mad.lo.u32 %r3, %b, 8, %r2; setp.lt.u32 %p0, %r3, 4;
      mad.wide.u32 %d0, %r3, 4, %in0; mov.u32 %r1, 0; @%p0 ld.global.u32 %r1, [%d0];
      mad.lo.u32 %r2, %r2, 4, %tile; st.shared.u32 [%r2], %r1;)",
                     without_grid(32)),
              is("clean"));
}

TEST(CheckerInexactValues, TakeBothSidesOfABranch) {
  const std::string branch =
      "cvt.rn.f32.u32 %f0, %t; sin.approx.f32 %f0, %f0; setp.gt.f32 %p0, %f0, 0f3F000000; @!%p0 bra END;";
  EXPECT_THAT(answer(branch + "st.global.u32 [%out], %t;"), is("clean"));
  EXPECT_THAT(answer(branch + "st.global.u32 [%out0], %t;"), is("hazard"));
  const std::string product = R"(
      ld.global.u32 %r1, [%in];
      mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0,%f1,%f2,%f3}, {%r1,%r1}, {%r1}, {%f0,%f1,%f2,%f3};
      setp.gt.f32 %p0, %f0, 0f42C80000; @!%p0 bra END;)";
  EXPECT_THAT(answer(product + "st.global.u32 [%out], %t;"), is("clean"));
  EXPECT_THAT(answer(product + "st.global.u32 [%out0], %t;"), is("hazard"));
}

TEST(CheckerExternalCalls, TheMathLibraryNeedsNoBody) {
  const auto after_calling = [](const std::string& function, const std::string& store) {
    return answer("ld.global.f32 %f0, [%in]; { .param .b32 x; .param .b32 y; st.param.f32 [x], %f0; call (y), " +
                      function + ", (x); ld.param.f32 %f0, [y]; } setp.gt.f32 %p0, %f0, 0f3F000000; @%p0 " + store,
                  launch_of(64), ".extern .func (.param .b32 y) " + function + "(.param .b32 x);");
  };
  EXPECT_THAT(after_calling("__nv_erff", "st.global.u32 [%out], %t;"), is("clean"));
  EXPECT_THAT(after_calling("erff", "st.global.u32 [%out0], %t;"), is("hazard"));
  EXPECT_THAT(after_calling("my_own", "st.global.u32 [%out], %t;"), is("inconclusive", "my_own has no body"));
}

TEST(CheckerExternalCalls, ContentsThatFailAnAssertionAreNoInput) {
  const std::string guarded = "ld.global.u32 %r1, [%in]; setp.gt.s32 %p0, %r1, 0; @!%p0 call __assertfail;";
  const std::string declaration = ".extern .func __assertfail();";
  EXPECT_THAT(answer(guarded + "st.global.u32 [%out], %t;", launch_of(64), declaration), is("clean"));
  EXPECT_THAT(answer(guarded + "st.global.u32 [%out0], %t;", launch_of(64), declaration), is("hazard"));
  EXPECT_THAT(answer(guarded, with_input(64, {0}), declaration), is("inconclusive", "assertion fails"));
}

std::vector<bool> pointers_of(const std::string& name, const std::string& body) {
  const ptx::Module module = ptx::read_module(
      ".version 8.6\n.target sm_90a\n.address_size 64\n.entry " + name +
          "(.param .u64 a, .param .u64 b) { .reg .b64 %a, %b, %c; ld.param.u64 %a, [a]; ld.param.u64 %b, [b];" + body +
          "}",
      "k.ptx");
  return {module.kernel("").parameter(0).is_pointer, module.kernel("").parameter(1).is_pointer};
}

TEST(CheckerParameters, ArePointersOnlyByTypeOrUse) {
  EXPECT_EQ(pointers_of("_Z1kmPf", ""), std::vector({false, true}));
  EXPECT_EQ(pointers_of("k", "mad.lo.u64 %a, %b, 4, %a; st.global.u64 [%a], %b;"), std::vector({true, false}));
  EXPECT_EQ(pointers_of("k", "add.u64 %c, %a, %b; st.global.u32 [%c], 0;"), std::vector({false, false}));
  EXPECT_EQ(pointers_of("k", "tensormap.replace.tile.global_address.global.b1024.b64 [%a], %b;"),
            std::vector({true, true}));
}

TEST(CheckerParameters, APointerThatIsTestedMayBeNull) {
  EXPECT_THAT(answer("setp.eq.u64 %p0, %in0, 0; @!%p0 ld.global.u32 %r1, [%in]; @%p0 st.global.u32 [%out0], %t;"),
              is("inconclusive", "with --arg 0=0"));
}

}  // namespace
}  // namespace fenceline::checker::guesses
