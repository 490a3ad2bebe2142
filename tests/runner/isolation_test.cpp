#include "runner/isolation.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "runner/device.h"
#include "support/error.h"

namespace fenceline::runner::isolation_test {

using Kind = JobResult::Kind;

TEST(Isolation, AFaultCrashOrHangCostsOneJob) {
  const auto work = [](std::size_t job) -> std::string {
    if (job == 0) throw DeviceFault("illegal address");
    if (job == 1) std::raise(SIGKILL);
    if (job == 2) pause();
    if (job == 3) throw InputError("bad test");
    return "fine";
  };
  std::vector<Kind> kinds;
  std::string last;
  const auto done = [&](std::size_t, const JobResult& result) {
    kinds.push_back(result.kind);
    last = result.text;
    return true;
  };
  run_isolated({.count = 5, .work = work, .done = done, .most_silent_seconds = 2});
  EXPECT_THAT(kinds, ::testing::ElementsAre(Kind::Fault, Kind::Fault, Kind::Hang, Kind::BadInput, Kind::Done));
  EXPECT_EQ(last, "fine");
}

TEST(Isolation, TheCallerCanStopEarly) {
  std::size_t seen = 0;
  run_isolated(
      {.count = 9,
       .work = [](std::size_t) { return std::string(1 << 20, 'x'); },
       .done = [&](std::size_t, const JobResult& result) { return result.text.size() == 1 << 20 && ++seen < 2; }});
  EXPECT_EQ(seen, 2);
}

}  // namespace fenceline::runner::isolation_test
