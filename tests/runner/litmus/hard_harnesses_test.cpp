// Tests that the hardware cannot take as they stand, each in the simulator and on a GPU.
#include <gmock/gmock.h>

#include "support/files.h"
#include "tests/helpers/gpu.h"

namespace fenceline::testing::hard_harnesses_test {

// Each must show `outcomes` different outcomes or more, all of them allowed.
nlohmann::json record_of(const std::string& name, const std::vector<std::string>& options) {
  const TemporaryFolder folder;
  EXPECT_EQ(run_fenceline({"generate", name, "-o", folder.path().string()}).status, 0) << name;
  std::vector<std::string> words{"run", folder.path().string(), "--no-twins", "--json"};
  words.insert(words.end(), options.begin(), options.end());
  const ProcessResult result = run_fenceline(words);
  EXPECT_EQ(result.status, 0) << name << result.out << result.err;
  nlohmann::json record = json_records(result).at(0);
  EXPECT_EQ(record["gave_up"], 0) << name;
  return record;
}

void expect_to_run(const std::vector<std::string>& options,
                   const std::vector<std::pair<std::string, int>>& names_and_outcomes) {
  for (const auto& [name, outcomes] : names_and_outcomes) {
    const nlohmann::json record = record_of(name, options);
    EXPECT_GE(std::ranges::count_if(record["outcomes"], [](const auto& outcome) { return outcome["count"] > 0; }),
              outcomes)
        << name;
  }
}

const std::vector<std::pair<std::string, int>> kAnywhere{
    {"RAW.shared+st-proxy+flag-rel-acq+wgmma", 2},
    {"RAW.shared+st-proxy+flag-rel-acq-spin+wgmma", 1},
    {"RAW.shared+tensor-tx+wgmma", 1},
    {"WAR.shared+wgmma-late-proxy+flag-fence-acq-proxy+arrive-proxy+tensor", 2},
    {"Remote+red.inc+st.b64+rlx-fence", 1}};

TEST(HardHarnesses, RunInTheSimulator) { expect_to_run({"--backend", "sim", "--instances", "2000"}, kAnywhere); }

TEST(HardHarnesses, CheckSeesNoReadInAWgmmaThatIsBranchedPast) {
  for (const auto& [name, status] :
       {std::pair{"RAW.shared+st-proxy+flag-rel-acq+wgmma", 0}, {"RAW.shared+st+flag-rel-acq+wgmma", 1}}) {
    const TemporaryFolder folder;
    run_fenceline({"generate", name, "-o", folder.path().string()});
    EXPECT_EQ(run_fenceline({"check", folder.path().string()}).status, status) << name;
  }
}

TEST(GpuHardHarnesses, Run) {
  REQUIRE_GPU();
  expect_to_run({"--seconds", "0.1"}, kAnywhere);
}

// The tuner can make every read stale, so the default settings must show that both paths reach one location.
TEST(GpuHardHarnesses, ReachOneLocationByAliasesAndProxies) {
  REQUIRE_GPU();
  for (const char* name : {"Alias.RAW+st+barrier+ld.alias", "Alias.RAW+sust+barrier+ld",
                           "Alias.RAW+st.alias+barrier+tld", "Alias.RAW+st+suld"}) {
    EXPECT_GT(record_of(name, {"--seconds", "0.1"})["sought"], 0) << name;
    const nlohmann::json untuned = record_of(name, {"--seconds", "0.01", "--settings", "rounds=8"});
    EXPECT_LT(untuned["sought"], untuned["instances"]) << name;
  }
  expect_to_run({"--seconds", "0.1"}, {{"Alias.RAW+st+barrier+cold", 1}});
}

}  // namespace fenceline::testing::hard_harnesses_test
