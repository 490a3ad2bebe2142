#include "analysis/hardware/hiding.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>

#include "analysis/lifting/machine_code.h"
#include "analysis/model/model.h"
#include "generator/families/families.h"
#include "runner/capture/cubin.h"
#include "runner/capture/line_tables.h"
#include "runner/litmus/prepared_test.h"
#include "support/files.h"
#include "support/process.h"
#include "workflows/run/run_record.h"

namespace fenceline::hardware::hiding_test {

using ::testing::ElementsAre;

std::string cubin_of(const litmus::Test& test) {
  return runner::cuda::find_assembler("ptxas").assemble(runner::harness_ptx(test, model::judge(test).allowed, ""), 90);
}

Orderings orderings_in(const std::string& cubin) {
  using runner::capture::sections_named;
  return read_orderings(sections_named(cubin, ".text.litmus").at(0),
                        runner::capture::lines_of_main_function(sections_named(cubin, ".debug_line").at(0)));
}

Hiding hiding_of(const litmus::Test& test, int arch = 90) {
  return find_hiding(test, std::vector{orderings_in(cubin_of(test))}, rules_of(arch));
}

std::string rule_for(const litmus::Test& test) {
  const Hiding hiding = hiding_of(test);
  return std::string(hiding.of_sought ? text_of(*hiding.of_sought).name : hiding.has_open_sought ? "open" : "none");
}

class HardwareRules : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!find_program("ptxas")) GTEST_SKIP() << "needs ptxas";
  }
};

// An H200 has shown each of these.
TEST_F(HardwareRules, LeaveOpenWhatHasBeenSeen) {
  for (const char* name :
       {"MP+rlx-rlx+rlx-rlx", "WAW.global+atom+cluster+reduce", "S+rlx.sys-rlx+rlx.cta-rlx.cta+cta00",
        "WAW.global+reduce-wait.read+mbarrier-rel-rlx-peer+bulk", "WRC+rlx.cta+acq.cta-rlx.cta+rlx.cta-fence-rlx.cta",
        "MP+weak-rlx.cta+acq.cta-rlx.cta+cta00+shared.x", "MP+rel-fence.acq-rlx+rlx-rlx+cta00+shared.y",
        "SB+rlx-acq+rel.cluster-fence.acq.cluster-acq+cta00+shared.x", "S+rlx-rlx+rlx-weak+cta00",
        "R+rlx-rlx+rlx-rlx+cta00", "R+rmw.acq.cta-data-rlx.cta+rel.cta-weak+cta00+shared.x",
        "RAW.global+reduce-older+mbarrier-rel-acq-peer-proxy-wait_all+bulk",
        "RAW.global+tensor-wait+flag.cta-red.rel-acq-spin-far+flag-rlx-rlx-spin+bulk",
        "WAW.global+reduce-wait+mbarrier-rel-acq.cluster-peer+bulk"}) {
    EXPECT_EQ(rule_for(generator::test_named(name)), "open") << name;
  }
}

TEST_F(HardwareRules, NameWhatHidesTheRest) {
  for (const auto& [name, rule] : std::vector<std::pair<const char*, const char*>>{
           {"2+2W+rlx-rlx+rlx-rlx+cta00", "one-multiprocessor"},
           {"S+rlx-rmw.ar+rlx-rel", "full-fence"},
           {"R+rmw.rel-rel+rel-fence-cp", "unscoped-access"},
           {"S+rel-fence.sc.cluster-rlx+acq-fence.sc-rlx", "widened-scope"},
           {"MP+rlx-fence.sc-rlx.cta+rlx-rmw.rel", "cumulative-fence"},
           {"LB+acq-fence.sc-rel+rlx-data-rlx", "load-waits"},
           {"WRW+WR+wb+acq-rel+mmio-fence.rel-vol+cta011", "same-path"},
           {"Remote+st.b64+rlx", "completed-access"},
           {"WAR.global+bulk-late+bulk", "bulk-in-order"},
           {"Tear.WR.32+v4.b8-vol+v4.b8-vol", "whole-word"},
       }) {
    EXPECT_EQ(rule_for(generator::test_named(name)), rule) << name;
  }
}

TEST_F(HardwareRules, SayNothingOfAnotherArchitectureOrOfWhatIsForbidden) {
  EXPECT_FALSE(hiding_of(generator::test_named("2+2W+rlx-rlx+rlx-rlx+cta00"), 80).of_sought);
  EXPECT_EQ(rule_for(generator::test_named("MP+rlx-rel+acq-rlx")), "none");
}

TEST_F(HardwareRules, PointAtTheAccessThatMustComeLate) {
  const Leeway leeway = hiding_of(generator::test_named("MP+rlx-rel+rlx-rlx")).leeway;
  EXPECT_THAT(leeway.late_stores, ::testing::IsEmpty());
  EXPECT_THAT(leeway.late_loads, ElementsAre(std::pair{1, 1}));
  const Leeway in_a_block = hiding_of(generator::test_named("2+2W+rlx-rlx+rlx-rel+cta00+shared.x")).leeway;
  EXPECT_THAT(in_a_block.late_stores, ElementsAre(std::pair{0, 0}));
}

TEST_F(HardwareRules, AreRefutedByASighting) {
  const Hiding hiding = hiding_of(generator::test_named("2+2W+rlx-rlx+rlx-rlx+cta00"));
  for (const int count : {0, 1}) {
    workflows::RunRecord record{{"sought", count}, {"outcomes", {{{"values", {2, 2}}, {"count", count}}}}};
    workflows::add_hiding(record, hiding);
    EXPECT_EQ(record.contains("unseen_because"), count == 0);
    EXPECT_EQ(record["outcomes"][0].contains("unseen_because"), count == 0);
    EXPECT_EQ(record.contains("refuted"), count == 1);
  }
}

TEST_F(HardwareRules, ReadTheCodeAsTheDisassemblerDoes) {
  const auto nvdisasm = find_program("nvdisasm");
  if (!nvdisasm) GTEST_SKIP() << "needs nvdisasm";
  const std::string cubin = cubin_of(generator::test_named("MP+rlx-fence.cta-rel+acq-rlx.cta"));
  const TemporaryFolder folder;
  write_file(folder.path() / "code.cubin", cubin);
  std::string listing = runner::cuda::run_nvdisasm(*nvdisasm, folder.path() / "code.cubin", 60).out;
  listing.erase(0, listing.find("\nlitmus:"));
  const auto at = [&](int place) {
    std::smatch line;
    std::regex_search(listing, line, std::regex(fmt::format(R"(/\*{:04x}\*/ +(?:@\S+ )?([A-Z.]+))", place * 16)));
    return line.str(1);
  };
  std::vector<std::string> read;
  for (const auto& [origin, ordering] : orderings_in(cubin)) {
    if (origin < lifting::origin_of(0, 0)) continue;
    for (const int place : {ordering.drain, ordering.access, ordering.flush}) {
      if (place != kNone)
        read.push_back(at(place) + (place == ordering.access && ordering.bypasses_l1 ? " past L1" : ""));
    }
  }
  EXPECT_THAT(read, ElementsAre("STG.E.STRONG.GPU past L1", "MEMBAR.ALL.GPU", "STG.E.STRONG.GPU past L1",
                                "LDG.E.STRONG.GPU past L1", "CCTL.IVALL", "LDG.E.STRONG.SM"));
}

}  // namespace fenceline::hardware::hiding_test
