#include <gmock/gmock.h>

#include "support/files.h"
#include "tests/helpers/compiler.h"
#include "tests/helpers/gpu.h"
#include "workflows/pipeline_table.h"

namespace fenceline::workflows {
namespace {

using ::testing::HasSubstr;
using testing::json_records;
using testing::run_fenceline;

const std::string kNeighbour = "tests/data/self_check/neighbour.cu";

ProcessResult simulate(std::vector<std::string> words) {
  words.insert(words.begin(), {"run", "--backend", "sim", "--instances", "60", "--json"});
  return run_fenceline(words);
}

TEST(SelfCheck, ACleanKernelGetsItsInputsAndFreshBuffersInEveryRun) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = simulate({kNeighbour});
  ASSERT_EQ(result.status, 0) << result.err;
  const nlohmann::json record = json_records(result).at(0);
  EXPECT_EQ(record["verdict"], "clean");
  EXPECT_EQ(record["backend"], "sim");
  EXPECT_GE(record["instances"], 60);
  EXPECT_EQ(record["matched"], 0);
}

TEST(SelfCheck, WrongDataInAFlaggedKernelIsAFinding) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = simulate({kNeighbour, "-DNO_BARRIER"});
  ASSERT_EQ(result.status, 1) << result.err;
  const nlohmann::json record = json_records(result).at(0);
  EXPECT_EQ(record["hazards"].at(0)["kind"], "missing-barrier");
  EXPECT_GT(record["matched"], 0);
  EXPECT_EQ(record["forbidden"], 0);
  EXPECT_EQ(record["known_faulty"], false);
}

TEST(SelfCheck, WrongDataInACleanKernelIsForbidden) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = simulate({kNeighbour, "-DEXPECTED=7"});
  ASSERT_EQ(result.status, 1) << result.err;
  const nlohmann::json record = json_records(result).at(0);
  EXPECT_EQ(record["forbidden"], record["instances"]);
  EXPECT_THAT(record["notes"].dump(), HasSubstr("every run counted errors"));
}

TEST(SelfCheck, WrongDataIsAllowedAfterAnUnfencedRefill) {
  REQUIRE_CUDA_COMPILER();
  const TemporaryFolder folder;
  run_fenceline({"generate", "--family=pipelines", "--shape=Pipe+bulk-unfenced-refill+identity+s2+b4+t64", "--count=1",
                 "-o", folder.path()});
  const nlohmann::json record = json_records(simulate({folder.path()})).at(0);
  EXPECT_EQ(record["verdict"], "hazard");
  EXPECT_EQ(record["sought_verdict"], "allowed");
}

// One lane of a warp waits for a stage to empty while the others sleep on its being full.
TEST(SelfCheck, LanesThatSleepApartAreNoDeadlock) {
  REQUIRE_CUDA_COMPILER();
  const TemporaryFolder folder;
  run_fenceline(
      {"generate", "--family=pipelines", "--shape=Pipe+bulk-ring+xor+s1+b4+t64", "--count=1", "-o", folder.path()});
  const ProcessResult result = run_fenceline({"check", folder.path()});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST(SelfCheck, TheCounterMustBeNamedAndMustBeOne) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult unnamed = simulate({"tests/data/confirm/slow_reader.cu"});
  EXPECT_EQ(unnamed.status, 2);
  EXPECT_THAT(unnamed.err, HasSubstr("--errors"));
  EXPECT_THAT(simulate({kNeighbour, "--errors", "9"}).err, HasSubstr("--errors 9: the kernel has no such pointer"));
  const ProcessResult output = simulate({kNeighbour, "--errors", "out"});
  EXPECT_EQ(output.status, 2);
  EXPECT_THAT(output.err, HasSubstr("touches 256 bytes"));
}

// A process that has started the driver cannot fork a worker that uses it.
TEST(SelfCheck, CompilingDoesNotLookForTheDriver) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = run_fenceline({"check", kNeighbour}, {"LD_DEBUG=libs"});
  ASSERT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("find library="));
  EXPECT_EQ(result.err.find("libcuda.so"), std::string::npos);
}

TEST(SelfCheck, AFolderGivesOnlyKernelsWithACounterAndABadOneStopsNoOther) {
  REQUIRE_CUDA_COMPILER();
  const TemporaryFolder folder;
  write_file(folder.path() / "bad.cu", "// fenceline: --errors 0\nnonsense\n");
  write_file(folder.path() / "plain.cu", "nonsense\n");
  write_file(folder.path() / "two.cu",
             "// fenceline: --block 64 --arg in=iota:256 --errors 2 -DNO_BARRIER\r\n" + read_text(kNeighbour, 1 << 16));
  const ProcessResult result = simulate({folder.path().string(), "-DUNUSED=a b"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("bad.cu"));
  EXPECT_THAT(result.err, ::testing::Not(HasSubstr("plain.cu")));
  const std::vector<nlohmann::json> records = json_records(result);
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[1]["test"], "two#2");
  EXPECT_NE(records[0]["hash"], records[1]["hash"]);
  EXPECT_THAT(records[1]["replay"], HasSubstr("'UNUSED=a b'"));
}

TEST(PipelineFamily, TheCheckerAgreesWithEverySchedulesConstruction) {
  std::size_t turn = 0;
  for (const pipelines::Schedule& schedule : pipelines::schedules()) {
    const pipelines::Pipeline pipeline{.schedule = &schedule,
                                       .mapping = pipelines::kMappings[turn % pipelines::kMappings.size()],
                                       .block = {64},
                                       .masked_tail = turn % 4 == 0};
    ++turn;
    EXPECT_EQ(check_pipeline(pipeline).verdict,
              kernel_of(pipeline).fault.empty() ? checker::Verdict::Clean : checker::Verdict::Hazard)
        << name_of(pipeline);
  }
}

TEST(PipelineFamily, TheTableTellsNotesFromCleanAndLeavesOutWhatDoesNotApply) {
  using enum checker::Verdict;
  results::ScheduleRow row{"some",
                           std::vector<results::ScheduleCell>(6, {.verdict = Hazard, .kinds = {"missing-wait"}})};
  row.cells[0] = {.verdict = Clean};
  row.cells[1] = {.verdict = Clean, .kinds = {"missing-proxy-fence"}};
  row.cells[2] = {.verdict = Inconclusive};
  EXPECT_THAT(results::to_text({row}),
              HasSubstr("| some     | clean    | note       | inconclusive | HAZARD | HAZARD    | HAZARD | -"
                        "          | missing-proxy-fence, missing-wait |\n"));
}

// Runs a folder of generated pipelines; returns how many flagged ones read wrong data.
int run_generated(const std::string& count, std::vector<std::string> options) {
  const TemporaryFolder folder;
  run_fenceline({"generate", "--family", "pipelines", "--count", count, "-o", folder.path().string()});
  options.insert(options.begin(), {"run", folder.path().string(), "--json"});
  const ProcessResult result = run_fenceline(options);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  const std::vector<nlohmann::json> records = json_records(result);
  EXPECT_EQ(std::to_string(records.size()), count);
  return std::ranges::count_if(records, [](const nlohmann::json& record) { return record["matched"] > 0; });
}

TEST(PipelineFamily, OnlyFlaggedOnesReadWrongDataInTheSimulator) {
  REQUIRE_CUDA_COMPILER();
  EXPECT_GT(run_generated("8", {"--backend", "sim", "--instances", "4"}), 0);
}

TEST(GpuPipelineFamily, OnlyFlaggedOnesReadWrongData) {
  REQUIRE_GPU();
  REQUIRE_CUDA_COMPILER();
  EXPECT_GT(run_generated("12", {"--instances", "20000"}), 0);
}

}  // namespace
}  // namespace fenceline::workflows
