#include <gmock/gmock.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "tests/analysis/interpreter/trial.h"

namespace fenceline::interpreter::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// For one warp. %d1 describes `tile`: K-major with no swizzle, 128 bytes to the second half of K, 256 to the next rows.
std::string with_tensor_memory(const std::string& body) {
  return kernel_around(
      "setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [full], 1;"
      " shr.u32 %r19, %s, 4; cvt.u64.u32 %d1, %r19; or.b64 %d1, %d1, 0x401000080000;"
      " tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [tile+16380], 32;\n" +
      body + "\n st.global.u32 [%mine], %r1; tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 32;");
}

const std::string kCommitAndWait =
    " @%p0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [full];"
    " AGAIN: mbarrier.try_wait.parity.shared.b64 %p1, [full], 0; @!%p1 bra AGAIN;";
// Cell (lane, column) holds 100 * lane + column, for 8 columns.
const std::string kNumberCells =
    "mul.lo.u32 %r2, %t, 100; add.u32 %r3, %r2, 1; add.u32 %r4, %r2, 2; add.u32 %r5, %r2, 3; add.u32 %r6, %r2, 4;"
    " add.u32 %r7, %r2, 5; add.u32 %r8, %r2, 6; add.u32 %r9, %r2, 7;"
    " tcgen05.st.sync.aligned.32x32b.x8.b32 [0], {%r2, %r3, %r4, %r5, %r6, %r7, %r8, %r9};"
    " tcgen05.wait::st.sync.aligned;";

std::vector<std::uint32_t> tensor_results(const std::string& body, const Schedule& schedule = {.simulates = true}) {
  Trial trial(with_tensor_memory(body), block_of(32), schedule);
  EXPECT_EQ(trial.trouble(), "");
  std::vector<std::uint32_t> results = trial.read(32);
  EXPECT_FALSE(trial.read_unknown);
  return results;
}

TEST(TensorMemoryValues, EachShapeGivesAThreadItsCells) {
  const auto of_thread_23 = [](const std::string& load) {
    return tensor_results(kNumberCells + "tcgen05.ld" + load)[23];
  };
  EXPECT_EQ(of_thread_23(".sync.aligned.32x32b.x2.b32 {%r0, %r1}, [2];"), 2303U);
  EXPECT_EQ(of_thread_23(".sync.aligned.16x64b.x2.b32 {%r0, %r1}, [0];"), 1303U);
  EXPECT_EQ(of_thread_23(".sync.aligned.16x128b.x1.b32 {%r0, %r1}, [0x100000];"), 2903U);
  EXPECT_EQ(of_thread_23(".sync.aligned.16x256b.x1.b32 {%r0, %r1, %r2, %r3}, [0];"), 507U);
  EXPECT_EQ(of_thread_23(".sync.aligned.16x32bx2.x2.b32 {%r0, %r1}, [0], 4;"), 705U);
  EXPECT_EQ(of_thread_23(".sync.aligned.32x32b.x1.pack::16b.b32 {%r1}, [0];"), 2301U << 16 | 2300U);
  EXPECT_EQ(of_thread_23(".red.sync.aligned.32x32b.x2.max.u32 {%r2, %r3}, %r1, [4];"), 2305U);
}

TEST(TensorMemoryValues, ShiftMovesAllRowsButTheLast) {
  const std::vector<std::uint32_t> rows =
      tensor_results(kNumberCells + "@%p0 tcgen05.shift.cta_group::1.down [0];" + kCommitAndWait +
                     "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [7];");
  EXPECT_THAT((std::vector{rows[0], rows[30], rows[31]}), ElementsAre(107, 3107, 3107));
}

// Row r of the matrix at `tile` has the byte r at the start of the second half of K, and zeros elsewhere.
const std::string kNumberRows =
    "shr.u32 %r2, %t, 3; and.b32 %r3, %t, 7; mad.lo.u32 %r2, %r2, 256, %s; mad.lo.u32 %r2, %r3, 16, %r2;"
    " st.shared.u32 [%r2+128], %t; fence.proxy.async; bar.sync 0;";

TEST(TensorMemoryValues, CopyFollowsTheDescriptor) {
  const std::string body = kNumberRows + "@%p0 tcgen05.cp.cta_group::1.128x256b [0], %d1;" + kCommitAndWait +
                           "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [4];";
  for (const bool simulates : {false, true}) {
    EXPECT_EQ(tensor_results(body, {.simulates = simulates})[21], 21U);
  }
}

const std::string kIntegerProduct = "@%p0 tcgen05.mma.cta_group::1.kind::i8 [0], %d1, %d1, 0x8020020, 1;";

TEST(TensorMemoryValues, TheSimulatorAddsTheProduct) {
  EXPECT_EQ(tensor_results(kNumberCells + kNumberRows + kIntegerProduct + kCommitAndWait +
                           "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [5];")[21],
            2105U + 21 * 5);
}

TEST(TensorMemoryValues, ALoadCanOvertakeTheProduct) {
  EXPECT_EQ(tensor_results(kNumberCells + kNumberRows + kIntegerProduct +
                           "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [5]; tcgen05.wait::ld.sync.aligned;" +
                           kCommitAndWait)[21],
            2105U);
}

// The tensor's word n holds n + 1.
std::vector<std::uint32_t> loaded_tile(TensorMapArgument map, const std::string& mode, const std::string& operands,
                                       std::uint32_t bytes, std::size_t words) {
  std::vector<std::uint32_t> tensor(256);
  std::iota(tensor.begin(), tensor.end(), 1);
  map.base = {"tensor"};
  Launch launch = block_of(1);
  launch.arguments = {{"1", std::nullopt, map}};
  launch.buffers = {buffer_holding("tensor", tensor)};
  const std::string size = std::to_string(bytes);
  std::string text = kernel_around(
      "ld.param.u64 %d1, [map]; mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], " +
      size + "; cp.async.bulk.tensor." + mode + ".shared::cluster.global.mbarrier::complete_tx::bytes [%s], " +
      operands +
      "; AGAIN: mbarrier.try_wait.parity.shared.b64 %p1, [full], 0; @!%p1 bra AGAIN;"
      " cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], " +
      std::to_string(std::max<std::size_t>(words * 4, 256)) + ";");
  text.insert(text.find(')'), ", .param .u64 map");
  Trial trial(text, launch);
  EXPECT_EQ(trial.trouble(), "");
  return trial.read(words);
}

std::vector<std::uint32_t> every_fourth(const std::vector<std::uint32_t>& words) {
  std::vector<std::uint32_t> starts;
  for (std::size_t at = 0; at < words.size(); at += 4) starts.push_back(words[at]);
  return starts;
}

TEST(TensorCopyModes, GatherTakesFourRows) {
  EXPECT_THAT(every_fourth(loaded_tile({.element_bytes = 4, .sizes = {8, 10}, .box = {4, 1}}, "2d.tile::gather4",
                                       "[%d1, {4, 2, 9, 10, 0}], [full]", 64, 16)),
              ElementsAre(21, 77, 0, 5));
}

// A filter of 3 over two images of 3 pixels, padded by 1, at its offset 0.
TEST(TensorCopyModes, Im2colWalksTheBoundingBox) {
  const TensorMapArgument map{
      .element_bytes = 4, .sizes = {4, 3, 2}, .box = {4, 6}, .lower_corner = {-1}, .upper_corner = {-1}};
  EXPECT_THAT(every_fourth(loaded_tile(map, "3d.im2col", "[%d1, {0, -1, 0}], [full], {0}", 96, 24)),
              ElementsAre(0, 1, 5, 0, 13, 17));
  EXPECT_THAT(every_fourth(loaded_tile(map, "3d.im2col", "[%d1, {0, 0, 0}], [full], {2}", 96, 24)),
              ElementsAre(9, 0, 17, 21, 0, 0));
}

// Two images of 2 rows of 3 pixels: it takes row 1 of each, and a halo of one pixel.
TEST(TensorCopyModes, WideIm2colStaysInOneRowOfEachImage) {
  const TensorMapArgument map{
      .element_bytes = 4, .sizes = {4, 3, 2, 2}, .box = {4, 4}, .lower_corner = {-1}, .upper_corner = {-1}};
  EXPECT_THAT(every_fourth(loaded_tile(map, "4d.im2col::w", "[%d1, {0, -1, 1, 0}], [full], {1, 0}", 80, 20)),
              ElementsAre(0, 13, 17, 0, 37));
  EXPECT_THAT(every_fourth(loaded_tile(map, "4d.im2col::w", "[%d1, {0, -1, 1, 0}], [full], {0, 1}", 64, 16)),
              ElementsAre(13, 17, 21, 37));
}

// One row of 64 pixels, so only the first two parts lie in the tensor.
TEST(TensorCopyModes, WideIm2colOf128HasAHaloAfterEvery32Pixels) {
  const TensorMapArgument map{
      .element_bytes = 4, .sizes = {4, 64, 1}, .box = {4, 1}, .lower_corner = {0}, .upper_corner = {0}};
  const std::vector<std::uint32_t> rows =
      every_fourth(loaded_tile(map, "3d.im2col::w::128", "[%d1, {0, 0, 0}], [full], {2, 0}", 136 * 16, 37 * 4));
  EXPECT_THAT(std::vector(rows.begin() + 31, rows.end()), ElementsAre(125, 129, 133, 129, 133, 137));
}

TEST(TensorCopyModes, PaddedElementsLeaveGaps) {
  const TensorMapArgument map{.sizes = {128}, .box = {128}, .packing = TensorMapArgument::Packing::B4x16Padded};
  EXPECT_THAT(loaded_tile(map, "1d", "[%d1, {0}], [full]", 64, 8), ElementsAre(1, 2, 0, 0, 3, 4, 0, 0));
}

TEST(StackInstructions, ACalleeLeavesAllocatedBytesAlone) {
  Trial trial(kernel_around("stacksave.u64 %d2; alloca.u64 %d1, 40, 8; st.local.u32 [%d1], 7; call scribble;"
                            " ld.local.u32 %r1, [%d1]; stackrestore.u64 %d2; alloca.u64 %d3, 8;"
                            " setp.eq.u64 %p0, %d1, %d3; @%p0 st.global.u32 [%mine], %r1;",
                            ".func scribble() { .local .b32 own; .reg .b64 %a; st.local.u32 [own], 1; alloca.u64 %a, "
                            "8; st.local.u32 [%a], 2; ret; }\n"),
              block_of(2));
  EXPECT_EQ(trial.trouble(), "");
  EXPECT_THAT(trial.read(2), Each(7));
}

TEST(WarpReduction, TakesMagnitudes) {
  Trial trial(
      kernel_around(
          "cvt.rn.f32.u32 %r1, %t; neg.f32 %r1, %r1; redux.sync.max.abs.f32 %r1, %r1, -1; st.global.u32 [%mine], %r1;"),
      block_of(32));
  EXPECT_THAT(trial.read<float>(32), Each(31.0F));
}

TEST(Multimem, ReachesEveryCopy) {
  const ptx::Module module = ptx::read_module(
      kernel_around("multimem.red.global.add.u32 [%out], 5; multimem.ld_reduce.global.add.u32 %r1, [%out];"
                    " multimem.st.global.u32 [%out+4], %r1; ld.global.u32 %r1, [%out];"),
      "k.ptx");
  Memory memory;
  Buffers buffers(memory);
  const Program program = link(module, module.kernel(""), load_variables(module, memory));
  buffers.set_parameters(program, bind_arguments(*program.kernel, block_of(1)));
  const std::vector<Place> copies{memory.add_region({}), memory.add_region({})};
  memory.regions()[region_of(buffers.address_of({"arg 0"}))].copies = copies;
  memory.store(copies[1], 4, {100});
  const Outcome outcome = run(program, shape_of(program, block_of(1)), memory, {}, {1000, 1 << 20});
  for (const Place copy : copies) EXPECT_EQ(memory.load(copy + 4, 4).bits, 110U);
  ASSERT_EQ(outcome.faults.size(), 1U);
  EXPECT_THAT(outcome.faults[0].detail, ::testing::HasSubstr("only multimem instructions may use"));
}

}  // namespace
}  // namespace fenceline::interpreter::testing
