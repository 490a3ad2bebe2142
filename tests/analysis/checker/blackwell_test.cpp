#include <string>

#include "tests/analysis/checker/twins.h"

namespace fenceline::checker {
namespace {

#define BEFORE "tcgen05.fence::before_thread_sync;\n"
#define AFTER "tcgen05.fence::after_thread_sync;\n"
#define SYNC BEFORE "bar.sync 0;\n" AFTER
#define SYNC_PAIR BEFORE "barrier.cluster.arrive; barrier.cluster.wait;\n" AFTER
// %p3 is the first warp, %p2 the first thread of the second, %r6 the warp's lanes, and %d3 describes `tile`.
#define PREPARE                                                                                    \
  "setp.lt.u32 %p3, %t, 32; setp.eq.u32 %p2, %t, 32; and.b32 %r6, %t, 96; shl.b32 %r6, %r6, 16;\n" \
  "bfe.u32 %r7, %tile, 4, 14; cvt.u64.u32 %d3, %r7; or.b64 %d3, %d3, 0x401000080000;\n"            \
  "@%first mbarrier.init.shared.b64 [%bar], 1; @%first mbarrier.init.shared.b64 [%bar+8], 1;\n"
#define ALLOC(group, columns) \
  "@%p3 tcgen05.alloc.cta_group::" #group ".sync.aligned.shared::cta.b32 [%bar+24], " #columns ";\n"
#define DEALLOC(group) "@%p3 tcgen05.dealloc.cta_group::" #group ".sync.aligned.b32 0, 64;\n"
#define START PREPARE ALLOC(1, 64) SYNC
#define FINISH SYNC DEALLOC(1)
#define START_PAIR PREPARE SYNC_PAIR ALLOC(2, 64) SYNC_PAIR "and.pred %p1, %first, %b0;\n"
#define FINISH_PAIR SYNC_PAIR DEALLOC(2)
// 128 by 32 in each block, to the column given.
#define MMA(column) "tcgen05.mma.cta_group::1.kind::f16 [" #column "], %d3, %d3, 0x8080010, 0;\n"
#define MMA_OF_PAIR "tcgen05.mma.cta_group::2.kind::f16 [0], %d3, %d3, 0x10080010, 0;\n"
#define COPY(column) "tcgen05.cp.cta_group::1.128x256b [" #column "], %d3;\n"
#define COMMIT "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%bar];\n"
#define COMMIT_TO_PAIR \
  "@%p1 tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%bar], 3;\n"
#define AWAIT "WAIT(%bar, 0)\n" AFTER
#define LOAD "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%r6];\n"
#define STORE "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {%t};\n"
#define WAIT_LD "tcgen05.wait::ld.sync.aligned;\n"
#define WAIT_ST "tcgen05.wait::st.sync.aligned;\n"
#define TRY_CANCEL                                                \
  "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16;\n" \
  "@%first clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%tile], [%bar];\n"
// %p0 is whether it succeeded, and %r4 then the block.
#define READ_RESPONSE                                                     \
  "{ .reg .b128 answer; ld.shared.b128 answer, [%tile];"                  \
  " clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, answer;" \
  " @%p0 clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r4, answer; }\n"

const interpreter::Launch kPair = launch_of(64, 2, 2);

const Twins kCompletionTwins[] = {
    {"BarrierCompletesNoMma", Kind::MissingWait,
     START "@%first " MMA(0) "@%first " COMMIT SYNC "+ WAIT(%bar, 0)\n" AFTER LOAD WAIT_LD "WAIT(%bar, 0)\n" FINISH},
    {"CommitCoversOnlyEarlierOperations", Kind::MissingCommit,
     START "+ @%first " MMA(0) "@%first " COMMIT "- @%first " MMA(0) AWAIT LOAD WAIT_LD FINISH},
    {"CommitCoversOnlyItsThread", Kind::MissingCommit,
     START "@%first " MMA(0) SYNC "+ @%first " COMMIT "- @%p2 " COMMIT AWAIT LOAD WAIT_LD FINISH},
    {"OperandOverwritten", Kind::StageReleasedEarly,
     START "@%first " MMA(0) "@%first " COMMIT
                             "+ WAIT(%bar, 0)\n @%first st.shared.u32 [%tile+4092], 1;\n" AWAIT FINISH},
    {"CopiedOperandNeedsProxyFence", Kind::MissingProxyFence,
     START "cp.async.ca.shared.global [%own], [%in], 4; cp.async.wait_all;\n + fence.proxy.async;\n" SYNC
           "@%first " MMA(0) "@%first " COMMIT AWAIT FINISH},
    {"StoreThenLoad", Kind::MissingWait, START STORE "+ " WAIT_ST LOAD WAIT_LD WAIT_ST FINISH},
    {"WaitForLoadsCompletesNoStore", Kind::MissingWait, START STORE WAIT_LD "+ " WAIT_ST STORE WAIT_ST FINISH},
    {"StoreAwaitedAfterBarrier", Kind::WaitAfterBarrier,
     START "@!%p3 " STORE "+ " WAIT_ST SYNC "- " WAIT_ST "@%first " MMA(0) "@%first " COMMIT AWAIT FINISH},
    {"UsedRegisterOrdersNothing", Kind::MissingWait,
     START LOAD "add.u32 %r2, %r1, 1;\n + " WAIT_LD STORE WAIT_ST WAIT_LD FINISH},
    {"RelaxedWaitNeedsTheFence", Kind::MissingAcquire,
     START "@%first " MMA(0) "@%first " COMMIT "WAIT(%bar, 0, .relaxed.cluster)\n + " AFTER LOAD WAIT_LD AWAIT FINISH},
    {"FencesOrderAPipelinedPairByARelaxedSignal", Kind::MissingBarrier,
     START "@%first " COPY(0) "+ " BEFORE "@%first mbarrier.arrive.relaxed.cluster.shared.b64 _, [%bar+8];\n "
                              "WAIT(%bar+8, 0, .relaxed.cluster)\n" AFTER
                              "@%p2 " MMA(0) "@%p2 " COMMIT AWAIT SYNC "@%first " COMMIT "WAIT(%bar, 1)\n" FINISH},
    {"OtherAccumulatorIsNotPipelined", Kind::MissingWait,
     START "@%first " MMA(0) "+ @%first " MMA(0) "- @%first " MMA(16) "@%first " COMMIT AWAIT FINISH},
    {"TwoCopiesAreNotPipelined", Kind::MissingWait,
     START "@%first " COPY(0) "+ @%first " MMA(0) "- @%first " COPY(0) "@%first " COMMIT AWAIT FINISH},
    {"ShiftFollowsOnlyMma", Kind::MissingWait,
     START "+ @%first " MMA(0) "- @%first " COPY(
         0) "@%first tcgen05.shift.cta_group::1.down [0];\n + @%first tcgen05.cp.cta_group::1.4x256b [0], %d3;\n "
            "@%first " COMMIT AWAIT FINISH},
    {"ScalesAreRead", Kind::MissingWait,
     START "@%p3 tcgen05.st.sync.aligned.32x32b.x1.b32 [40], {%t};\n + " WAIT_ST
           "@%first tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale [0], %d3, %d3, 0x8880000, [32], [40], 0;\n "
           "@%first " COMMIT AWAIT WAIT_ST FINISH},
    {"MetadataIsRead", Kind::MissingWait,
     START "@%p3 tcgen05.st.sync.aligned.32x32b.x1.b32 [40], {%t};\n + " WAIT_ST
           "@%first tcgen05.mma.sp.cta_group::1.kind::f16 [0], %d3, %d3, [40], 0x8080014, 0;\n @%first " COMMIT AWAIT
               WAIT_ST FINISH},
    {"HalfTheLanesOfM64", Kind::MissingWait,
     START "@%first tcgen05.mma.cta_group::1.kind::f16 [0], %d3, %d3, 0x4080010, 0;\n @%first " COMMIT
           "+ tcgen05.ld.sync.aligned.16x64b.x1.b32 {%r1}, [%r6+0x100000];\n - tcgen05.ld.sync.aligned.16x64b.x1.b32 "
           "{%r1}, [%r6];\n" WAIT_LD AWAIT FINISH},
};

const Twins kAllocationTwins[] = {
    {"NeverFreed", Kind::TensorMemoryMisuse, START "+ " DEALLOC(1)},
    {"FreedTwice", Kind::TensorMemoryMisuse, START DEALLOC(1) "- " DEALLOC(1)},
    {"FreedUnderLoad", Kind::MissingBarrier, START LOAD WAIT_LD "+ bar.sync 0;\n" DEALLOC(1)},
    {"UsedAfterFree", Kind::TensorMemoryMisuse, START "+ " LOAD WAIT_LD FINISH SYNC "- " LOAD WAIT_LD},
    {"UnusedLoadNotAwaited", Kind::MissingWait, START LOAD "+ " WAIT_LD FINISH},
    {"BeyondTheColumns", Kind::TensorMemoryMisuse,
     START "+ @%first " MMA(32) "- @%first " MMA(48) "@%first " COMMIT AWAIT FINISH},
    {"AnotherWarpsLanes", Kind::TensorMemoryMisuse, START "- add.u32 %r6, %r6, 0x200000;\n" LOAD WAIT_LD FINISH},
    {"CountGrows", Kind::TensorMemoryMisuse,
     START "+ " ALLOC(1, 64) "- " ALLOC(1, 128) "- @%p3 tcgen05.dealloc.cta_group::1.sync.aligned.b32 128, 64;\n @%p3 "
                                                "tcgen05.dealloc.cta_group::1.sync.aligned.b32 64, 64;\n" DEALLOC(1)},
    {"AfterRelinquishing", Kind::TensorMemoryMisuse,
     PREPARE "- @%p3 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;\n" ALLOC(1, 64) DEALLOC(1)},
    {"NoPowerOfTwo", Kind::TensorMemoryMisuse, PREPARE "+ " ALLOC(1, 64) "- " ALLOC(1, 96) DEALLOC(1)},
    {"TooFewLeft", Kind::TensorMemoryMisuse,
     PREPARE ALLOC(1, 512) "+ @%p3 tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 512;\n" ALLOC(1, 64) DEALLOC(1)},
};

const Twins kPairTwins[] = {
    {"PeersOperand", Kind::MissingBarrier,
     START_PAIR "@!%b0 st.shared.u32 [%own], %t; fence.proxy.async;\n + barrier.cluster.arrive; "
                "barrier.cluster.wait;\n @%p1 " MMA_OF_PAIR COMMIT_TO_PAIR AWAIT FINISH_PAIR,
     kPair},
    {"PeersAccumulator", Kind::MissingWait,
     START_PAIR "@%p1 " MMA_OF_PAIR COMMIT_TO_PAIR "+ WAIT(%bar, 0)\n" AFTER "@!%b0 " LOAD WAIT_LD AWAIT FINISH_PAIR,
     kPair},
    {"FreedUnderPeersLoad", Kind::MissingBarrier,
     START_PAIR "@!%b0 " LOAD WAIT_LD SYNC "+ barrier.cluster.arrive; barrier.cluster.wait;\n" DEALLOC(2), kPair},
    {"DeallocWaitsForPeer", Kind::TensorMemoryMisuse,
     START_PAIR "- and.pred %p3, %p3, %b0;\n" DEALLOC(2) "barrier.cluster.arrive; barrier.cluster.wait;\n"
                                                         "- setp.lt.and.u32 %p3, %t, 32, !%b0;\n - " DEALLOC(2),
     kPair},
    // The address with its bit 24 cleared is the even block's.
    {"OperandRelayedAtBlockScope", Kind::NarrowScope, START_PAIR R"(
      @%b0 bra LEAD; @!%first bra REST;
      mbarrier.arrive.expect_tx.shared.b64 _, [%bar+8], 16;
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%in0], 16, [%bar+8];
      WAIT(%bar+8, 0)
      and.b32 %r2, %bar, 0xFEFFFFFF;
    + mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2+8];
    - mbarrier.arrive.shared::cluster.b64 _, [%r2+8];
      bra REST;
      LEAD:
      WAIT(%bar+8, 0, .acquire.cluster)
      REST: @%p1 )" MMA_OF_PAIR COMMIT_TO_PAIR AWAIT FINISH_PAIR,
     kPair},
};

const Twins kBlackwellNotes[] = {
    {"NoThreadSyncFence", Kind::MissingThreadSyncFence,
     START "@%first " MMA(0) "@%first " COMMIT "WAIT(%bar, 0)\n + " AFTER LOAD WAIT_LD FINISH, launch_of(64), true},
    {"OwnOperandOverwritten", Kind::StageReleasedEarly,
     START "@%first tcgen05.mma.cta_group::1.kind::f16 [0], [32], %d3, 0x8080010, 0;\n + @%first " COPY(
         40) "- @%first " COPY(32) "@%first " COMMIT AWAIT FINISH,
     launch_of(64), true},
    {"StoredLoadNotAwaited", Kind::MissingWait,
     START STORE WAIT_ST LOAD "st.global.u32 [%out], %r1;\n + " WAIT_LD FINISH, launch_of(64), true},
    {"LaneZeroInEveryWarp", Kind::TensorMemoryMisuse, START "- mov.u32 %r6, 0;\n" LOAD WAIT_LD FINISH, launch_of(64),
     true},
    {"InvalidatedMbarrierRefilled", Kind::MissingProxyFence, PREPARE R"(@!%first bra END;
      mbarrier.init.shared.b64 [%tile], 1; mbarrier.inval.shared.b64 [%tile];
    + fence.proxy.async;
      mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16;
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%in0], 16, [%bar];
      WAIT(%bar, 0))",
     launch_of(64), true},
};

const Twins kCancelTwins[] = {
    {"ResponseNotAwaited", Kind::MissingWait, PREPARE TRY_CANCEL "+ WAIT(%bar, 0)\n" READ_RESPONSE "WAIT(%bar, 0)",
     launch_of(1, 2)},
    {"ResponseReusedUnfenced", Kind::MissingProxyFence,
     PREPARE "ASK: bar.sync 0;\n" TRY_CANCEL "WAIT(%bar, %r0)\n" READ_RESPONSE
             "+ fence.proxy.async;\n xor.b32 %r0, %r0, 1; @%p0 bra ASK;",
     launch_of(64, 3)},
    {"AskedAgainAfterFailure", Kind::CancelMisuse,
     PREPARE TRY_CANCEL "WAIT(%bar, 0)\n" READ_RESPONSE "+ @!%p0 bra END;\n fence.proxy.async;\n" TRY_CANCEL
                        "WAIT(%bar, 1)",
     launch_of(1, 2)},
    {"StolenWorkIsDoneOnce", Kind::DataRace,
     PREPARE TRY_CANCEL
     "WAIT(%bar, 0)\n" READ_RESPONSE
     "- mov.u32 %r4, 0; setp.eq.u32 %p0, 0, 0;\n mad.wide.u32 %d0, %r4, 4, %out0; @%p0 st.global.u32 [%d0], %b;",
     launch_of(1, 4)},
};

#define PASS_TO_PEER                                                                       \
  PREPARE                                                                                  \
  "barrier.cluster.arrive; barrier.cluster.wait; mapa.shared::cluster.u32 %r2, %bar, 1;\n" \
  "mapa.shared::cluster.u32 %r3, %tile, 0; @!%b0 bra TAKE;\n"
#define SIGNAL_PEER                                                                                   \
  "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%r2]; bra LEAVE;\n TAKE:\n WAIT(%bar, 0, " \
  ".relaxed.cluster)\n"
#define RELEASE_SHARED "fence.release.sync_restrict::shared::cta.cluster;\n"
#define ACQUIRE_SHARED "fence.acquire.sync_restrict::shared::cluster.cluster;\n"
#define LEAVE "LEAVE: barrier.cluster.arrive; barrier.cluster.wait;"

const Twins kOtherInstructionTwins[] = {
    {"RestrictedFencesOrderSharedMemory", Kind::MissingRelease,
     PASS_TO_PEER "st.shared.u32 [%tile], 1;\n + " RELEASE_SHARED SIGNAL_PEER ACQUIRE_SHARED
                  "ld.shared::cluster.u32 %r1, [%r3];\n" LEAVE,
     launch_of(1, 2, 2)},
    {"RestrictedReleaseLeavesOutGlobal", Kind::MissingRelease,
     PASS_TO_PEER "st.global.u32 [%out0], 1;\n + fence.release.cluster;\n - " RELEASE_SHARED SIGNAL_PEER
                  "fence.acquire.cluster; ld.global.u32 %r1, [%out0];\n" LEAVE,
     launch_of(1, 2, 2)},
    {"RestrictedAcquireLeavesOutGlobal", Kind::MissingAcquire,
     PASS_TO_PEER "st.global.u32 [%out0], 1; fence.release.cluster;\n" SIGNAL_PEER
                  "+ fence.acquire.cluster;\n - " ACQUIRE_SHARED "ld.global.u32 %r1, [%out0];\n" LEAVE,
     launch_of(1, 2, 2)},
    {"RestrictedProxyFence", Kind::MissingProxyFence, R"(
      st.shared.u32 [%own], %t;
    + fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;
      barrier.cluster.arrive; barrier.cluster.wait;
      fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;
      @%first cp.async.bulk.global.shared::cta.bulk_group [%out0], [%tile], 256;
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)"},
    {"BulkZeroing", Kind::MissingBarrier,
     "@%first st.bulk.weak.shared::cta [%tile], 256, 0;\n + bar.sync 0;\n setp.ge.u32 %p0, %t, 32; @%p0 ld.shared.u32 "
     "%r1, [%own];"},
    {"DiscardIsAStore", Kind::MissingBarrier,
     "setp.ge.u32 %p0, %t, 32; @%p0 ld.global.u32 %r1, [%out0+124];\n + bar.sync 0;\n @%first discard.global.L2 "
     "[%out0], 128;"},
    {"MultimemIsAnAlias", Kind::MissingProxyFence,
     "multimem.st.global.u32 [%out], %t;\n + fence.proxy.alias;\n ld.global.u32 %r1, [%out];"},
    {"SurfaceStores", Kind::DataRace,
     "+ mov.u32 %r1, %t;\n - and.b32 %r1, %t, 31;\n sust.b.2d.b32.trap [%out0, {4, %r1}], {%t};"},
    {"SurfaceLoadMissesStore", Kind::DataRace,
     "sust.b.2d.b32.trap [%out0, {4, %t}], {%t};\n + suld.b.2d.b32.trap {%r1}, [%out0, {8, %t}];\n - "
     "suld.b.2d.b32.trap {%r1}, [%out0, {4, %t}];"},
    // A sparse product reads 64 bytes of each column of B, here in four pieces that lie 4096 apart.
    {"SparseWgmmaReadsTwiceAsDeep", Kind::StageReleasedEarly, R"(
      shr.u32 %r7, %tile, 4; cvt.u64.u32 %d3, %r7; or.b64 %d3, %d3, 0x801000000; wgmma.fence.sync.aligned;
      wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {%f0, %f1, %f2, %f3}, %d3, %d3, %t, 0, 0, 1, 1, 0, 0;
      wgmma.commit_group.sync.aligned;
    + wgmma.wait_group.sync.aligned 0;
      bar.sync 0; @%first st.shared.u32 [%tile+12288], 1; wgmma.wait_group.sync.aligned 0;)",
     launch_of(128)},
};

INSTANTIATE_TEST_SUITE_P(TensorCompletion, CheckerTwins, testing::ValuesIn(kCompletionTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(TensorAllocation, CheckerTwins, testing::ValuesIn(kAllocationTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(BlockPairs, CheckerTwins, testing::ValuesIn(kPairTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(BlackwellNotes, CheckerTwins, testing::ValuesIn(kBlackwellNotes), name_of_twins);
INSTANTIATE_TEST_SUITE_P(LaunchControl, CheckerTwins, testing::ValuesIn(kCancelTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(OtherInstructions, CheckerTwins, testing::ValuesIn(kOtherInstructionTwins), name_of_twins);

// Warps 0 and 4 have the same lanes. Whichever runs first, the barrier belongs before the store.
TEST(BlackwellAdvice, AStoreOverAnotherWarpsLoadComesSecond) {
  for (const char* storing : {"setp.lt.u32 %p1, %t, 32;\n", "setp.ge.u32 %p1, %t, 128;\n"}) {
    const std::string body = std::string(START) + storing + "@!%p1 " LOAD WAIT_LD "@%p1 " STORE WAIT_ST FINISH;
    const Report report = check_body(body, launch_of(160));
    ASSERT_EQ(report.hazards.size(), 1) << summary_of(report);
    EXPECT_TRUE(report.hazards[0].message.starts_with("the load from tensor memory")) << summary_of(report);
  }
}

// Only block 40 differs, and only by what it keeps in tensor memory or by a size.
TEST(BlackwellShortcut, LeavesOutNoBlockThatDiffers) {
  const std::string special = "setp.eq.u32 %p0, %b, 40; selp.b32 %r2, 8, 0, %p0;\n";
  for (const char* body :
       {"tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {%r2};\n" WAIT_ST LOAD WAIT_LD
        "setp.ne.u32 %p0, %r1, 0; @%p0 st.shared.u32 [%tile], %t;\n",
        "@%first st.bulk.weak.shared::cta [%tile], %r2, 0; @%p2 ld.shared.u32 %r1, [%tile];\n",
        "sub.u32 %r3, 8, %r2; add.u32 %r3, %r3, %r6; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r3], {%t};\n" LOAD WAIT_ST
            WAIT_LD}) {
    const std::string kernel = START + special + body + FINISH;
    EXPECT_EQ(check_body(kernel, launch_of(64, 40), {.schedules = 2}).verdict, Verdict::Clean) << body;
    EXPECT_EQ(check_body(kernel, launch_of(64, 64), {.schedules = 2}).verdict, Verdict::Hazard) << body;
  }
}

#undef BEFORE
#undef AFTER
#undef SYNC
#undef SYNC_PAIR
#undef PREPARE
#undef ALLOC
#undef DEALLOC
#undef START
#undef FINISH
#undef START_PAIR
#undef FINISH_PAIR
#undef MMA
#undef MMA_OF_PAIR
#undef COPY
#undef COMMIT
#undef COMMIT_TO_PAIR
#undef AWAIT
#undef LOAD
#undef STORE
#undef WAIT_LD
#undef WAIT_ST
#undef TRY_CANCEL
#undef READ_RESPONSE
#undef PASS_TO_PEER
#undef SIGNAL_PEER
#undef RELEASE_SHARED
#undef ACQUIRE_SHARED
#undef LEAVE

}  // namespace
}  // namespace fenceline::checker
