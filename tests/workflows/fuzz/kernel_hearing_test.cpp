#include "workflows/fuzz/kernel_hearing.h"

#include <gmock/gmock.h>

#include <regex>

#include "generator/kernels/grammar.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/fuzz/fuzz.h"

namespace fenceline::testing::kernel_hearing_test {

namespace fuzz = workflows::fuzz;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::vector<fuzz::Finding> findings_of(fuzz::Options options, fuzz::Totals* totals = nullptr) {
  std::vector<fuzz::Finding> findings;
  options.of_kernels = true;
  const fuzz::Totals all = fuzz::run(
      options, {[&](const fuzz::Finding& finding) { findings.push_back(finding); }, [](const fuzz::Totals&) {}});
  if (totals != nullptr) *totals = all;
  return findings;
}

TEST(KernelFuzz, TheJudgesAgreeWithConstruction) {
  const TemporaryFolder folder;
  fuzz::Totals totals;
  for (const fuzz::Finding& finding : findings_of({.programs = 100, .folder = folder.path()}, &totals))
    ADD_FAILURE() << finding.kind << ": " << finding.replayed_as;
  EXPECT_EQ(totals.tallies["construction-checker"], 100);
  EXPECT_GT(totals.tallies["construction-simulator"], 30);

  fuzz::Totals resumed;
  findings_of({.programs = 1, .folder = folder.path()}, &resumed);
  EXPECT_GE(resumed.corpus, totals.corpus);
}

// A checker that takes one instruction for another.
struct Misreading {
  std::string name;
  std::string pattern;
  std::string replacement;
};
void PrintTo(const Misreading& misreading, std::ostream* out) { *out << misreading.name; }

class PlantedInTheChecker : public ::testing::TestWithParam<Misreading> {};

TEST_P(PlantedInTheChecker, IsFoundAndShrunk) {
  const auto faulty_judges = [] {
    fuzz::KernelJudges judges = fuzz::software_kernel_judges();
    judges.checker = [real = judges.checker](workflows::KernelSource source, fuzz::Effort effort) {
      source.text = std::regex_replace(source.text, std::regex(GetParam().pattern), GetParam().replacement);
      return real(source, effort);
    };
    judges.simulator = nullptr;
    judges.repair = nullptr;
    return judges;
  };
  const TemporaryFolder folder;
  const std::vector<fuzz::Finding> findings =
      findings_of({.programs = 1000, .folder = folder.path(), .most_findings = 1, .kernel_judges = faulty_judges});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].kind, StartsWith("checker-"));
  EXPECT_EQ(kernels::kernel_named(findings[0].replayed_as).parts.size(), 1);
  EXPECT_THAT(read_text(findings[0].file, 1 << 20), HasSubstr(findings[0].replayed_as));
}

INSTANTIATE_TEST_SUITE_P(
    KernelFuzz, PlantedInTheChecker,
    ::testing::Values(Misreading{"AWaitCoversEveryGroup", "cp.async.wait_group \\d", "cp.async.wait_group 0"},
                      Misreading{"ABulkWaitForReadsCoversWrites", "wait_group.read", "wait_group"},
                      Misreading{"APhaseEndsBeforeItsCopies", "cp.async.mbarrier.arrive.noinc.shared.b64",
                                 "mbarrier.arrive.shared.b64 _,"}),
    ::testing::PrintToStringParamName());

// One more wait or barrier among the readers would end the race too, by holding them until their tile is gone.
TEST(KernelFuzz, NoRepairWaitsForTheNextTile) {
  const fuzz::KernelJudges judges = fuzz::software_kernel_judges();
  for (const char* name : {"Kernel+plain.roles.early-release", "Kernel+plain.named-roles.early-release",
                           "Kernel+plain.s2.long.roles.rotated.early-release"}) {
    const fuzz::Hearing hearing = hear(kernels::kernel_named(name), judges, fuzz::Effort::Thorough);
    EXPECT_FALSE(hearing.disagreement) << name;
    // The named barrier's arrival stands in a branch of its own, and no edit moves that.
    EXPECT_EQ(std::ranges::count(hearing.tallies, "repair-simulator"), contains(name, "named") ? 0 : 1) << name;
    const workflows::KernelSource source =
        workflows::generated_source(kernels::kernel_named(name), kernels::Language::Ptx);
    EXPECT_THAT(judges.checker(source, fuzz::Effort::Thorough).report.hazards.at(0).message,
                HasSubstr("hands the stage back before"));
  }
}

TEST(KernelFuzz, TheCheckerCountsTilesThatAreReplacedUnread) {
  const fuzz::KernelJudges judges = fuzz::software_kernel_judges();
  workflows::KernelSource source =
      workflows::generated_source(kernels::kernel_named("Kernel+plain.roles"), kernels::Language::Ptx);
  EXPECT_EQ(judges.checker(source, fuzz::Effort::Quick).report.statistics.unread_bytes, 0);
  source.text = std::regex_replace(source.text, std::regex("ld.shared.u32 (%r\\d+), .*"), "mov.u32 $1, 0;");
  EXPECT_EQ(judges.checker(source, fuzz::Effort::Quick).report.statistics.unread_bytes, 128);
}

TEST(KernelFuzz, ARepairMustComputeTheRightData) {
  const kernels::Kernel kernel = kernels::kernel_named("Kernel+groups.rotated.late-wait");
  fuzz::KernelJudges judges = fuzz::software_kernel_judges();
  const fuzz::Hearing repaired = hear(kernel, judges, fuzz::Effort::Thorough);
  EXPECT_FALSE(repaired.disagreement);
  EXPECT_THAT(repaired.tallies, ::testing::Contains("repair-simulator"));

  judges.repair = [](const workflows::SelfCheck& check) {
    return std::regex_replace(check.source.text, std::regex("cp.async.ca.*"), "");
  };
  EXPECT_EQ(hear(kernel, judges, fuzz::Effort::Thorough).disagreement.value_or(fuzz::Disagreement()).kind,
            "simulator-refutes-repair");
}

}  // namespace fenceline::testing::kernel_hearing_test
