// What the assembler makes of harnesses. No GPU is needed, only ptxas and nvdisasm.
#include "analysis/lifting/machine_code.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>
#include <regex>

#include "analysis/model/model.h"
#include "generator/families/families.h"
#include "litmus/library.h"
#include "runner/cuda/assembler.h"
#include "runner/host/host_runner.h"
#include "runner/litmus/prepared_test.h"
#include "support/files.h"
#include "support/text.h"
#include "support/unsupported.h"
#include "tests/helpers/columns.h"
#include "workflows/run/inquiry.h"
#include "workflows/run/runnable.h"

namespace fenceline::testing::machine_code_test {

using Cause = lifting::Change::Cause;
using ::testing::HasSubstr;
using workflows::LoadedKernel;

class MachineCode : public ::testing::Test {
  void SetUp() override {
    if (!find_program("ptxas") || !find_program("nvdisasm")) GTEST_SKIP() << "needs ptxas and nvdisasm";
  }
};

LoadedKernel harness_of(const litmus::Test& test, const std::string& settings = "") {
  return {test, runner::harness_ptx(test, model::judge(test).allowed, settings)};
}

// The disassembler takes long to start, so the kernels share one module. All have tcgen05, or none.
std::vector<std::vector<lifting::Change>> changes_in(const std::vector<LoadedKernel>& kernels) {
  const int arch = !kernels.empty() && uses_tcgen05(kernels.front().test) ? 100 : 90;
  std::string module = harness::module_header({arch, true, 86});
  for (std::size_t number = 0; number < kernels.size(); ++number) {
    std::string ptx = kernels[number].ptx;
    ptx = ptx.substr(0, std::min(ptx.find(".visible .entry tally"), ptx.find(".file 1")));
    ptx = ptx.substr(ptx.find('\n', ptx.find(".address_size")));
    for (const char* name : {" litmus", " shared_", " congestion", " constants[", " constants;", " tmem_scratch"}) {
      boost::replace_all(ptx, name, fmt::format(" k{}_{}", number, name + 1));
    }
    module += ptx;
  }
  const TemporaryFolder folder;
  write_file(folder.path() / "all.cubin",
             runner::cuda::find_assembler("ptxas").assemble(module + "\n.file 1 \"origins\"\n", arch));
  const lifting::Disassembly listing = lifting::read_disassembly(
      runner::cuda::run_nvdisasm(*find_program("nvdisasm"), folder.path() / "all.cubin", 600).out);
  std::vector<std::vector<lifting::Change>> changes;
  for (const LoadedKernel& kernel : kernels) {
    std::vector<lifting::Change> found =
        lifting::changes_in_sass(kernel.test, listing.at(fmt::format("k{}_litmus", changes.size())));
    std::ranges::copy(lifting::changes_in_ptx(kernel.test, kernel.ptx), std::back_inserter(found));
    changes.push_back(found);
  }
  return changes;
}

// Returns how many were skipped. With `may_swap`, the assembler may swap accesses that nothing orders.
std::size_t expect_kept(const std::vector<litmus::Test>& tests, const std::string& settings = "",
                        bool may_swap = false) {
  std::vector<LoadedKernel> kernels;
  std::size_t skipped = 0;
  for (const litmus::Test& test : tests) {
    try {
      workflows::require_runnable(test, model::judge(test));
      std::ranges::copy(runner::host::needs_host_runner(test) ? workflows::launched_kernels(test)
                                                              : std::vector{harness_of(test, settings)},
                        std::back_inserter(kernels));
    } catch (const Unsupported& reason) {
      std::cout << "skipped " << test.name << ": " << reason.what() << "\n";
      ++skipped;
    }
  }
  const auto changes = changes_in(kernels);
  for (std::size_t number = 0; number < kernels.size(); ++number) {
    for (const auto& [cause, what] : changes[number]) {
      EXPECT_TRUE(may_swap && cause == Cause::Freedom && contains(what, "comes before"))
          << kernels[number].test.name << ": " << what;
    }
  }
  return skipped;
}

litmus::Test load_buffering(const std::string& between) {
  return test_of_columns(
      "x=0; y=0;",
      {"cta 0,gpu 0; ld.relaxed.gpu r0, x; " + between, "cta 1,gpu 0; ld.relaxed.gpu r0, y; st.release.gpu x, 1"},
      "exists (P0:r0 == 1 /\\ P1:r0 == 1)");
}

std::vector<litmus::Test> false_dependencies() {
  std::vector<litmus::Test> tests;
  for (const char* between : {
           "and r1, r0, 0; add r1, r1, 1; st.relaxed.gpu y, r1",
           "mul r1, r0, 0; add r1, r1, 1; st.relaxed.gpu y, r1",
           "xor r1, r0, r0; add r1, r1, 1; st.relaxed.gpu y, r1",
           "ld r2, r0; sub r1, r0, r2; add r1, r1, 1; st.relaxed.gpu y, r1",
           "or r1, r0, -1; and r1, r1, 1; atom.relaxed.gpu.exch r2, y, r1",
           "add r1, r0, 1; sub r1, r1, r0; red.relaxed.gpu.add y, r1",
           "beq r0, r0, L0; L0:; st.relaxed.gpu y, 1",
           "bne r0, 1, L0; L0:; st.relaxed.gpu y, 1",
           "beq r0, 1, L0; st.relaxed.gpu y, 1; goto L1; L0:; st.relaxed.gpu y, 1; L1:",
       }) {
    tests.push_back(load_buffering(between));
    tests.back().name = between;
  }
  tests.push_back(generator::test_named("LB+rlx.cluster-addr-rlx.cluster+rlx.cluster-data-rlx.cluster"));
  return tests;
}

std::vector<litmus::Test> built_in_tests_that(bool have_tcgen05) {
  std::vector<litmus::Test> tests = litmus::built_in_tests();
  std::erase_if(tests, [&](const litmus::Test& test) { return uses_tcgen05(test) != have_tcgen05; });
  return tests;
}

// Nothing orders the two loads of MP+shared, and ptxas 13.0 swaps them.
TEST_F(MachineCode, KeepsEveryBuiltInTest) {
  std::vector<litmus::Test> tests = built_in_tests_that(false);
  EXPECT_EQ(std::erase_if(tests, [](const litmus::Test& test) { return test.name == "MP+shared"; }), 1);
  EXPECT_EQ(expect_kept(tests), 0);
  EXPECT_EQ(expect_kept({litmus::load_test("MP+shared")}, "", true), 0);
}

TEST_F(MachineCode, KeepsEveryBuiltInTestWithTcgen05) { EXPECT_EQ(expect_kept(built_in_tests_that(true)), 0); }

TEST_F(MachineCode, KeepsASampleOfEveryFamily) {
  for (const generator::Family family : generator::kFamilies) {
    generator::DistinctTests distinct(family, 12);
    std::vector<litmus::Test> tests;
    while (tests.size() < 40) tests.push_back(distinct.next().value());
    EXPECT_LE(expect_kept(tests, "", true), 2) << name_of(family);
  }
}

TEST_F(MachineCode, KeepsDependenciesThatAlgebraWouldCancel) {
  for (const char* settings : {"rotate=1", "rotate=0"}) {
    EXPECT_EQ(expect_kept(false_dependencies(), settings), 0);
  }
}

TEST_F(MachineCode, BlamesTheHarnessForADependencyThatItLeftToTheAssembler) {
  std::vector<LoadedKernel> kernels;
  for (const litmus::Test& test : false_dependencies()) {
    kernels.push_back(harness_of(test));
    kernels.back().ptx =
        std::regex_replace(kernels.back().ptx, std::regex(R"(ld.param.u32 (\S+), \[zero\])"), "mov.b32 $1, 0");
  }
  const auto changes = changes_in(kernels);
  for (const std::size_t number : {0, 1, 2, 6, 7, 9}) {
    ASSERT_FALSE(changes[number].empty()) << kernels[number].test.name;
    EXPECT_EQ(changes[number][0].cause, Cause::Harness);
    EXPECT_THAT(changes[number][0].what, HasSubstr("does not depend on"));
  }
}

// ptxas 13.0 does this unasked, so the two are swapped here for any other.
TEST_F(MachineCode, BlamesTheAssemblerForASurfaceLoadBelowARelease) {
  LoadedKernel kernel = harness_of(generator::test_named("Alias.WAR+suld+flag+sust"));
  kernel.ptx =
      std::regex_replace(kernel.ptx, std::regex(R"((  // P0: suld[^]*?)(  // P0: st[^]*?)(  // end of P0))"), "$2$1$3");
  EXPECT_THAT(changes_in({kernel})[0],
              ::testing::Contains(::testing::FieldsAre(Cause::Assembler, HasSubstr("comes before 'P0: suld"))));
}

TEST_F(MachineCode, FindsPlantedFaults) {
  const std::vector<std::array<const char*, 3>> plants{
      {R"((// P0: st.*\n.*\n).*\n)", "$1", "has no ST"},
      {R"((// P0: st.*\n.*\n.*\n))", "$1.loc 1 1 1\nfence.sc.gpu;\n", "the harness's MEMBAR"},
      {R"((\n *)st\.release)", "$1st.relaxed", "st.release"},
      {R"((\n *ld\.acquire.*)u32)", "$1u16", "U16"}};
  std::vector<LoadedKernel> kernels;
  for (const auto& [from, to, expected] : plants) {
    kernels.push_back(harness_of(litmus::load_test("MP+release+acquire")));
    kernels.back().ptx =
        std::regex_replace(kernels.back().ptx, std::regex(from), to, std::regex_constants::format_first_only);
  }
  const auto changes = changes_in(kernels);
  for (std::size_t number = 0; number < plants.size(); ++number) {
    EXPECT_THAT(changes[number],
                ::testing::Contains(::testing::Field(&lifting::Change::what, HasSubstr(plants[number][2]))));
  }
}

}  // namespace fenceline::testing::machine_code_test
