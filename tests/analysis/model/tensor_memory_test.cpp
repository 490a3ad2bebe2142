// Each case is put to the model, and to the checker, which has rules of its own.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "analysis/model/model.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "tests/helpers/columns.h"
#include "workflows/check/check_test.h"

namespace fenceline::testing::tensor_memory_test {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const std::string kBefore = "; tcgen05.fence::before_thread_sync; ";
const std::string kAfter = "; tcgen05.fence::after_thread_sync; ";

litmus::Test in_one_block(std::vector<std::string> threads) {
  for (std::string& thread : threads) thread.insert(0, "cta 0,gpu 0; ");
  return test_of_columns("tmem t=0; tmem u=0; shared s=1; mbarrier m=1; mbarrier n=1;", threads, "exists (t == 0)");
}

litmus::Test in_a_pair(const std::string& leader, const std::string& peer) {
  return test_of_columns(
      "tmem t=0; shared s=1; mbarrier m=1; tmem t2=0 @cta 1; shared s2=1 @cta 1; mbarrier m2=1 @cta 1;",
      {"cta 0,cluster 0,gpu 0; " + leader, "cta 1,cluster 0,gpu 0; " + peer}, "exists (t == 0)");
}

void expect_race_in(bool races, const litmus::Test& test) {
  EXPECT_EQ(model::judge(test).racy, races) << litmus::print(test);
  EXPECT_EQ(workflows::check_test(test, {.strict = true}).verdict,
            races ? checker::Verdict::Hazard : checker::Verdict::Clean)
      << litmus::print(test);
}

void expect_race(bool races, const std::vector<std::string>& threads) { expect_race_in(races, in_one_block(threads)); }

TEST(TensorMemoryOrder, OnlyTheListedPairsArePipelined) {
  const std::vector<std::string> pipe{"tcgen05.cp t, s", "tcgen05.mma t, s", "tcgen05.shift t",
                                      "tcgen05.cp.4x256b t, s"};
  const std::vector<std::vector<bool>> is_pipelined{
      {false, true, false, false}, {false, true, true, false}, {false, true, false, true}, {false, true, false, false}};
  for (std::size_t first = 0; first < pipe.size(); ++first) {
    for (std::size_t second = 0; second < pipe.size(); ++second) {
      expect_race(!is_pipelined[first][second], {pipe[first] + "; " + pipe[second]});
      expect_race(!is_pipelined[first][second],
                  {pipe[first] + kBefore + "bar.cta.sync 0", "bar.cta.sync 0" + kAfter + pipe[second]});
    }
  }
  expect_race(false, {"tcgen05.cp t, s; tcgen05.mma u, s; tcgen05.shift t"});
}

TEST(TensorMemoryOrder, AnOperationOfAPairReachesBothBlocks) {
  const std::string mma = "tcgen05.mma.cta_group::2 t, s, t2, s2";
  const std::string read = "mbarrier.wait m2, 0" + kAfter + "tcgen05.ld r0, t2";
  expect_race_in(true, in_a_pair(mma, "tcgen05.ld r0, t2"));
  expect_race_in(true, in_a_pair(mma, "st.weak s2, 2"));
  expect_race_in(true, in_a_pair(mma + "; mbarrier.arrive.release.cluster m2", read));
  expect_race_in(false, in_a_pair(mma + "; tcgen05.commit.cta_group::2.multicast m, m2", read));
  expect_race_in(false,
                 in_a_pair(mma + kBefore + "mbarrier.arrive.relaxed.cluster m2",
                           "mbarrier.wait.relaxed.cluster m2, 0" + kAfter + "tcgen05.mma.cta_group::2 t2, s2, t, s"));
}

TEST(TensorMemoryOrder, AWaitCompletesOnlyItsOwnKind) {
  expect_race(true, {"tcgen05.st t, 1; tcgen05.wait::ld; tcgen05.ld r0, t"});
  expect_race(true, {"tcgen05.ld r0, t; tcgen05.wait::st; tcgen05.st t, 1"});
  expect_race(true, {"tcgen05.st t, 1; tcgen05.commit m; mbarrier.wait m, 0" + kAfter + "tcgen05.ld r0, t"});
  expect_race(true, {"tcgen05.ld r0, t; tcgen05.st t, r0"});
  expect_race(false, {"tcgen05.ld r0, u; tcgen05.st t, r0"});
}

TEST(TensorMemoryOrder, TheFencesComposeWithRelaxedSignalsInAChain) {
  const std::string first = "tcgen05.mma t, s; tcgen05.commit m";
  const std::string last = "mbarrier.wait.relaxed.cta n, 0" + kAfter + "tcgen05.ld r0, t";
  const std::string wait = "mbarrier.wait.relaxed.cta m, 0";
  const std::string arrive = "mbarrier.arrive.relaxed.cta n";
  expect_race(false, {first, wait + kAfter + "tcgen05.fence::before_thread_sync; " + arrive, last});
  expect_race(true, {first, wait + kAfter + arrive, last});
  expect_race(true, {first, wait + kBefore + arrive, last});
  expect_race(false,
              {"tcgen05.st t, 1; tcgen05.wait::st" + kBefore + "barrier.cluster.arrive.relaxed; barrier.cluster.wait",
               "barrier.cluster.arrive.relaxed; barrier.cluster.wait" + kAfter + "tcgen05.ld r0, t"});
}

TEST(TensorMemoryOrder, ACommitPublishesOnlyWhatPrecedesItsOperations) {
  const std::string reader = "mbarrier.wait m, 0; ld.weak r0, x";
  expect_race(false, {"st.weak x, 1; tcgen05.mma t, s; tcgen05.commit m", reader});
  expect_race(true, {"tcgen05.mma t, s; st.weak x, 1; tcgen05.commit m", reader});
  expect_race(true, {"tcgen05.mma t, s; tcgen05.commit m", "mbarrier.wait.relaxed.cta m, 0" + kAfter + "st.weak s, 2"});
}

TEST(TensorMemoryOrder, AMissingFenceBesideAnAcquireIsARaceAndOnlyANote) {
  const std::vector<std::string> threads{"tcgen05.mma t, s; tcgen05.commit m", "mbarrier.wait m, 0; tcgen05.ld r0, t"};
  expect_race(true, threads);
  const checker::Report report = workflows::check_test(in_one_block(threads));
  EXPECT_EQ(report.verdict, checker::Verdict::Clean);
  ASSERT_EQ(report.notes.size(), 1);
  EXPECT_EQ(report.notes[0].kind, checker::Kind::MissingThreadSyncFence);
}

TEST(TensorMemoryOrder, AHazardIsToldInTheTestsWords) {
  const checker::Report report = workflows::check_test(litmus::load_test("Tmem+relaxed-wait+no-fence"));
  ASSERT_EQ(report.hazards.size(), 1);
  EXPECT_THAT(report.hazards[0].repair, HasSubstr("put 'tcgen05.fence::after_thread_sync' before P1's 'tcgen05.ld"));
  EXPECT_EQ(report.hazards[0].bytes->object, "t");
  EXPECT_THAT(workflows::check_test(litmus::load_test("Tmem+reuse+no-wait")).hazards.at(0).repair,
              HasSubstr("put tcgen05.wait::ld between"));
}

TEST(TensorMemorySyntax, SaysWhatIsWrong) {
  const auto expect_refusal = [](const std::string& code, const std::string& words) {
    EXPECT_THAT([&] { in_one_block({code}); }, ThrowsMessage<InputError>(HasSubstr(words))) << code;
  };
  expect_refusal("tcgen05.wait::st; ld.weak r0, t", "use tcgen05.ld or tcgen05.st");
  expect_refusal("tcgen05.st s, 1", "declare 'tmem s=1 @cta 0'");
  expect_refusal("tcgen05.cp t, u", "must be in this block's shared memory");
  expect_refusal("tcgen05.mma t, t", "both operands");
  expect_refusal("tcgen05.mma.cta_group::2 t, s", "the same operands in the peer block");
  expect_refusal("tcgen05.shift.cta_group::2 t, u", "has two blocks");
  expect_refusal("tcgen05.commit.multicast m", "a second mbarrier");
  expect_refusal("tcgen05.commit.multicast m, n", "one mbarrier in each block");
  expect_refusal("st.weak s, 1", "the test has none");
  for (const auto& [code, words] : std::vector<std::pair<std::string, std::string>>{
           {"tcgen05.mma.cta_group::2 t, s, t2, s; tcgen05.commit m", "the peer block's shared memory"},
           {"tcgen05.mma.cta_group::2 t, s, t, s2", "the peer block's tensor memory"},
           {"tcgen05.mma.cta_group::2 t, s, t2, s2; tcgen05.commit m", "one .cta_group"}}) {
    const std::string own = code;
    EXPECT_THAT([&] { in_a_pair(own, "ld r0, 0"); }, ThrowsMessage<InputError>(HasSubstr(words))) << code;
  }
}

}  // namespace fenceline::testing::tensor_memory_test
