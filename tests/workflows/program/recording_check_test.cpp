#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "analysis/recording/reader.h"
#include "results/check/formats.h"
#include "tests/workflows/program/made_recording.h"

namespace fenceline::workflows {
namespace {

using recording::kLegacyStream;
using recording::MemoryKind;
using recording::Synchronize;
using ::testing::HasSubstr;

class RecordedProgram : public ::testing::Test, public MadeRecording {
 protected:
  // The kinds of its hazards, or else its verdict.
  std::string outcome() {
    checked = check();
    text = check_text(checked);
    std::string kinds;
    for (const results::CheckedFile& file : files_of(checked)) {
      for (const results::FileFinding& hazard : file.hazards)
        kinds += (kinds.empty() ? "" : " ") + std::string(to_string(hazard.finding.kind));
    }
    return kinds.empty() ? std::string(to_string(checked.verdict())) : kinds;
  }
  const checker::Finding& first_between() const { return checked.between.hazards.at(0).finding; }

  int copy(Address to, Address from, recording::Handle stream, bool is_async = true) {
    return add(recording::Copy{.to = {to}, .from = {from}, .bytes = 128, .stream = stream, .is_async = is_async});
  }

  // One thread, which finds these first words in the two buffers.
  void signal(const std::string& kernel, int gpu, Address a, Address b, std::uint32_t round = 1, std::uint32_t at_a = 0,
              std::uint32_t at_b = 0) {
    recording::Launch call = launch(kernel, kLegacyStream, a, b, round, 1);
    call.contents = {words(a, {at_a, 0}), words(b, {at_b, 0})};
    device = gpu;
    add(call);
  }

  static constexpr Address kPageable = 0x550000000000;
  const Address x = allocate();
  const Address y = allocate();
  const Address pinned = allocate(1024, MemoryKind::Pinned);
  results::CheckedProgram checked;
  std::string text;
};

TEST_F(RecordedProgram, TwoStreamsClashToTheByteUntilAnEventOrdersThem) {
  const int first = add(launch("bounded", kOne, x, 0, 17));
  add(launch("fill", kOther, x + 68));
  EXPECT_EQ(outcome(), "clean") << text;
  const int second = add(launch("fill", kOther, x + 64));
  ASSERT_EQ(outcome(), "missing-stream-order") << text;
  EXPECT_EQ(first_between().bytes->offset, 64U);
  EXPECT_EQ(first_between().bytes->size, 4U);
  EXPECT_THAT(text, HasSubstr("bounded at main.cu:" + std::to_string(first)));
  EXPECT_THAT(text, HasSubstr("fill at main.cu:" + std::to_string(second)));
  order(kOne, kOther);
  add(launch("copy", kOther, y, x));
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

TEST_F(RecordedProgram, TheLegacyStreamOrdersOnlyTheBlockingStreamsOfItsDevice) {
  add(recording::CreateStream{20, false});
  add(launch("fill", 20, x));
  add(launch("fill", kLegacyStream, x));
  add(launch("fill", recording::kPerThreadStream, x));
  EXPECT_EQ(outcome(), "clean") << text;
  device = 1;
  add(launch("copy", kLegacyStream, y, x));
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

TEST_F(RecordedProgram, AMultimemAddressStandsForWhatIsBoundOnEachGpu) {
  const Address all = allocate(512);
  add(recording::CreateMemory{1, 2});
  add(recording::MapMemory{all, 512, 0, 1});
  add(recording::BindMulticast{1, 0, 0, x, 512});
  add(recording::CreateMemory{2});
  add(recording::BindMulticast{1, 0, 2, 256, 512});
  add(recording::MapMemory{y, 1024, 0, 2});
  add(launch("broadcast", kOne, all));
  add(launch("fill", kOther, y + 128));
  EXPECT_EQ(outcome(), "clean") << text;
  add(launch("fill", kOther, y + 256));
  ASSERT_EQ(outcome(), "missing-stream-order") << text;
  EXPECT_EQ(first_between().bytes->offset, 256U);
}

TEST_F(RecordedProgram, AMultimemAddressWithACopyInAnotherProcessIsNeverClean) {
  const Address all = allocate(512);
  add(recording::CreateMemory{1, 2});
  add(recording::BindMulticast{1, 0, 0, x, 512});
  add(recording::MapMemory{all, 512, 0, 1});
  add(launch("fill", kOne, x));
  EXPECT_EQ(outcome(), "clean") << text;
  add(launch("broadcast", kOne, all));
  EXPECT_EQ(outcome(), "inconclusive") << text;
  EXPECT_THAT(text, HasSubstr("in another process"));
}

TEST_F(RecordedProgram, TheHostMayRefillABufferOnlyAfterItsUpload) {
  add(recording::HostAccess{pinned, 128, true});
  copy(x, pinned, kOne);
  add(recording::RecordEvent{7, kOne});
  add(recording::HostAccess{pinned, 128, false});
  add(recording::HostAccess{pinned + 128, 4, true});
  add(Synchronize{Synchronize::With::Event, 7});
  add(recording::HostAccess{pinned, 4, true});
  EXPECT_EQ(outcome(), "clean") << text;
  copy(x, pinned, kOne);
  const int line = add(recording::HostAccess{pinned + 124, 8, true});
  ASSERT_EQ(outcome(), "buffer-reused") << text;
  EXPECT_EQ(first_between().second->site.position().line, line);
  EXPECT_EQ(first_between().bytes->size, 4U);
}

TEST_F(RecordedProgram, AWaitForAnotherStreamCompletesNoDownload) {
  copy(pinned, x, kOne);
  add(Synchronize{Synchronize::With::Stream, kOther});
  add(recording::HostAccess{pinned, 4, false});
  EXPECT_EQ(outcome(), "unfinished-copy") << text;
}

TEST_F(RecordedProgram, OnlySomeCopiesAreDoneWhenTheyReturn) {
  copy(x, pinned, kLegacyStream, false);
  add(launch("copy", kOne, y, x));
  add(Synchronize{});
  copy(kPageable, y, kLegacyStream, false);
  add(launch("fill", kOne, y));
  add(Synchronize{});
  EXPECT_EQ(outcome(), "clean") << text;
  for (const Address source : {kPageable, y}) {
    copy(x, source, kLegacyStream, false);
    add(launch("fill", kOne, x));
    add(Synchronize{});
  }
  EXPECT_EQ(outcome(), "unfinished-copy unfinished-copy") << text;
}

TEST_F(RecordedProgram, RowsOfPitchedCopiesMayInterleave) {
  const auto rows = [&](Address first, recording::Handle stream) {
    add(recording::Memset{{first, 64}, 32, 8, stream, true});
  };
  rows(x, kOne);
  rows(x + 32, kOther);
  EXPECT_EQ(outcome(), "clean") << text;
  rows(x + 33, kOther);
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

TEST_F(RecordedProgram, AFreeWaitsForTheDeviceButNothingMayFollowIt) {
  add(launch("fill", kOne, x));
  add(recording::Free{x});
  add(launch("fill", kOne, y, x));
  EXPECT_EQ(outcome(), "clean") << text;
  add(launch("copy", kOne, y, x));
  EXPECT_EQ(outcome(), "outside-allocation") << text;
}

TEST_F(RecordedProgram, StreamOrderedMemoryIsValidOnlyBetweenItsTwoCalls) {
  const Address pooled = allocate(1024, MemoryKind::StreamOrdered, kOne);
  add(launch("fill", kOne, pooled));
  add(recording::Free{pooled, kOne});
  add(recording::Allocate{pooled, 512, MemoryKind::StreamOrdered, kOther});
  add(launch("fill", kOther, pooled));
  EXPECT_EQ(outcome(), "clean") << text;
  order(kOther, kOne);
  add(launch("copy", kOne, y, pooled));
  add(recording::Free{pooled, kOther});
  EXPECT_EQ(outcome(), "outside-allocation") << text;
  EXPECT_THAT(text, HasSubstr("can release memory"));
}

TEST_F(RecordedProgram, TheFreeOfStreamOrderedMemoryDoesNotWait) {
  const Address pooled = allocate(1024, MemoryKind::StreamOrdered, kOne);
  add(launch("fill", kOne, pooled));
  add(recording::Free{pooled});
  EXPECT_THAT(outcome(), HasSubstr("outside-allocation")) << text;
}

TEST_F(RecordedProgram, AGraphOrdersOnlyAlongItsEdges) {
  recording::LaunchGraph graph{kOne, {{launch("fill", 0, x)}, {{}, {0}}, {launch("copy", 0, y, x), {1}}}};
  add(graph);
  add(graph);
  add(launch("fill", kOne, x));
  EXPECT_EQ(outcome(), "clean") << text;
  graph.nodes[2].after.clear();
  add(graph);
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
  graph.nodes[0].after = {2};
  add(graph);
  EXPECT_THROW(check(), InputError);
}

TEST_F(RecordedProgram, ACallbackTouchesMemoryInItsStreamsOrder) {
  copy(pinned, x, kOne);
  add(recording::HostFunction{kOne, 1});
  add(recording::HostFunction{kOther, 2});
  copy(pinned, x, kOne);
  add(recording::HostAccess{pinned, 4, false, 1});
  EXPECT_EQ(outcome(), "clean") << text;
  add(recording::HostAccess{pinned, 4, false, 2});
  EXPECT_THAT(outcome(), HasSubstr("unfinished-copy")) << text;
}

TEST_F(RecordedProgram, AtomicsOfConcurrentKernelsClashOnlyBeyondTheirScope) {
  add(launch("count", kOne, x));
  add(launch("count", kOther, x));
  EXPECT_EQ(outcome(), "clean") << text;
  device = 1;
  add(launch("count", kLegacyStream, x));
  EXPECT_THAT(outcome(), HasSubstr("missing-stream-order")) << text;
}

TEST_F(RecordedProgram, AProgrammaticLaunchIsOrderedByItsWait) {
  const auto dependent = [&](const std::string& kernel, Address to, Address from) {
    recording::Launch call = launch(kernel, kOne, to, from);
    call.is_programmatic = true;
    add(call);
  };
  add(launch("fill", kOne, x));
  dependent("copy_after_wait", y, x);
  dependent("gemm", y, x);
  dependent("copy_after_wait", x, y);
  EXPECT_EQ(outcome(), "inconclusive") << text;
  dependent("copy", y + 512, x);
  EXPECT_EQ(outcome(), "missing-grid-wait") << text;
}

TEST_F(RecordedProgram, ALaunchIsCheckedAgainOnlyIfWhatSteersItDiffers) {
  for (std::uint32_t turn = 0; turn < 3; ++turn) {
    add(launch("fill", kOne, x + 256 * turn, 0, turn));
    add(launch("bounded", kOne, y, 0, turn % 2));
  }
  EXPECT_EQ(outcome(), "clean") << text;
  EXPECT_EQ(checked.launches, 6U);
  EXPECT_EQ(checked.distinct.size(), 3U);
  for (const std::uint32_t second : {1, 1, 0}) {
    recording::Launch call = launch("scatter", kOne, x, y, 0, 2);
    call.contents = {words(y, {0, second})};
    add(call);
  }
  EXPECT_EQ(outcome(), "data-race") << text;
  EXPECT_EQ(checked.distinct.size(), 5U);
}

TEST_F(RecordedProgram, ARepeatThatLeavesItsAllocationIsNoRepeat) {
  add(launch("fill", kOne, x, 0, 0, 128));
  add(launch("fill", kOne, x + 768, 0, 0, 128));
  EXPECT_EQ(outcome(), "invalid-access") << text;
}

TEST_F(RecordedProgram, ContentsThatWereNotRecordedGiveNoVerdict) {
  add(launch("scatter", kOne, x, y));
  EXPECT_EQ(outcome(), "inconclusive") << text;
  EXPECT_THAT(text, HasSubstr("the recording does not have"));
}

TEST_F(RecordedProgram, RecordedContentsOfOneBlockDoNotStandForThoseOfAnother) {
  constexpr std::uint32_t kThreads = 1 << 16;
  std::vector<std::uint32_t> indices(kThreads);
  std::iota(indices.begin(), indices.end(), 0);
  indices[kThreads - 100] = kThreads - 101;
  const Address table = allocate(8 * kThreads);
  recording::Launch call = launch("scatter", kOne, allocate(4 * kThreads), table, 0, 1024);
  call.shape.grid = {kThreads / 1024};
  call.contents = {words(table, indices)};
  add(call);
  EXPECT_THAT(outcome(), HasSubstr("race")) << text;
}

TEST_F(RecordedProgram, BlocksThatAreLeftOutStillClash) {
  const Address large = allocate(1 << 26);
  recording::Launch call = launch("fill", kOne, large, 0, 0, 1024);
  call.shape.grid = {1 << 13};
  add(call);
  add(recording::Memset{{large + (1 << 25)}, 4, 1, kOther, true});
  EXPECT_EQ(outcome(), "clean") << text;
  add(recording::Memset{{large + (1 << 25) - 4096 * 7}, 4, 1, kOther, true});
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

TEST_F(RecordedProgram, AKernelWithNoPtxIsCountedUntilItIsLeftOut) {
  add(launch("fill", kOne, x));
  add(launch("gemm", kOther, x));
  EXPECT_EQ(outcome(), "inconclusive");
  EXPECT_THAT(text, HasSubstr("in libblas.so: 1 launch of 1 kernel (gemm)"));
  write_file(folder() / "baseline", baseline_text(checked));
  mark_known(checked, results::read_baseline(folder() / "baseline"));
  EXPECT_TRUE(checked.is_complete());
  settings.check.launches.command_line.kernel = "f*";
  EXPECT_EQ(outcome(), "clean") << text;
  settings.check.launches.command_line.kernel = "none";
  EXPECT_EQ(outcome(), "inconclusive");
}

TEST_F(RecordedProgram, ABaselineCoversItsHazardsAndNoOthers) {
  add(launch("fill", kOne, x));
  add(launch("fill", kOther, x));
  outcome();
  write_file(folder() / "baseline", baseline_text(checked));
  add(launch("copy", kOne, y, y + 4));
  add(recording::Memset{{y}, 4, 1, kOther, true});
  outcome();
  const std::size_t hazards = checked.new_hazards();
  EXPECT_EQ(mark_known(checked, results::read_baseline(folder() / "baseline")), 0U);
  EXPECT_EQ(checked.new_hazards(), hazards - 1);
  EXPECT_THAT(results::sarif_document(files_of(checked)), HasSubstr("in the baseline"));
}

TEST_F(RecordedProgram, NoWorkAFailureOrAnUnknownCallIsNeverClean) {
  EXPECT_EQ(outcome(), "inconclusive");
  EXPECT_THAT(text, HasSubstr("-cudart shared"));
  add(launch("fill", kOne, x));
  status = 139;
  EXPECT_EQ(outcome(), "inconclusive");
  status = 0;
  add(recording::Unsupported{"cuIpcOpenMemHandle"});
  EXPECT_EQ(outcome(), "inconclusive");
  EXPECT_THAT(text, HasSubstr("cuIpcOpenMemHandle at main.cu"));
}

TEST_F(RecordedProgram, ATornLastLineIsDroppedAndAnyOtherIsDamage) {
  add(launch("fill", kOne, x));
  std::ofstream(recording::call_files(folder())[0], std::ios::app) << R"({"launch": {"ker)";
  EXPECT_EQ(outcome(), "clean");
  std::ofstream(recording::call_files(folder())[0], std::ios::app) << "\n";
  EXPECT_THROW(check(), InputError);
}

TEST_F(RecordedProgram, LateContentsReachTheirLaunch) {
  recording::Launch call = launch("scatter", kOne, x, y, 0, 2);
  call.ticket = 9;
  add(call);
  add(launch("fill", kOne, x));
  add(recording::LateContents{9, {words(y, {3, 3})}});
  EXPECT_EQ(outcome(), "data-race") << text;
}

TEST_F(RecordedProgram, TwoGpusMeetAtSystemScopeRoundAfterRound) {
  for (std::uint32_t round = 1; round <= 3; ++round) signal("meet", 0, x, y, round, round - 1, round - 1);
  for (std::uint32_t round = 1; round <= 3; ++round) signal("meet", 1, y, x, round, round, round - 1);
  EXPECT_EQ(outcome(), "clean") << text;
  EXPECT_EQ(checked.distinct.size(), 3U);
}

TEST_F(RecordedProgram, ADevicesScopeLeavesOutTheOtherGpu) {
  signal("meet_narrowly", 0, x, y);
  signal("meet_narrowly", 1, y, x, 1, 1);
  EXPECT_EQ(outcome(), "narrow-scope") << text;
  EXPECT_THAT(text, HasSubstr(".sys scope"));
}

TEST_F(RecordedProgram, AMeetingOrdersTheWorkAroundIt) {
  const Address data = allocate();
  add(launch("fill", kLegacyStream, data));
  signal("meet", 0, x, y);
  add(launch("fill", kLegacyStream, data + 512));
  signal("meet", 1, y, x, 1, 1);
  add(launch("copy", kLegacyStream, pinned, data));
  EXPECT_EQ(outcome(), "clean") << text;
  add(launch("copy", kLegacyStream, pinned, data + 512));
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

TEST_F(RecordedProgram, DifferentKernelsHandDataOver) {
  signal("receive", 1, x, y);
  signal("send", 0, x, y);
  device = 1;
  add(launch("fill", kLegacyStream, x + 4));
  EXPECT_EQ(outcome(), "clean") << text;
  const Address box = allocate();
  signal("send_relaxed", 0, box, y);
  signal("receive", 1, box, y, 1, 1);
  EXPECT_THAT(outcome(), HasSubstr("missing-release")) << text;
}

TEST_F(RecordedProgram, AWaitIsADeadlockOnlyIfNobodyCanEndIt) {
  signal("receive", 0, x, y);
  EXPECT_EQ(outcome(), "deadlock") << text;
  add(launch("gemm", kOne, x));
  EXPECT_EQ(outcome(), "inconclusive") << text;
}

TEST_F(RecordedProgram, ThousandsOfUnsynchronizedCallsShareOneAllocation) {
  constexpr std::uint64_t kChunks = 2000;
  const Address large = allocate(256 * kChunks);
  advances_line = false;
  for (std::uint64_t chunk = 0; chunk < kChunks; ++chunk)
    add(launch("fill", chunk % 2 == 0 ? kOne : kOther, large + 256 * chunk));
  EXPECT_EQ(outcome(), "clean") << text;
  EXPECT_EQ(checked.distinct.size(), 1U);
  add(launch("fill", kOne, large + 256 * 1001));
  EXPECT_EQ(outcome(), "missing-stream-order") << text;
}

}  // namespace
}  // namespace fenceline::workflows
