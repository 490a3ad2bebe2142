// The schedules that the checker tries, by number.
#pragma once

#include <cstdint>

#include "analysis/interpreter/run.h"

namespace fenceline::checker {

inline constexpr int kUsualSchedules = 8;

interpreter::Schedule nth_schedule(int number, std::uint64_t seed);

}  // namespace fenceline::checker
