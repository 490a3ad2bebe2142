#include "analysis/checker/schedules.h"

#include <array>

namespace fenceline::checker {

// First the extremes, in which each warp runs as far ahead as it can and copies land as late or as early as they may.
interpreter::Schedule nth_schedule(int number, std::uint64_t seed) {
  using Turns = interpreter::Schedule::Turns;
  using Landing = interpreter::Schedule::Landing;
  using trace::Staleness;
  constexpr std::uint32_t kClustersAtOnce = 8;
  switch (number) {
    case 0: return {};
    case 1: return {.turns = Turns::Backward, .refuses_first_wait = true, .outlasts_polls = true};
    case 2:
      return {.turns = Turns::Forward,
              .landing = Landing::Early,
              .resident_clusters = kClustersAtOnce,
              .outlasts_polls = true};
    case 3:
      return {.turns = Turns::Backward,
              .landing = Landing::Early,
              .resident_clusters = kClustersAtOnce,
              .staleness = Staleness::Always};
    default:
      const bool is_ranked = number >= kUsualSchedules && number % 2 == 0;
      return {.turns = is_ranked ? Turns::Ranked : Turns::Random,
              .landing = !is_ranked        ? Landing::Random
                         : number % 4 == 0 ? Landing::Late
                                           : Landing::Early,
              .seed = seed * 1000003 + number,
              .switch_odds = std::array<std::uint32_t, 3>{1, 2, 6}[number % 3],
              .resident_clusters = kClustersAtOnce,
              .refuses_first_wait = number % 4 == 3,
              .outlasts_polls = is_ranked && number % 3 == 0,
              .staleness = number % 2 == 1 ? Staleness::Random : Staleness::Never};
  }
}

}  // namespace fenceline::checker
