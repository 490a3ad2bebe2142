// `check -- PROGRAM` on the simulator, and launches side by side.
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"
#include "tests/helpers/cli.h"
#include "tests/workflows/program/made_recording.h"

namespace fenceline::testing::check_program {
namespace {

using ::testing::HasSubstr;

ProcessResult check_simulated(std::vector<std::string> words) {
  words.insert(words.begin(), {"check", "--backend", "sim", "--json"});
  return run_fenceline(words);
}

std::string kinds_in(const ProcessResult& result) {
  std::string kinds;
  for (const nlohmann::json& record : json_records(result)) {
    for (const nlohmann::json& hazard : record["hazards"]) kinds += hazard["kind"].get<std::string>() + " ";
  }
  return kinds;
}

TEST(CheckProgram, PassesItsWordsOnUnchangedAndIsNotCleanWithNoWork) {
  const ProcessResult result = check_simulated({"--", "printf", "[%s]", "a b", "", "$HOME", "--json"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("[a b][][$HOME][--json]"));
  EXPECT_EQ(json_records(result).back()["program_status"], 0);
  EXPECT_THAT(result.out, HasSubstr("-cudart shared"));
}

TEST(CheckProgram, RefusesWhatDoesNotFit) {
  const TemporaryFolder folder;
  write_file(folder.path() / "precious", "data");
  EXPECT_EQ(check_simulated({"--record", folder.path(), "--", "true"}).status, 2);
  EXPECT_EQ(check_simulated({"--grid", "2", "--", "true"}).status, 2);
  EXPECT_EQ(check_simulated({"--", "./no-such-program"}).status, 2);
  EXPECT_EQ(run_fenceline({"check", "MP", "--record", folder.path() / "new"}).status, 2);
}

// One test, since compiling takes longer than all its runs.
TEST(CheckProgram, FindsEachFaultAndPassesItsRepair) {
  const std::optional<std::filesystem::path> nvcc = find_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "needs nvcc";
  const TemporaryFolder folder;
  const std::string program = folder.path() / "orders";
  const std::string record = folder.path() / "record";
  ASSERT_EQ(run_process({*nvcc, "-arch=sm_90", "-g", "-lineinfo", "-cudart", "shared", "tests/data/programs/orders.cu",
                         "-o", program})
                .status,
            0);
  for (const auto& [name, kind] :
       std::vector<std::pair<std::string, std::string>>{{"download", "unfinished-copy"},
                                                        {"managed", "buffer-reused"},
                                                        {"pool", "outside-allocation"},
                                                        {"graph", "missing-stream-order"},
                                                        {"symbol", "missing-stream-order"},
                                                        {"reduce", "missing-stream-order"}}) {
    EXPECT_EQ(kinds_in(check_simulated({"--", program, name})), kind + " ") << name;
    const ProcessResult repaired = check_simulated({"--", program, name, "fixed"});
    EXPECT_EQ(repaired.status, 0) << repaired.out;
  }

  const ProcessResult crashed = check_simulated({"--", program, "crash"});
  EXPECT_EQ(crashed.status, 1);
  EXPECT_EQ(json_records(crashed).back()["program_status"], 134);
  EXPECT_EQ(kinds_in(check_simulated({"--timeout", "5", "--record", record, "--", program, "hang"})),
            "missing-barrier ");
  EXPECT_THAT(run_fenceline({"fix", record}).out, HasSubstr("+  __syncthreads();"));
  EXPECT_THAT(check_simulated({record, "--confirm"}).out, HasSubstr(R"("confirm":{"status":"observed")"));

  check_simulated({"--record", record, "--", program, "download"});
  std::filesystem::remove(program);
  EXPECT_THAT(run_fenceline({"check", record}).out, HasSubstr("// the early read"));
}

class SeveralLaunches : public ::testing::Test {
 protected:
  ProcessResult check(const std::string& lines, const std::string& kernel) const {
    write_file(folder_.path() / "k.ptx", workflows::recorded_kernels());
    write_file(folder_.path() / "launches.jsonl", lines);
    return run_fenceline({"check", folder_.path() / "k.ptx", "--launches", folder_.path() / "launches.jsonl",
                          "--kernel", kernel, "--json"});
  }
  static std::string line(const std::string& kernel, const std::string& a, const std::string& b,
                          const std::string& more = "") {
    return R"({"group": "g", "grid": 1, "block": 1, "kernel": ")" + kernel + R"(", "args": ["buffer:name=)" + a +
           R"(", "buffer:name=)" + b + R"(", 1])" + more + "}\n";
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(SeveralLaunches, MeetWithinTheirScope) {
  EXPECT_EQ(kinds_in(check(line("meet", "x", "y"), "meet")), "deadlock ");
  EXPECT_EQ(check(line("meet", "x", "y") + line("meet", "y", "x", R"(, "gpu": 1)"), "meet").status, 0);
  const std::string narrow = line("meet_narrowly", "x", "y");
  EXPECT_EQ(check(narrow + line("meet_narrowly", "y", "x"), "meet_narrowly").status, 0);
  EXPECT_EQ(kinds_in(check(narrow + line("meet_narrowly", "y", "x", R"(, "gpu": 1)"), "meet_narrowly")),
            "narrow-scope ");
}

TEST_F(SeveralLaunches, AreEachJudged) {
  EXPECT_EQ(check(line("receive", "x", "y") + line("send", "x", "y"), "send").status, 0);
  EXPECT_EQ(kinds_in(check(line("receive", "x", "y") + line("send_relaxed", "x", "y"), "send_relaxed")),
            "missing-release ");
}

TEST_F(SeveralLaunches, FindWhatASetupLeft) {
  const std::string setup = line("fill", "x", "y", R"(, "setup": true)");
  EXPECT_EQ(check(setup + line("receive", "x", "y"), "receive").status, 0);
  EXPECT_EQ(check(setup, "fill").status, 2);
}

TEST(LaunchArguments, ABufferCanPointToOthers) {
  const TemporaryFolder folder;
  write_file(folder.path() / "k.ptx", R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 table) {
  .reg .u64 %a; .reg .u32 %t;
  mov.u32 %t, %tid.x;
  ld.param.u64 %a, [table];
  mad.wide.u32 %a, %t, 8, %a;
  ld.global.u64 %a, [%a];
  st.global.u32 [%a], %t;
})");
  const auto status_with = [&](const std::string& pointers) {
    return run_fenceline({"check", folder.path() / "k.ptx", "--block=2", "--arg", "0=buffer:pointers=" + pointers})
        .status;
  };
  EXPECT_EQ(status_with("x+x@4"), 0);
  EXPECT_EQ(status_with("x+x"), 1);
  EXPECT_EQ(status_with("x+"), 2);
}

}  // namespace
}  // namespace fenceline::testing::check_program
