#include "tests/analysis/checker/twins.h"

namespace fenceline::checker {
namespace {

#define INIT_BARRIER "@%first mbarrier.init.shared.b64 [%bar], 1;\n bar.sync 0;\n"
#define EXPECT_TILE "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 256;\n"
#define LOAD_TILE \
  "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%in0], 256, [%bar];\n"
#define STORE_TILE \
  "@%first cp.async.bulk.global.shared::cta.bulk_group [%out0], [%tile], 256;\n cp.async.bulk.commit_group;\n"
#define FILL_TILE "st.shared.u32 [%own], %t;\n fence.proxy.async; bar.sync 0;\n"
#define MEET_CLUSTER "barrier.cluster.arrive; barrier.cluster.wait;\n"
// Both matrices start at `tile`, with no swizzle.
#define DESCRIBE_TILE "shr.u32 %r7, %tile, 4; cvt.u64.u32 %d3, %r7; or.b64 %d3, %d3, 0x1000080000;\n"
#define MULTIPLY "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, %d3, %d3, 0, 1, 1, 0, 0;\n"
#define START_WGMMA DESCRIBE_TILE "wgmma.fence.sync.aligned;\n" MULTIPLY "wgmma.commit_group.sync.aligned;\n"

const Twins kBulkTwins[] = {
    {"UnreadStoreOverwritten", Kind::MissingProxyFence, INIT_BARRIER R"(
      st.shared.u32 [%own], %t; bar.sync 0;
      ld.shared.u32 %r1, [%mirror];
    + fence.proxy.async;
      bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)"},
    {"StoreReadOnlyByItsThreadOverwritten", Kind::MissingProxyFence, INIT_BARRIER R"(
      st.shared.u32 [%own], %t; ld.shared.u32 %r1, [%own]; st.global.u32 [%out], %r1;
    + fence.proxy.async;
      bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)"},
    {"StoreReadBackOverwritten", Kind::MissingProxyFence, INIT_BARRIER R"(
      st.shared.u32 [%own], %t; bar.sync 0;
      ld.shared.u32 %r1, [%mirror]; st.global.u32 [%out], %r1;
    + fence.proxy.async;
      bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)",
     launch_of(64), true},
    {"BarrierCompletesNoLoad", Kind::MissingWait, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
    + WAIT(%bar, 0)
      bar.sync 0;
      ld.shared.u32 %r1, [%own];)"},
    {"OnlyTheLeaderWaits", Kind::MissingBarrier, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
      @!%first bra USE;
      WAIT(%bar, 0)
      USE:
    + bar.sync 0;
      ld.shared.u32 %r1, [%own];)"},
    {"TryWaitWithoutLoop", Kind::MissingWait, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
    + WAIT(%bar, 0)
    - mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0;
      ld.shared.u32 %r1, [%own];)"},
    {"WaitThatGivesUp", Kind::MissingWait, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
      AGAIN: mbarrier.test_wait.parity.shared.b64 %p0, [%bar], 0;
      add.u32 %r0, %r0, 1; setp.ge.or.u32 %p0, %r0, 100, %p0; @!%p0 bra AGAIN;
    + WAIT(%bar, 0)
      ld.shared.u32 %r1, [%own];)"},
    {"RelaxedWait", Kind::MissingAcquire, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
      WAIT(%bar, 0, .relaxed.cta)
    + fence.acq_rel.cta;
      ld.shared.u32 %r1, [%own];)"},
    {"ParityOfFreshBarrier", Kind::WrongParity, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
    + WAIT(%bar, 0)
    - WAIT(%bar, 1)
      ld.shared.u32 %r1, [%own];)"},
    {"ParityNeverFlips", Kind::WrongParity, INIT_BARRIER "ROUND:\n" EXPECT_TILE LOAD_TILE R"(
      and.b32 %r2, %r0, 1;
    + WAIT(%bar, %r2)
    - WAIT(%bar, 0)
      ld.shared.u32 %r1, [%own];
      fence.proxy.async; bar.sync 0;
      add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 2; @%p0 bra ROUND;)"},
    {"RefillBeforeSlowReaders", Kind::StageRefilled, INIT_BARRIER EXPECT_TILE LOAD_TILE R"(
      WAIT(%bar, 0)
      bar.sync 0;
      ld.shared.u32 %r1, [%own];
    + fence.proxy.async; bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 1)"},
    {"StoreOvertakenByBulkStore", Kind::MissingBarrier, R"(
      bar.sync 0;
      st.shared.u32 [%own], %t;
      fence.proxy.async;
    + bar.sync 0;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"ProducerRunsAhead", Kind::StageRefilled, "@%first mbarrier.init.shared.b64 [%bar+8], 32;\n" INIT_BARRIER R"(
      ROUND: and.b32 %r2, %r0, 1; xor.b32 %r3, %r2, 1;
      setp.ge.u32 %p1, %t, 32; @%p1 bra CONSUME; @!%first bra END;
    + WAIT(%bar+8, %r3)
      )" EXPECT_TILE LOAD_TILE R"(
      bra NEXT;
      CONSUME:
      WAIT(%bar, %r2)
      ld.shared.u32 %r1, [%own]; fence.proxy.async;
      mbarrier.arrive.shared.b64 _, [%bar+8];
      NEXT: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra ROUND;)"},
    {"ExpectsTooMuch", Kind::WrongExpectedBytes, INIT_BARRIER "+" EXPECT_TILE R"(
    - @%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 512;
      )" LOAD_TILE R"(
      WAIT(%bar, 0)
      ld.shared.u32 %r1, [%own];)"},
    {"ExpectsOneOfTwoCopies", Kind::WrongExpectedBytes, INIT_BARRIER R"(
    + @%first mbarrier.expect_tx.shared.b64 [%bar], 256;
      )" EXPECT_TILE LOAD_TILE R"(
      @%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%tile+256], [%in0], 256, [%bar];
      WAIT(%bar, 0)
      ld.shared.u32 %r1, [%own+256];)"},
    {"NoBarrierAfterInit", Kind::MissingBarrier, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
    + bar.sync 0;
      mbarrier.arrive.shared.b64 _, [%bar];)"},
    {"StoreThenBulkStore", Kind::MissingProxyFence, R"(
      st.shared.u32 [%own], %t;
    + fence.proxy.async.shared::cta;
      bar.sync 0;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"FenceOfTheWrongSpace", Kind::MissingProxyFence, R"(
      st.shared.u32 [%own], %t;
      bar.sync 0;
    + fence.proxy.async;
    - fence.proxy.async.global;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"OnlyTheLeaderFences", Kind::MissingProxyFence, R"(
      st.shared.u32 [%own], %t;
    + fence.proxy.async;
    - @%first fence.proxy.async;
      bar.sync 0;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"LoadThenRefill", Kind::MissingProxyFence, FILL_TILE INIT_BARRIER R"(
      ld.shared.u32 %r1, [%own];
      add.u32 %r2, %r1, 1; st.global.u32 [%out], %t;
    + fence.proxy.async;
      bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)\n st.global.u32 [%out], %r2;"},
    {"StoredLoadThenRefill", Kind::MissingProxyFence, FILL_TILE INIT_BARRIER R"(
      ld.shared.u32 %r1, [%own];
      add.u32 %r2, %r1, 1; st.global.u32 [%out], %r2;
    + fence.proxy.async;
      bar.sync 0;
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)",
     launch_of(64), true},
    {"SourceReusedAfterOthersWait", Kind::SourceReused, FILL_TILE STORE_TILE R"(
      cp.async.bulk.wait_group.read 0;
    + bar.sync 0;
      st.shared.u32 [%own], %t;)"},
    {"PublishedAfterReadWait", Kind::PublishedEarly, FILL_TILE R"(
      @!%b0 bra READ;
      )" STORE_TILE R"(
    + cp.async.bulk.wait_group 0;
    - cp.async.bulk.wait_group.read 0;
      @%first st.release.gpu.u32 [%flag], 1;
      bra END;
      READ: ld.acquire.gpu.u32 %r1, [%flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra READ;
      ld.global.u32 %r1, [%out];)",
     launch_of(64, 2)},
    {"WholeWarpStoresOneTile", Kind::SameValueStores, FILL_TILE R"(
    - setp.lt.u32 %first, %t, 32;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;",
     launch_of(64), true},
    {"TwoWarpsStoreOneTile", Kind::CopyInFlight, FILL_TILE R"(
    - and.b32 %r1, %t, 31; setp.eq.u32 %first, %r1, 0;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"LanesStoreTwoTilesToOnePlace", Kind::CopyInFlight, FILL_TILE R"(
    - setp.lt.u32 %first, %t, 2; mad.lo.u32 %tile, %t, 256, %tile;
      )" STORE_TILE "cp.async.bulk.wait_group.read 0;"},
    {"EveryThreadInitializes", Kind::SameValueStores, R"(
    - setp.ge.u32 %first, %t, 0;
      )" INIT_BARRIER,
     launch_of(64), true},
    {"LastOneOutInvalidates", Kind::MbarrierMisuse, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
      bar.sync 0;
      mbarrier.arrive.shared.b64 _, [%bar];
      WAIT(%bar, 0)
    + atom.acq_rel.cta.add.u32 %r1, [%flag], 1;
    - atom.acquire.cta.add.u32 %r1, [%flag], 1;
      setp.eq.u32 %p0, %r1, 63; @%p0 mbarrier.inval.shared.b64 [%bar];)",
     launch_of(64), true},
    {"InvalidatedUnderWaiters", Kind::MbarrierMisuse, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
      bar.sync 0;
      mbarrier.arrive.shared.b64 _, [%bar];
      WAIT(%bar, 0)
    + bar.sync 0;
      @%first mbarrier.inval.shared.b64 [%bar];)"},
    {"ExitBeforeSourceIsRead", Kind::EarlyExit, FILL_TILE STORE_TILE "+ cp.async.bulk.wait_group.read 0;"},
};

const Twins kWgmmaTwins[] = {
    {"TileReusedBeforeWait", Kind::StageReleasedEarly, START_WGMMA R"(
    + wgmma.wait_group.sync.aligned 0;
      bar.sync 0;
    - wgmma.wait_group.sync.aligned 0;
      st.shared.u32 [%own], %t;)",
     launch_of(128)},
    {"TileReusedWithNoBarrier", Kind::StageReleasedEarly, START_WGMMA R"(
      wgmma.wait_group.sync.aligned 0;
    + bar.sync 0;
      st.shared.u32 [%own], %t;)",
     launch_of(128)},
    {"StoreThenWgmma", Kind::MissingProxyFence, R"(
      st.shared.u32 [%own], %t;
    + fence.proxy.async;
      bar.sync 0;
      )" START_WGMMA "wgmma.wait_group.sync.aligned 0;",
     launch_of(128)},
    {"CopyThenWgmma", Kind::MissingProxyFence, R"(
      cp.async.ca.shared.global [%own], [%in], 4;
      cp.async.wait_all;
    + fence.proxy.async;
      bar.sync 0;
      )" START_WGMMA "wgmma.wait_group.sync.aligned 0;",
     launch_of(128), true},
    {"AccumulatorReadEarly", Kind::RegistersInFlight, R"(
      mad.lo.u32 %r1, %t, 16, %tile; st.shared.v4.u32 [%r1], {0, 0, 0, 0}; fence.proxy.async; bar.sync 0;
      )" START_WGMMA R"(
    + wgmma.wait_group.sync.aligned 0;
      st.global.f32 [%out], %f0;
      st.global.f32 [%out+512], %f1;
      wgmma.wait_group.sync.aligned 0;)",
     launch_of(128)},
    {"NoWgmmaFence", Kind::MissingWgmmaFence, DESCRIBE_TILE "+ wgmma.fence.sync.aligned;\n" MULTIPLY R"(
      wgmma.commit_group.sync.aligned;
      wgmma.wait_group.sync.aligned 0;)",
     launch_of(128)},
    {"OneThreadReleasesForItsWarpgroup", Kind::StageReleasedEarly, R"(
    + @%first mbarrier.init.shared.b64 [%bar+8], 128;
    - @%first mbarrier.init.shared.b64 [%bar+8], 1;
      )" INIT_BARRIER R"(
      setp.ge.u32 %p1, %t, 128; @%p1 bra PRODUCE;
      )" START_WGMMA R"(
      wgmma.wait_group.sync.aligned 0;
    + mbarrier.arrive.shared.b64 _, [%bar+8];
    - @%first mbarrier.arrive.shared.b64 _, [%bar+8];
      bra END;
      PRODUCE: setp.eq.u32 %first, %t, 128;
      WAIT(%bar+8, 0)
      )" EXPECT_TILE LOAD_TILE "WAIT(%bar, 0)",
     launch_of(160), true},
};

const Twins kClusterTwins[] = {
    {"BlockBarrierAcrossBlocks", Kind::MissingBarrier, MEET_CLUSTER R"(
      xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r2, %own, %r1;
      st.shared.u32 [%own], %t;
    + barrier.cluster.arrive; barrier.cluster.wait;
    - bar.sync 0;
      ld.shared::cluster.u32 %r3, [%r2];
      )" MEET_CLUSTER,
     launch_of(64, 2, 2)},
    {"ExitWhilePeerReads", Kind::EarlyExit, MEET_CLUSTER R"(
      xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r2, %own, %r1;
      ld.shared::cluster.u32 %r3, [%r2];
    + )" MEET_CLUSTER,
     launch_of(64, 2, 2)},
    {"ExitAfterOnlyTheLaterOfTwoRemoteArrivals", Kind::EarlyExit,
     "@%first mbarrier.init.shared.b64 [%bar], 64; @%first mbarrier.init.shared.b64 [%bar+8], 64;\n" MEET_CLUSTER R"(
      @%b0 bra OWNER;
      mapa.shared::cluster.u32 %r2, %bar, 0;
      mbarrier.arrive.shared::cluster.b64 _, [%r2];
      mbarrier.arrive.shared::cluster.b64 _, [%r2+8];
      ret;
      OWNER: add.u32 %r3, %bar, 8;
    + WAIT(%bar, 0)
      WAIT(%r3, 0))",
     launch_of(64, 2, 2)},
    {"ReleaseOfAVectorLeavesOutItsOtherElements", Kind::DataRace, R"(
      @!%first bra DONE;
      @!%b0 bra READ;
    - st.release.gpu.global.v2.u32 [%flag], {1, 1};
    + st.relaxed.gpu.global.u32 [%flag], 1; st.release.gpu.global.u32 [%flag+4], 1;
      bra DONE;
      READ: ld.acquire.gpu.global.u32 %r1, [%flag+4]; setp.eq.u32 %p0, %r1, 0; @%p0 bra READ;
      ld.global.u32 %r2, [%flag];
      DONE:)",
     launch_of(32, 2)},
    {"PeerMayNotHaveStarted", Kind::MissingBarrier, "+" MEET_CLUSTER R"(
      xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r2, %own, %r1;
      st.shared::cluster.u32 [%r2], %t;
      )" MEET_CLUSTER,
     launch_of(64, 2, 2)},
    {"RemoteArrivalAtBlockScope", Kind::NarrowScope, "mbarrier.init.shared.b64 [%bar], 1;\n" MEET_CLUSTER R"(
      @!%b0 bra READ;
      st.global.u32 [%out], 1;
      mapa.shared::cluster.u32 %r2, %bar, 1;
    + mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2];
    - mbarrier.arrive.shared::cluster.b64 _, [%r2];
      bra END;
      READ:
      WAIT(%bar, 0, .acquire.cluster)
      ld.global.u32 %r1, [%out];)",
     launch_of(1, 2, 2)},
    {"RelaxedArrivalWithNoInitFence", Kind::MissingBarrier, R"(
      @%first mbarrier.init.shared.b64 [%bar], 64;
    + fence.mbarrier_init.release.cluster;
      barrier.cluster.arrive.relaxed; barrier.cluster.wait;
      xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r2, %bar, %r1;
      mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2];
      WAIT(%bar, 0, .acquire.cluster))",
     launch_of(64, 2, 2)},
    {"InitFencePublishesNoData", Kind::MissingBarrier, R"(
      st.shared.u32 [%own], %t;
      fence.mbarrier_init.release.cluster;
    + barrier.cluster.arrive;
    - barrier.cluster.arrive.relaxed;
      barrier.cluster.wait;
      ld.shared.u32 %r3, [%mirror];)",
     launch_of(64, 2, 2)},
};

// The map describes 64 words of `in`, and is built at `flag`.
#define BUILD_MAP                                                           \
  "@!%first bra BUILT;\n"                                                   \
  "tensormap.replace.tile.global_address.global.b1024.b64 [%flag], %in0;\n" \
  "tensormap.replace.tile.rank.global.b1024.b32 [%flag], 0;\n"              \
  "tensormap.replace.tile.box_dim.global.b1024.b32 [%flag], 0, 64;\n"       \
  "tensormap.replace.tile.global_dim.global.b1024.b32 [%flag], 0, 64;\n"    \
  "tensormap.replace.tile.element_stride.global.b1024.b32 [%flag], 0, 1;\n" \
  "tensormap.replace.tile.elemtype.global.b1024.b32 [%flag], 2;\n"
#define USE_MAP                                                                                                   \
  "BUILT:\n" INIT_BARRIER EXPECT_TILE                                                                             \
  "@%first cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%tile], [%flag, {%r0}], " \
  "[%bar];\n WAIT(%bar, 0)"

const Twins kTensorMapTwins[] = {
    {"NoRelease", Kind::MissingTensorMapFence, BUILD_MAP R"(
    + fence.proxy.tensormap::generic.release.gpu;
      fence.proxy.tensormap::generic.acquire.gpu [%flag], 128;
      )" USE_MAP},
    {"NoAcquire", Kind::MissingTensorMapFence, BUILD_MAP R"(
      fence.proxy.tensormap::generic.release.gpu;
    + fence.proxy.tensormap::generic.acquire.gpu [%flag], 128;
    - fence.proxy.tensormap::generic.acquire.gpu [%flag+128], 128;
      )" USE_MAP},
};

#undef INIT_BARRIER
#undef EXPECT_TILE
#undef LOAD_TILE
#undef STORE_TILE
#undef FILL_TILE
#undef MEET_CLUSTER
#undef DESCRIBE_TILE
#undef MULTIPLY
#undef START_WGMMA
#undef BUILD_MAP
#undef USE_MAP

INSTANTIATE_TEST_SUITE_P(Bulk, CheckerTwins, testing::ValuesIn(kBulkTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(Wgmma, CheckerTwins, testing::ValuesIn(kWgmmaTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(Clusters, CheckerTwins, testing::ValuesIn(kClusterTwins), name_of_twins);
INSTANTIATE_TEST_SUITE_P(TensorMaps, CheckerTwins, testing::ValuesIn(kTensorMapTwins), name_of_twins);

}  // namespace
}  // namespace fenceline::checker
