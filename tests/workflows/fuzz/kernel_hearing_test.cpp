#include "workflows/fuzz/kernel_hearing.h"

#include <gmock/gmock.h>

#include <regex>

#include "generator/kernels/grammar.h"
#include "support/files.h"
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

// A barrier among the readers alone would hold them until the producer has exited, and their tile is gone.
TEST(KernelFuzz, NoRepairWaitsForTheNextTile) {
  for (const char* name : {"Kernel+plain.roles.early-release", "Kernel+plain.named-roles.early-release"})
    EXPECT_FALSE(hear(kernels::kernel_named(name), fuzz::software_kernel_judges(), fuzz::Effort::Thorough).disagreement)
        << name;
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
