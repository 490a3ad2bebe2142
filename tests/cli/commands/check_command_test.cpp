#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <filesystem>
#include <sstream>

#include "support/files.h"
#include "tests/helpers/cli.h"
#include "tests/helpers/compiler.h"

namespace fenceline::testing::check_command {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kLateWait = "tests/data/check/late_wait.ptx";
const std::string kExchange = "tests/data/check/exchange.ptx";
const std::string kLongLoop = "tests/data/check/long_loop.ptx";

ProcessResult check(std::vector<std::string> words) {
  words.insert(words.begin(), "check");
  return run_fenceline(words);
}

nlohmann::json record_of(std::vector<std::string> words) {
  words.emplace_back("--json");
  const ProcessResult result = check(words);
  EXPECT_THAT(result.err, IsEmpty());
  return json_records(result).at(0);
}

class CheckCommand : public ::testing::Test {
 protected:
  static std::string text_of(const std::string& path) { return read_text(path, 1 << 20); }

  std::string saved(const std::string& name, const std::string& text) const {
    write_file(path_of(name), text);
    return path_of(name);
  }
  std::string path_of(const std::string& name) const { return (folder_.path() / name).string(); }

 private:
  TemporaryFolder folder_;
};

TEST_F(CheckCommand, ReportsBothAccessesAndTheRepair) {
  const ProcessResult result = check({kLateWait});
  EXPECT_EQ(result.status, 1);
  for (const char* part : {"late_wait.ptx:24:2: error: ", "[wait-after-barrier]", "late_wait.ptx:19:2: note: copy",
                           "    21 | cp.async.wait_all;", "memory:  shared tile, bytes", "repair:  move the wait",
                           "1 hazard for --kernel late_wait --block 64"}) {
    EXPECT_THAT(result.out, HasSubstr(part));
  }
}

TEST_F(CheckCommand, WritesOneRecordAFile) {
  const nlohmann::json record = record_of({kLateWait});
  EXPECT_EQ(record["file"], kLateWait);
  EXPECT_EQ(record["verdict"], "hazard");
  EXPECT_THAT(record["notes"], IsEmpty());
  ASSERT_EQ(record["hazards"].size(), 1);
  const nlohmann::json& hazard = record["hazards"][0];
  EXPECT_EQ(hazard["kind"], "wait-after-barrier");
  EXPECT_EQ(hazard["first"]["line"], 19);
  EXPECT_EQ(hazard["second"]["line"], 24);
  EXPECT_EQ(hazard["first"]["thread"][0].get<int>() ^ hazard["second"]["thread"][0].get<int>(), 63);
}

TEST_F(CheckCommand, NamesTheOptionThatIsMissing) {
  const ProcessResult no_block = check({kExchange, "--arg", "1=1"});
  EXPECT_EQ(no_block.status, 2);
  EXPECT_THAT(no_block.err, HasSubstr("--block"));
  const ProcessResult no_value = check({kExchange, "--block", "64"});
  EXPECT_EQ(no_value.status, 2);
  EXPECT_THAT(no_value.err, HasSubstr("--arg 1="));
  EXPECT_THAT(check({kExchange, "--block", "64", "--arg", "gap=1"}).err, HasSubstr("one of: out, distance"));
}

TEST_F(CheckCommand, PicksATemplateInstanceByItsArguments) {
  const std::string racy = boost::replace_all_copy(text_of(kLateWait), "late_wait", "_ZN2ns4tileILj64EfEEvPiS1_");
  const std::string path = saved("two.ptx", racy + ".entry _ZN2ns4tileILj32EfEEvPiS1_() .reqntid 32 { ret; }\n");
  EXPECT_EQ(check({path, "--kernel", "tile<64, float>"}).status, 1);
  EXPECT_EQ(check({path, "--kernel", "ns::tile<32u,float>"}).status, 0);
  EXPECT_EQ(check({path, "--kernel", "tile"}).status, 2);
}

TEST_F(CheckCommand, GivesThePlaceOfATruncatedFile) {
  const std::string text = text_of(kLateWait);
  const ProcessResult result = check({saved("cut.ptx", text.substr(0, text.find("[%rd2]"))), "--json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("cut.ptx:19:"));
  EXPECT_THAT(result.out, IsEmpty());
}

TEST_F(CheckCommand, ReadsAFileSavedOnWindows) {
  const std::string path =
      saved("windows.PTX", "\xEF\xBB\xBF" + boost::replace_all_copy(text_of(kLateWait), "\n", "\r\n"));
  EXPECT_EQ(record_of({path})["hazards"][0]["second"]["line"], 24);
}

TEST_F(CheckCommand, GivesNoVerdictPastABudget) {
  const ProcessResult endless = check({kLongLoop, "--max-steps", "1000"});
  EXPECT_EQ(endless.status, 3);
  EXPECT_THAT(endless.out, HasSubstr("--max-steps"));
  const ProcessResult huge = check({kLateWait, "--grid", "2000000000,60000"});
  EXPECT_EQ(huge.status, 3);
  EXPECT_THAT(huge.out, HasSubstr("--max-threads"));
}

TEST_F(CheckCommand, KeepsTheWorstStatusOfSeveralInputs) {
  EXPECT_EQ(check({kLongLoop, kLateWait, "--max-steps", "1000"}).status, 1);
  const ProcessResult result = check({"missing.ptx", kLateWait, "--json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(json_records(result).size(), 1);
}

TEST_F(CheckCommand, ChecksEveryShapeOfALaunchFile) {
  saved("dump/a/exchange.ptx", text_of(kExchange));
  saved("dump/b/fixed.ptx", boost::replace_all_copy(text_of(kExchange), "bar.warp.sync -1", "bar.sync 0"));
  const std::string launches = saved("launches.jsonl", R"({"kernel": "exchange", "block": 64, "args": {"distance": 1}}
{"kernel": "exchange", "block": [64], "args": [null, 32]}
{"kernel": "mistyped", "block": 64}
)");
  const ProcessResult result = check({path_of("dump"), "--launches", launches, "--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("launches.jsonl:3: this launch was not checked"));
  const std::vector<nlohmann::json> records = json_records(result);
  ASSERT_EQ(records.size(), 3);
  EXPECT_EQ(records[2]["verdict"], "inconclusive");
  EXPECT_EQ(records[0]["launches"][0]["verdict"], "clean");
  EXPECT_EQ(records[0]["hazards"][0]["launch"], 1);
  EXPECT_EQ(records[1]["verdict"], "clean");
  EXPECT_EQ(records[1]["launches"].size(), 2);
}

TEST_F(CheckCommand, TakesTheLaunchFromTritonsMetadata) {
  const std::string path = saved("exchange.ptx", text_of(kExchange));
  saved("exchange.json", R"({"name": "exchange", "num_warps": 2, "shared": 256})");
  EXPECT_EQ(record_of({path, "--arg", "1=32"})["hazards"][0]["kind"], "missing-barrier");
  saved("exchange.json", R"({"name": "exchange", "num_warps": 2, "shared": 128})");
  EXPECT_EQ(record_of({path, "--arg", "1=1"})["hazards"][0]["kind"], "invalid-access");
}

TEST_F(CheckCommand, ABaselineSurvivesNewLinesAndNames) {
  const std::string baseline = path_of("known.json");
  EXPECT_EQ(check({kLateWait, "--write-baseline", baseline}).status, 0);
  const std::string renamed = saved("new.ptx", "\n\n" + boost::replace_all_copy(text_of(kLateWait), "late_wait", "k7"));
  const ProcessResult known = check({renamed, "--baseline", baseline});
  EXPECT_EQ(known.status, 0);
  EXPECT_THAT(known.out, HasSubstr("0 new hazards and 1 in the baseline"));
  EXPECT_EQ(check({renamed, kLateWait, "--baseline", baseline}).status, 1) << "an entry covers one hazard";
  EXPECT_EQ(check({kExchange, "--block", "64", "--arg", "1=32", "--baseline", baseline}).status, 1);
  EXPECT_EQ(check({kLateWait, "--baseline", kLateWait}).status, 2);
}

TEST_F(CheckCommand, NeverWritesABaselineOverAnotherFile) {
  const std::string kernel = saved("kernel.ptx", text_of(kLateWait));
  EXPECT_EQ(check({"--write-baseline", kernel, kLateWait}).status, 2);
  EXPECT_EQ(text_of(kernel), text_of(kLateWait));
}

TEST_F(CheckCommand, WritesSarif) {
  const std::string path = saved("a b#.ptx", text_of(kLateWait));
  const nlohmann::json document =
      nlohmann::json::parse(check({path, kLongLoop, "--max-steps=1000", "--format=sarif"}).out);
  EXPECT_EQ(document["version"], "2.1.0");
  const nlohmann::json& results = document["runs"][0]["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[0]["ruleId"], "wait-after-barrier");
  const nlohmann::json& place = results[0]["locations"][0]["physicalLocation"];
  EXPECT_THAT(place["artifactLocation"]["uri"].get<std::string>(), HasSubstr("/a%20b%23.ptx"));
  EXPECT_EQ(place["region"]["startLine"], 24);
  EXPECT_EQ(results[1]["ruleId"], "inconclusive");
}

TEST_F(CheckCommand, WritesJunitInWhichNamesStayText) {
  const std::string path = saved("<a&\"b>.ptx", text_of(kLateWait));
  std::istringstream text(check({path, kLongLoop, "--max-steps=1000", "--format=junit"}).out);
  boost::property_tree::ptree document;
  boost::property_tree::read_xml(text, document);
  const boost::property_tree::ptree& suite = document.get_child("testsuites.testsuite");
  EXPECT_EQ(suite.get<int>("<xmlattr>.failures"), 1);
  EXPECT_EQ(suite.get<int>("<xmlattr>.errors"), 1);
  EXPECT_EQ(suite.get<std::string>("testcase.<xmlattr>.name"), path);
  EXPECT_EQ(suite.get<std::string>("testcase.failure.<xmlattr>.type"), "wait-after-barrier");
}

TEST_F(CheckCommand, ChecksLitmusTestsInTheirOwnTerms) {
  const nlohmann::json hazard = record_of({"MP+cp.async+barrier-wait"})["hazards"][0];
  EXPECT_EQ(hazard["kind"], "wait-after-barrier");
  EXPECT_EQ(hazard["first"]["thread_name"], "P0");
  EXPECT_EQ(hazard["second"]["thread_name"], "P1");
  EXPECT_EQ(record_of({"MP+cp.async+wait-barrier"})["verdict"], "clean");
  EXPECT_EQ(record_of({"HostReuse+pinned"})["verdict"], "hazard");
  EXPECT_EQ(record_of({"HostReuse+pinned"})["hazards"][0]["repair_trial"], "tried");
  EXPECT_EQ(record_of({"HostReuse+event"})["verdict"], "clean");
}

TEST_F(CheckCommand, PointsThroughInlinedWrappers) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = check({"tests/data/fix/move_wait.cu"});
  EXPECT_THAT(result.out, HasSubstr("\ntests/data/fix/move_wait.cu:7:3: note: copy"));
  EXPECT_THAT(result.out, HasSubstr("async.cuh:8"));
  EXPECT_THAT(result.out, Not(HasSubstr("(as PTX)")));
}

TEST_F(CheckCommand, ShowsTheCompilersMessage) {
  REQUIRE_CUDA_COMPILER();
  const ProcessResult result = check({saved("bad.cu", "__global__ void k() { lost = 1; }"), "--compiler=nvrtc"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("\"lost\" is undefined"));
}

TEST_F(CheckCommand, FollowsATensorMapParameter) {
  REQUIRE_CUDA_COMPILER();
  const auto verdict = [](int rows) {
    return record_of({"tests/data/check/tensor_map.cu", "--block=64", "--arg=box_bytes=" + std::to_string(128 * rows),
                      "--arg=map=tensormap:type=i32,dims=32x64,swizzle=128,box=32x" + std::to_string(rows)})["verdict"];
  };
  EXPECT_EQ(verdict(8), "clean");
  EXPECT_EQ(verdict(16), "hazard");
}

TEST_F(CheckCommand, InstantiatesATemplateOverTheCudaLibraries) {
  REQUIRE_CUDA_COMPILER();
  EXPECT_EQ(record_of({"tests/data/check/cooperative.cu"})["verdict"], "clean");
  EXPECT_EQ(record_of({"tests/data/check/cooperative.cu", "-DLATE"})["hazards"][0]["kind"], "wait-after-barrier");
}

}  // namespace
}  // namespace fenceline::testing::check_command
