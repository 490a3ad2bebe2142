// mbarriers, bulk and tensor copies, clusters and wgmma, judged by the data that they move.
#include <gmock/gmock.h>

#include <numeric>

#include "analysis/interpreter/ops/matrix_descriptor.h"
#include "support/files.h"
#include "support/random.h"
#include "tests/analysis/interpreter/trial.h"

namespace fenceline::interpreter::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kInitFull = "mbarrier.init.shared.b64 [full], 1;";
const std::string kAwaitFull = "again: mbarrier.try_wait.parity.shared.b64 %p0, [full], 0; @!%p0 bra again;";

std::string expect_bytes_on_full(int bytes) {
  return "mbarrier.arrive.expect_tx.shared.b64 _, [full], " + std::to_string(bytes) + ";";
}

// Triton chose these kernels' layouts for real hardware, so they multiply correctly only if ours are the same.
void expect_triton_product(const std::string& file) {
  constexpr int kSide = 64;
  constexpr int kDepth = 256;
  Random random(7);
  std::vector<std::uint16_t> a(kSide * kDepth);
  std::vector<std::uint16_t> b(a.size());
  for (std::uint16_t& element : a) element = encode_float(random.between(-2, 2), FloatFormat::F16);
  for (std::uint16_t& element : b) element = encode_float(random.between(-2, 2), FloatFormat::F16);
  std::vector<double> expected(kSide * kSide);
  for (int at = 0; at < kSide * kSide; ++at) {
    for (int k = 0; k < kDepth; ++k) {
      expected[at] += decode_float(a[at / kSide * kDepth + k], FloatFormat::F16) *
                      decode_float(b[k * kSide + at % kSide], FloatFormat::F16);
    }
  }
  const Launch launch{.block = Extent{128},
                      .arguments = {{"3", {}, Number{"64"}}, {"4", {}, Number{"64"}}, {"5", {}, Number{"256"}}},
                      .buffers = {buffer_holding("arg 0", a), buffer_holding("arg 1", b)}};
  Trial trial(read_text(file, 1 << 20), launch,
              {.turns = Schedule::Turns::Random, .landing = Schedule::Landing::Random, .simulates = true});
  EXPECT_EQ(trial.trouble(), "");
  std::vector<double> product;
  for (const std::uint16_t bits : trial.read<std::uint16_t>(expected.size(), "arg 2"))
    product.push_back(decode_float(bits, FloatFormat::F16));
  EXPECT_EQ(product, expected);
}

TEST(InterpretedKernels, TritonMultipliesThroughTensorMapsAndWgmma) {
  expect_triton_product("tests/data/interpreter/triton_matmul_tma.ptx");
}
TEST(InterpretedKernels, TritonMultipliesThroughCopiesAndMma) {
  expect_triton_product("tests/data/interpreter/triton_matmul_sm80.ptx");
}

TEST(MatrixDescriptors, FollowTheExamplesOfTheIsa) {
  const auto descriptor = [](std::uint64_t leading, std::uint64_t stride, std::uint64_t mode, bool is_mn_major) {
    return MatrixDescriptor(leading << 16 | stride << 32 | mode << 62, is_mn_major);
  };
  // ((8,2),(4,4)):((4,32),(1,64)) of tf32, at row 9 and k = 5.
  EXPECT_EQ(descriptor(16, 8, 0, false).address(9, 20), (4 + 32 + 1 + 64) * 4);
  // Swizzle<1,4,3> of ((8,2),(4,4)):((8,64),(1,4)), at row 12 and k = 0.
  EXPECT_EQ(descriptor(1, 16, 3, false).address(12, 0), (4 * 8 + 64) * 4 ^ 16);
  // ((8,1,2),(8,2)):((1,8,64),(8,128)) of bf16, at row 9 and k = 10.
  EXPECT_EQ(descriptor(16, 8, 0, true).address(9, 20), (1 + 64 + 2 * 8 + 128) * 2);
  // Swizzle<2,4,3> of ((8,4,2),(8,2)):((1,8,256),(32,512)), at row 40 and k = 12.
  EXPECT_EQ(descriptor(32, 64, 2, true).address(40, 24), (8 + 256 + 4 * 32 + 512) * 2 ^ 32);
}

// Parameter 0 points at a map of 10 by 3 words that count from 1; the tile's first eight words go to "result".
std::vector<std::uint32_t> tile_at(const std::string& corner) {
  std::vector<std::uint32_t> tensor(36);
  std::iota(tensor.begin(), tensor.end(), 1);
  std::string text =
      kernel_around(kInitFull + expect_bytes_on_full(32) +
                    "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%out, " +
                    corner + "], [full];" + kAwaitFull +
                    "ld.param.u64 %d0, [result]; cp.async.bulk.global.shared::cta.bulk_group [%d0], [%s], 32;");
  text.insert(text.find(") {"), ", .param .u64 result");
  const TensorMapArgument map{.base = {"tensor"}, .element_bytes = 4, .sizes = {10, 3}, .strides = {48}, .box = {4, 2}};
  Trial trial(text, {.block = Extent{1}, .arguments = {{"0", {}, map}}, .buffers = {buffer_holding("tensor", tensor)}});
  EXPECT_EQ(trial.trouble(), "");
  return trial.read(8, "arg 1");
}

TEST(TensorCopies, FillWhatLiesOutsideTheTensorWithZeros) {
  EXPECT_THAT(tile_at("{4, 1}"), ElementsAre(17, 18, 19, 20, 29, 30, 31, 32));
  EXPECT_THAT(tile_at("{8, 2}"), ElementsAre(33, 34, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(tile_at("{0, -1}"), ElementsAre(0, 0, 0, 0, 1, 2, 3, 4));
}

TEST(Clusters, AMulticastReachesEachBlockAndItsMbarrier) {
  const std::string body =
      kInitFull + expect_bytes_on_full(16) +
      "barrier.cluster.arrive; barrier.cluster.wait; mov.u32 %r1, %cluster_ctarank; setp.eq.u32 %p1, %r1, 1;"
      "@%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%s], [%out+16], 16, "
      "[full], 3;" +
      kAwaitFull +
      "ld.shared.u32 %r0, [%s+4]; mad.wide.u32 %d0, %r1, 4, %out; st.global.u32 [%d0], %r0; barrier.cluster.arrive; "
      "barrier.cluster.wait;";
  const Launch launch{.block = Extent{1},
                      .cluster = Extent{2},
                      .buffers = {buffer_holding<std::uint32_t>("arg 0", {0, 0, 0, 0, 0, 42})}};
  for (const bool simulates : {false, true}) {
    Trial trial(kernel_around(body), launch, {.simulates = simulates});
    EXPECT_EQ(trial.trouble(), "");
    EXPECT_THAT(trial.read(2), ElementsAre(42, 42));
  }
}

TEST(Clusters, AnAsynchronousStoreReachesThePeer) {
  const std::string body = kInitFull + expect_bytes_on_full(4) +
                           "barrier.cluster.arrive; barrier.cluster.wait; mov.u32 %r1, %cluster_ctarank; xor.b32 %r2, "
                           "%r1, 1; add.u32 %r5, %r1, 7;"
                           "mapa.shared::cluster.u32 %r3, %s, %r2; mapa.shared::cluster.u32 %r4, full, %r2;"
                           "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r3], %r5, [%r4];" +
                           kAwaitFull +
                           "ld.shared.u32 %r0, [%s]; mad.wide.u32 %d0, %r1, 4, %out; st.global.u32 [%d0], %r0; "
                           "barrier.cluster.arrive; barrier.cluster.wait;";
  Trial trial(kernel_around(body), {.block = Extent{1}, .cluster = Extent{2}}, {.simulates = true});
  EXPECT_THAT(trial.read(2), ElementsAre(8, 7));
}

TEST(Mbarriers, AWaitThatNeverEndsIsExplained) {
  const auto trouble = [](const std::string& body) {
    return Trial(kernel_around(kInitFull + body + kAwaitFull), block_of(1)).trouble();
  };
  const std::string copy =
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%out], 16, [full];";
  EXPECT_EQ(trouble(expect_bytes_on_full(16) + copy), "");
  EXPECT_THAT(trouble(expect_bytes_on_full(32) + copy), HasSubstr("expect 32 bytes, but 16 are copied"));
  EXPECT_THAT(trouble(expect_bytes_on_full(16) + copy + copy), HasSubstr("expect 16 bytes, but 32 are copied"));
  EXPECT_THAT(trouble(expect_bytes_on_full(0) + expect_bytes_on_full(0)), HasSubstr("waits for ever for parity 0"));
  EXPECT_THAT(trouble("cp.async.mbarrier.arrive.shared.b64 [full];"), HasSubstr("nobody arrives"));
  EXPECT_EQ(trouble("cp.async.mbarrier.arrive.noinc.shared.b64 [full];"), "");
}

TEST(WgmmaRegisters, AreLentUntilTheirWait) {
  const auto trouble = [](const std::string& body) {
    return Trial(kernel_around("mov.u64 %d0, 64; mov.pred %p0, 1;" + body), block_of(128)).trouble();
  };
  const std::string fence = "wgmma.fence.sync.aligned;";
  const std::string product =
      "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%r0, %r1, %r2, %r3}, %d0, %d0, %p0; "
      "wgmma.commit_group.sync.aligned;";
  const std::string wait = "wgmma.wait_group.sync.aligned 0;";
  const std::string use = "st.global.u32 [%mine], %r9;";
  EXPECT_EQ(trouble(fence + product + product + "mov.b32 %r9, %r0;" + wait + use), "");
  EXPECT_THAT(trouble(fence + product + "mov.b32 %r9, %r0;" + use + wait), HasSubstr("reads an accumulator before"));
  EXPECT_THAT(trouble(fence + product + "add.u32 %r1, %t, 1;" + wait), HasSubstr("writes a register of a wgmma"));
  EXPECT_THAT(trouble(product + wait), HasSubstr("no wgmma.fence"));
  EXPECT_THAT(trouble(fence + product + wait + "add.u32 %r1, %r1, 1;" + product),
              HasSubstr("since the last wgmma.fence"));
}

}  // namespace
}  // namespace fenceline::interpreter::testing
