#include "generator/families/families.h"

#include <gmock/gmock.h>

#include "analysis/model/model.h"
#include "generator/families/shapes.h"
#include "litmus/canonical.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/files.h"
#include "tests/helpers/cli.h"

namespace fenceline::generator {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string cycle_with_edges(const Shape& shape, const std::string& edge) {
  std::string name = shape.name;
  for (const std::string& thread : shape.threads) name += thread.size() == 1 ? "+rlx" : "+rlx" + edge + "-rlx";
  return name;
}

TEST(Families, EveryCriticalCycleIsAllowedWhenRelaxedAndForbiddenWithScFences) {
  std::map<std::size_t, int> by_size;
  for (const Shape& shape : critical_cycles()) {
    ++by_size[shape.threads.size()];
    EXPECT_TRUE(model::judge(test_named(cycle_with_edges(shape, ""))).holds) << shape.name;
    EXPECT_FALSE(model::judge(test_named(cycle_with_edges(shape, "-fence.sc"))).holds) << shape.name;
  }
  EXPECT_EQ(by_size[2], 6);
  EXPECT_EQ(by_size[3], 17);
}

TEST(Families, NamesSpellTheBuiltInTests) {
  const std::vector<std::pair<std::string, std::string>> pairs{
      {"MP+rlx-rel+acq-rlx", "MP+release+acquire"},
      {"MP+weak-rel.cta+acq.cta-weak+cta00+shared.xy", "MP+shared+release+acquire"},
      {"SB+rlx.cta-rlx.cta+rlx.cta-rlx.cta+cta00+warp00", "SB+same-warp"},
      {"2+2W+rlx-rlx+rlx-rlx", "2+2W"},
      {"IRIW+rlx+rlx-fence.sc-rlx+rlx+rlx-fence.sc-rlx", "IRIW+sc-fences"}};
  for (const auto& [name, built_in] : pairs) {
    EXPECT_EQ(canonical_hash(test_named(name)), canonical_hash(litmus::load_test(built_in))) << name;
  }
}

TEST(Families, HandoversMeanWhatTheirNamesSay) {
  const std::vector<std::pair<std::string, bool>> verdicts{{"RAW.shared+cp.async-wait+barrier+ld", false},
                                                           {"RAW.shared+cp.async-late+barrier+ld", true},
                                                           {"RAW.shared+multicast-tx-peer+ld", false},
                                                           {"RAW.shared+bulk.expect0-tx+ld", true},
                                                           {"WAR.shared+bulk-wait.read+barrier+st", false},
                                                           {"RAW.global+bulk-wait.read+flag-rel-acq-far+ld", true},
                                                           {"WAW.global+st-proxy+cluster-peer+reduce", false},
                                                           {"WAW.global+st+cluster-peer+reduce", true},
                                                           {"Tmem.t+st+flag.rlx-wait-before-after+ld", false},
                                                           {"Tmem.t+st+flag.rlx-before-after+ld", true},
                                                           {"Tmem.t+cp+same+mma+commit-after+ld", false},
                                                           {"Tmem.s+mma+commit+st", false},
                                                           {"Tmem.s+mma+mbar+st", true},
                                                           {"Host.WAR.pinned+memcpy.async.a+cpu", true},
                                                           {"Host.WAR.pinned+memcpy.async.a+event+cpu", false},
                                                           {"Host.RAW.global+kernel.a+kernel.a-dependent", true},
                                                           {"Host.RAW.global+kernel.a+kernel.a-dependent.wait", false}};
  for (const auto& [name, holds] : verdicts) EXPECT_EQ(model::judge(test_named(name)).holds, holds) << name;
}

TEST(Families, ANameRebuildsItsTestAndNoTestComesTwice) {
  for (const Family family : kFamilies) {
    DistinctTests tests(family, 7);
    std::set<std::string> hashes;
    for (int count = 0; count < 400; ++count) {
      const litmus::Test test = tests.next().value();
      ASSERT_EQ(print(test_named(test.name)), print(test));
      ASSERT_TRUE(hashes.insert(canonical_hash(test)).second) << test.name;
    }
  }
}

TEST(Families, ASeedMeansTheSameEverywhere) {
  EXPECT_EQ(DistinctTests(Family::Cycles, 1).next()->name, "R+rel-fence.sc-rlx+rlx-fence.sc-rlx");
  EXPECT_EQ(DistinctTests(Family::Hopper, 1).next()->name, "WAW.global+atom+warp-sync+bulk");
}

TEST(Families, ABadNameIsToldWhatMayComeNext) {
  EXPECT_THAT([] { test_named("MP+rlx-acq"); },
              ThrowsMessage<InputError>(HasSubstr("after 'MP+rlx' the name must go on with .cta")));
  EXPECT_THAT([] { test_named("MP+rlx-rlx+rlx-rlx+cta01"); }, ThrowsMessage<InputError>(HasSubstr("+cta00")));
  EXPECT_THAT([] { test_named("XY+rlx"); }, ThrowsMessage<InputError>(HasSubstr("starts with its shape")));
}

TEST(GenerateCommand, WritesJudgedFilesAndStopsWhenAShapeRunsOut) {
  const TemporaryFolder folder;
  const ProcessResult result =
      testing::run_fenceline({"generate", "--family", "host", "--shape", "Host.RAW.pageable+cpu+cpu", "--count", "5",
                              "-o", folder.path(), "--json"});
  const auto records = testing::json_records(result);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0]["holds"], false);
  EXPECT_EQ(litmus::load_test(records[0]["file"]).name, records[0]["test"].get<std::string>());
  EXPECT_THAT(result.err, HasSubstr("only 1 distinct"));
}

TEST(GenerateCommand, KeepsATwinInsideTheFolderWhateverItsName) {
  const TemporaryFolder folder;
  litmus::Test test = litmus::load_test("Own+cp.async+wait");
  test.name = "../out side";
  write_file(folder.path() / "t.litmus", print(test));
  EXPECT_EQ(
      testing::run_fenceline({"generate", "--twins", folder.path() / "t.litmus", "-o", folder.path() / "twins"}).status,
      0);
  EXPECT_EQ(files_under(folder.path() / "twins", {".litmus"}).size(), 2);
}

TEST(GenerateCommand, RefusesBadUsage) {
  const TemporaryFolder folder;
  EXPECT_EQ(testing::run_fenceline({"generate"}).status, 2);
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{{"--family", "cycle"},
                                                                              {"--count", "0"},
                                                                              {"--count=-1"},
                                                                              {"--shape", "XY"},
                                                                              {"--twins"},
                                                                              {"MP+rlx", "--count", "3"}}) {
    words.insert(words.begin(), {"generate", "-o", folder.path()});
    EXPECT_EQ(testing::run_fenceline(words).status, 2) << words[3];
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace fenceline::generator
