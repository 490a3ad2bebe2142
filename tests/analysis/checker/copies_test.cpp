#include "tests/analysis/checker/twins.h"

namespace fenceline::checker {
namespace {

const Twins kCopyTwins[] = {
    {"WaitAfterBarrier", Kind::WaitAfterBarrier, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;
      bar.sync 0;
    - cp.async.wait_all;
      ld.shared.u32 %r1, [%mirror];)"},
    {"WaitAfterWarpSync", Kind::WaitAfterBarrier, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;
      bar.warp.sync -1;
    - cp.async.wait_all;
      ld.shared.u32 %r1, [%next];)"},
    {"OnlyTheCopierWaitsLate", Kind::WaitAfterBarrier, R"(
      @%first cp.async.ca.shared.global [%tile], [%in], 4;
    + @%first cp.async.wait_all;
      bar.sync 0;
    - @%first cp.async.wait_all;
      ld.shared.u32 %r1, [%tile];)"},
    {"WaitAfterRelease", Kind::WaitAfterBarrier, R"(
      @!%first bra READ;
      cp.async.ca.shared.global [%tile], [%in], 4;
    + cp.async.wait_all;
      st.release.cta.u32 [%flag], 1;
    - cp.async.wait_all;
      bra END;
      READ: ld.acquire.cta.u32 %r1, [%flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra READ;
      ld.shared.u32 %r1, [%tile];)"},
    {"NoWaitForOwnCopy", Kind::MissingWait, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;
      ld.shared.u32 %r1, [%own];)"},
    {"MaskedCopyStillWrites", Kind::MissingWait, R"(
      cp.async.ca.shared.global [%own], [%in], 4, 0;
    + cp.async.wait_all;
      bar.sync 0;
      ld.shared.u32 %r1, [%mirror];)"},
    {"CountTooHigh", Kind::WrongWaitCount, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.commit_group;
      cp.async.ca.shared.global [%own+256], [%in], 4;
      cp.async.commit_group;
    + cp.async.wait_group 1;
    - cp.async.wait_group 2;
      bar.sync 0;
      ld.shared.u32 %r1, [%mirror];
      cp.async.wait_all;)"},
    {"EmptyGroupTakesAPlace", Kind::WrongWaitCount, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.commit_group;
    + cp.async.commit_group;
      cp.async.wait_group 1;
      ld.shared.u32 %r1, [%own];
      cp.async.wait_all;)"},
    {"NoCommit", Kind::MissingCommit, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.commit_group;
      cp.async.wait_group 0;
      bar.sync 0;
      ld.shared.u32 %r1, [%mirror];)"},
    {"LateCommit", Kind::MissingCommit, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.commit_group;
      cp.async.wait_group 0;
    - cp.async.commit_group;
      ld.shared.u32 %r1, [%own];
      cp.async.wait_all;)"},
    {"NoBarrierAfterWait", Kind::MissingBarrier, R"(
      AGAIN: cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.wait_all;
    + bar.sync 0;
      ld.shared.u32 %r1, [%mirror];
      bar.sync 0;
      add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra AGAIN;)"},
    {"RefillUnderReaders", Kind::StageRefilled, R"(
      AGAIN: cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.wait_all;
      bar.sync 0;
      ld.shared.u32 %r1, [%mirror];
    + bar.sync 0;
      add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra AGAIN;)"},
    {"DestinationReused", Kind::CopyInFlight, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;
      bar.sync 0;
      st.shared.u32 [%mirror], %t;)"},
    {"SourceOverwritten", Kind::CopyInFlight, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;
      st.global.u32 [%in], %t;
      bar.sync 0;
      cp.async.wait_all;)"},
    {"TwoGroupsOneDestination", Kind::CopyInFlight, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.commit_group;
    + cp.async.wait_group 0;
      cp.async.ca.shared.global [%own], [%in+256], 4;
      cp.async.wait_all;)"},
    {"ExitWithCopyInFlight", Kind::EarlyExit, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.wait_all;)"},
    {"CompletionOnMbarrier", Kind::MissingWait, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
      bar.sync 0;
      cp.async.ca.shared.global [%own], [%in], 4;
    + cp.async.mbarrier.arrive.noinc.shared.b64 [%bar];
    - mbarrier.arrive.shared.b64 _, [%bar];
      WAIT(%bar, 0)
      ld.shared.u32 %r1, [%mirror];)"},
    {"CopyArrivalPublishesNoStore", Kind::MissingBarrier, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
      bar.sync 0;
      st.shared.u32 [%own], %t;
    + mbarrier.arrive.shared.b64 _, [%bar];
    - cp.async.mbarrier.arrive.noinc.shared.b64 [%bar];
      WAIT(%bar, 0)
      ld.shared.u32 %r1, [%mirror];)"},
};

INSTANTIATE_TEST_SUITE_P(Copies, CheckerTwins, testing::ValuesIn(kCopyTwins), name_of_twins);

}  // namespace
}  // namespace fenceline::checker
