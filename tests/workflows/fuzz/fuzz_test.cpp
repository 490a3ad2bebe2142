#include "workflows/fuzz/fuzz.h"

#include <gmock/gmock.h>

#include "litmus/library.h"
#include "litmus/mnemonics.h"
#include "litmus/parser.h"
#include "litmus/traits.h"
#include "support/files.h"
#include "tests/helpers/gpu.h"
#include "tests/helpers/weakening_device.h"
#include "workflows/fuzz/hearing.h"

namespace fenceline::testing::fuzz_test {

namespace fuzz = workflows::fuzz;
using ::testing::HasSubstr;

// The first finding of a search with one judge made faulty by `plant`.
fuzz::Finding hunt(generator::Family family, const std::function<void(fuzz::Judges&)>& plant) {
  const TemporaryFolder folder;
  const auto faulty_judges = [&] {
    fuzz::Judges judges = fuzz::software_judges();
    plant(judges);
    return judges;
  };
  fuzz::Finding first;
  fuzz::run({.programs = 3000, .folder = folder.path(), .family = family, .most_findings = 1, .judges = faulty_judges},
            {[&](const fuzz::Finding& finding) { first = finding; }, [](const fuzz::Totals&) {}});
  EXPECT_LE(first.instructions, 8) << first.text;
  EXPECT_EQ(read_text(first.file, 1 << 20), first.text);
  return first;
}

// As a judge would see it that took every wait_group for a wait for all copies.
litmus::Test with_waits_misread(litmus::Test test) {
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      if (instruction.op != litmus::Op::CpAsyncWaitGroup) continue;
      instruction.op = litmus::Op::CpAsyncWaitAll;
      instruction.operands.clear();
    }
  }
  return test;
}

// As a judge would see it that ignored scopes.
litmus::Test with_scopes_misread(litmus::Test test) {
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      if (instruction.scope == litmus::Scope::Cta) instruction.scope = litmus::Scope::Gpu;
    }
  }
  return test;
}

TEST(Fuzz, FindsAFaultPlantedInTheModel) {
  const fuzz::Finding finding = hunt(generator::Family::Async, [](fuzz::Judges& judges) {
    judges.model = [real = judges.model](const litmus::Test& test) { return real(with_waits_misread(test)); };
  });
  EXPECT_THAT(finding.text, HasSubstr("cp.async.wait_group"));
}

TEST(Fuzz, FindsAFaultPlantedInTheChecker) {
  const fuzz::Finding finding = hunt(generator::Family::Cycles, [](fuzz::Judges& judges) {
    judges.checker = [real = judges.checker](const litmus::Test& test, fuzz::Effort effort) {
      return real(with_scopes_misread(test), effort);
    };
  });
  EXPECT_EQ(finding.kind, "checker-misses-race");
  EXPECT_THAT(finding.text, HasSubstr(".cta"));
}

TEST(Fuzz, FindsAFaultPlantedInTheEmitter) {
  const fuzz::Finding finding = hunt(generator::Family::Async, [](fuzz::Judges& judges) {
    judges.simulator =
        fuzz::executor_on(std::make_unique<WeakeningDevice>(runner::Backend::Sim, "wait_group 0;", "wait_group 1;"));
  });
  EXPECT_EQ(finding.kind, "simulator-shows-forbidden");
  EXPECT_THAT(finding.text, HasSubstr("cp.async.wait_group 0"));
}

TEST(Fuzz, ShrinksACrash) {
  const fuzz::Finding finding = hunt(generator::Family::Async, [](fuzz::Judges& judges) {
    judges.model = [](const litmus::Test& test) {
      if (test.threads.size() > 1) std::_Exit(9);
      return model::Judgement{.undefined = true};
    };
  });
  EXPECT_EQ(finding.kind, "judge-fails");
  EXPECT_THAT(finding.detail, HasSubstr("exited with 9"));
}

TEST(Fuzz, FindsNothingAndResumes) {
  const TemporaryFolder folder;
  const auto search = [&] {
    const ProcessResult result =
        run_fenceline({"fuzz", "--programs", "400", "--no-gpu", "--corpus", folder.path().string(), "--json"});
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    return json_records(result).back();
  };
  const nlohmann::json first = search();
  EXPECT_EQ(first["programs"], 400);
  EXPECT_GT(first["tallies"]["model-checker"], 380);
  EXPECT_GT(first["tallies"]["model-simulator"], 150);
  EXPECT_GT(search()["corpus"], first["corpus"]);
  EXPECT_EQ(nlohmann::json::parse(read_text(folder.path() / "state.json", 1 << 24))["programs"], 800);
}

TEST(Fuzz, FindsAModelThatNeedsNoFenceAfterThreadSync) {
  const fuzz::Finding finding = hunt(generator::Family::Blackwell, [](fuzz::Judges& judges) {
    judges.model = [right = judges.model](litmus::Test test) {
      for (litmus::Thread& thread : test.threads) {
        for (auto each = thread.code.begin(); each != thread.code.end(); ++each) {
          if (is_tcgen05(each->op) && each->location != litmus::kNone)
            each = std::next(thread.code.insert(each, litmus::instruction_of(litmus::Op::TmemFenceAfter)));
        }
      }
      model::Judgement judgement = right(test);
      judgement.race.reset();
      judgement.surplus_arrival.reset();
      return judgement;
    };
  });
  EXPECT_THAT(finding.kind, ::testing::StartsWith("model-misses"));
  EXPECT_LE(finding.instructions, 8);
}

// A file with an `Unchecked` line was mended by the checker declining it. Every other must be compared.
TEST(Fuzz, PastFindingsStayMended) {
  const fuzz::Judges judges = fuzz::software_judges();
  for (const std::string& file : litmus::expand_tests("tests/data/fuzz")) {
    const litmus::Test test = litmus::load_test(file);
    const fuzz::Hearing hearing = fuzz::hear(test, judges, fuzz::Effort::Thorough);
    EXPECT_FALSE(hearing.disagreement) << file << ": " << hearing.disagreement->detail;
    EXPECT_EQ(std::ranges::count(hearing.tallies, "model-checker"), test.info.contains("Unchecked") ? 0 : 1) << file;
  }
}

TEST(Fuzz, ExcusesOnlyTheRaceOfASwapThatFails) {
  fuzz::Judges judges = fuzz::software_judges();
  judges.checker = [](const litmus::Test&, fuzz::Effort) {
    return checker::Report{.verdict = checker::Verdict::Clean};
  };
  const auto is_excused = [&](const std::string& rows) {
    const litmus::Test test = litmus::parse("PTX t\n{x=0;}\nP0@cta 0 | P1@cta 1;\n" + rows + "\nexists (x == 0)");
    return !fuzz::hear(test, judges).disagreement;
  };
  EXPECT_TRUE(is_excused("atom.cas r0, x, 1, 2 | ld r0, x;"));
  EXPECT_FALSE(is_excused("atom.cas r0, x, 0, 2 | ld r0, x;"));
  EXPECT_FALSE(is_excused("atom.cas r0, x, 1, 2 | ld r0, x; st y, 1 | st y, 2;"));
}

TEST(Fuzz, JudgesTheGivenTests) {
  const TemporaryFolder folder;
  const ProcessResult result =
      run_fenceline({"fuzz", "MP", "SB", "--no-gpu", "--corpus", folder.path().string(), "--json"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(json_records(result).back()["tallies"]["model-checker"], 2);
}

TEST(Fuzz, LeavesADamagedStateAlone) {
  const TemporaryFolder folder;
  write_file(folder.path() / "state.json", "{");
  const ProcessResult result = run_fenceline({"fuzz", "--programs", "1", "--corpus", folder.path().string()});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("state.json"));
  EXPECT_EQ(read_text(folder.path() / "state.json", 10), "{");
}

TEST(LibFuzzer, SearchesByCoverage) {
  const std::filesystem::path fuzzer = build_folder() / "fuzzers/judges_fuzzer";
  if (!std::filesystem::exists(fuzzer)) GTEST_SKIP() << "needs the target 'fuzzers'";
  const TemporaryFolder folder;
  const ProcessResult result =
      run_fenceline({"fuzz", "--libfuzzer", fuzzer, "--seconds", "10", "--corpus", folder.path().string(), "--json"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_GT(json_records(result).back()["programs"], 200);
}

void expect_survives(const std::string& name, const std::string& seeds) {
  const std::filesystem::path fuzzer = build_folder() / "fuzzers" / (name + "_parser_fuzzer");
  if (!std::filesystem::exists(fuzzer)) GTEST_SKIP() << "needs the target 'fuzzers'";
  const TemporaryFolder folder;
  const ProcessResult result =
      run_process({fuzzer, "-seed=1", "-runs=10000", "-max_len=4096", "-dict=tests/fuzzers/" + name + ".dict",
                   "-artifact_prefix=" + folder.path().string() + "/", folder.path(), seeds});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("Done 10000 runs"));
}

TEST(LibFuzzer, TheLitmusParserSurvives) { expect_survives("litmus", "litmus/corpus"); }

TEST(LibFuzzer, ThePtxReaderSurvives) { expect_survives("ptx", "tests/fuzzers/ptx_seeds"); }

TEST(GpuFuzz, FindsNothing) {
  REQUIRE_GPU();
  const TemporaryFolder folder;
  const ProcessResult result = run_fenceline({"fuzz", "--seconds", "3", "--corpus", folder.path().string(), "--json"});
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_GT(json_records(result).back()["tallies"]["model-hardware"], 0);
}

}  // namespace fenceline::testing::fuzz_test
