#include <gmock/gmock.h>

#include "runner/litmus/litmus_runner.h"
#include "runner/sim/sim_device.h"
#include "support/unsupported.h"
#include "tests/analysis/interpreter/trial.h"
#include "tests/helpers/cli.h"
#include "tests/helpers/columns.h"

namespace fenceline::runner {
namespace {

std::vector<nlohmann::json> simulate_tests(std::vector<std::string> words, const std::string& instances) {
  words.insert(words.begin(), {"run", "--backend", "sim", "--json", "--instances", instances});
  return testing::json_records(testing::run_fenceline(words));
}

TEST(Simulator, RunsTheCorpusWithNoForbiddenOutcome) {
  int ran = 0;
  for (const nlohmann::json& record : simulate_tests({"litmus/corpus"}, "128")) {
    if (record["status"] == "skipped") {
      EXPECT_THAT(record["skipped"].get<std::string>(), ::testing::HasSubstr("no host threads")) << record["test"];
      continue;
    }
    ++ran;
    EXPECT_EQ(record["simulated"], true);
    EXPECT_EQ(record["forbidden"], 0) << record["test"];
    if (record["terminates"] == true) {
      EXPECT_EQ(record["gave_up"], 0) << record["test"];
    }
  }
  EXPECT_GT(ran, 100);
}

TEST(Simulator, AThreadWhoseSpinGivesUpStillMeetsItsBarriers) {
  const litmus::Test test = testing::test_of_columns(
      "f=0;",
      {"cta 0,gpu 0; ROUND:; bar.cta.sync 0; POLL:; ld.relaxed.gpu r0, f; beq r0, 0, POLL; add r1, r1, 1; "
       "blt r1, 2, ROUND",
       "cta 0,gpu 0; ROUND:; bar.cta.sync 0; add r1, r1, 1; blt r1, 2, ROUND"},
      "exists (P0:r0 == 1)");
  const auto device = open_device({Backend::Sim});
  const PreparedTest prepared(*device, test, {}, {});
  const auto never = [](const litmus::Outcome&) { return false; };
  EXPECT_GT(LitmusRunner(*device).measure(prepared, {never, never}, {.instances = 1}).gave_up, 0);
}

TEST(Simulator, ShowsWhatALateWaitAllows) {
  const std::vector<std::string> faulty{"MP+cp.async+barrier-wait",
                                        "Bulk-load+barrier-only",
                                        "Bulk-load+wrong-parity",
                                        "Bulk-store+publish-in-block+wait.read",
                                        "Bulk-store+reuse+other-waits",
                                        "Wgmma+reuse+barrier-wait",
                                        "Refill+early"};
  const std::vector<nlohmann::json> records = simulate_tests(faulty, "5000");
  ASSERT_EQ(records.size(), faulty.size());
  for (const nlohmann::json& record : records) EXPECT_GT(record["matched"], 0) << record["test"];
}

TEST(Simulator, CountsDependOnTheSeedAndOnNothingThatRanBefore) {
  const auto outcomes = [](const std::vector<std::string>& words) {
    return simulate_tests(words, "2000").back()["outcomes"];
  };
  const nlohmann::json alone = outcomes({"--seed", "5", "MP+cp.async+barrier-wait"});
  EXPECT_EQ(outcomes({"--seed", "5", "Refill+early", "MP+cp.async+barrier-wait"}), alone);
  EXPECT_NE(outcomes({"--seed", "6", "MP+cp.async+barrier-wait"}), alone);
}

TEST(Simulator, TellsAFaultFromWhatItCannotRun) {
  const std::unique_ptr<Device> device = open_simulated_device(1);
  const std::unique_ptr<Buffer> buffer = device->allocate(16);
  const auto launch = [&](const std::string& body) {
    device->load(interpreter::testing::kernel_around(body))
        ->launch("k", {.block = {32}}, {bytes_of(buffer->address())});
  };
  EXPECT_NO_THROW(launch("st.global.u32 [%out+12], 1;"));
  EXPECT_THROW(launch("st.global.u32 [%out+16], 1;"), DeviceFault);
  EXPECT_THROW(launch("bar.sync 1, 64;"), DeviceFault);
  EXPECT_THROW(launch("trap;"), DeviceFault);
  EXPECT_THROW(launch("novel.instruction;"), Unsupported);
}

}  // namespace
}  // namespace fenceline::runner
