#include "workflows/sweep/history.h"

#include <gmock/gmock.h>

#include "litmus/library.h"
#include "litmus/printer.h"
#include "support/files.h"
#include "tests/helpers/cli.h"

namespace fenceline::workflows::history_test {

TEST(SweepHistory, OffersTheSettingsOfRareOutcomesToRelatives) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "night.db";
  ASSERT_EQ(testing::run_fenceline({"sweep", "--db", file, "--backend", "sim", "--instances", "100", "MP",
                                    "MP+release+acquire", "MP+weak-data+acquire", "MP+writer-fence", "MP+fences"})
                .status,
            0);
  results::Store store(file, results::Access::Write);
  store.database().query("UPDATE results SET sought = id - 1, settings = 'hop=' || id").next();
  results::Query device = store.database().query("SELECT backend, name FROM devices");
  ASSERT_TRUE(device.next());
  History history;
  history.learn(store, {device.text(0), device.text(1)});
  EXPECT_THAT(history.of({"mine", "", "litmus", litmus::print(litmus::load_test("MP"))}).of_relatives,
              ::testing::ElementsAre("hop=2", "hop=3", "hop=4"));
  EXPECT_THAT(history.of({"MP+no", "", "litmus", litmus::print(litmus::load_test("SB"))}).of_relatives,
              ::testing::IsEmpty());
}

}  // namespace fenceline::workflows::history_test
