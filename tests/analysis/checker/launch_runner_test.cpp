#include "analysis/checker/launch_runner.h"

#include <gtest/gtest.h>

#include "tests/analysis/checker/twins.h"

namespace fenceline::checker::launch_runner_test {

// Long enough for its schedules to be worth threads. The blocks race only if they draw their tickets out of order.
constexpr std::string_view kLateRace = R"(
  mov.u32 %r0, 0;
  LOOP: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 4000; @%p0 bra LOOP;
  @!%first bra DONE;
  atom.relaxed.gpu.global.add.u32 %r1, [%flag], 1;
  setp.eq.u32 %p0, %r1, %b;
- @!%p0 st.global.u32 [%out0], %b;
+ @!%p0 st.relaxed.gpu.global.u32 [%out0], %b;
  DONE:)";

TEST(Schedules, SideBySideShowWhatTheyShowOneByOne) {
  for (const bool repaired : {false, true}) {
    const Report together = check_body(kLateRace, launch_of(32, 2), {}, repaired);
    Options one_by_one;
    one_by_one.most_memory_bytes = 1 << 20;
    while (check_body(kLateRace, launch_of(32, 2), one_by_one, repaired).doubts.empty())
      one_by_one.most_memory_bytes /= 2;
    one_by_one.most_memory_bytes *= 2;
    const Report apart = check_body(kLateRace, launch_of(32, 2), one_by_one, repaired);

    EXPECT_EQ(together.verdict, repaired ? Verdict::Clean : Verdict::Hazard);
    EXPECT_EQ(summary_of(together), summary_of(apart));
    EXPECT_EQ(together.statistics.steps, apart.statistics.steps);
    EXPECT_EQ(together.statistics.schedules, kUsualSchedules);
    if (!repaired) {
      EXPECT_GT(together.hazards.at(0).schedule, 0);
    }
  }
}

}  // namespace fenceline::checker::launch_runner_test
