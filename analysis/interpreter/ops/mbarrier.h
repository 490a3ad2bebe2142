// What the copies that signal an mbarrier need of it.
#pragma once

#include <cstdint>

#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

inline constexpr std::uint32_t kMbarrierBytes = 8;

// Null, with the lanes halted, if no mbarrier has been initialized there.
Mbarrier* find_mbarrier(Step& step, Mask lanes, Place place);

void tell_mbarrier_use(const Step& step, Mask lanes, MbarrierEvent event, Place place);

}  // namespace fenceline::interpreter
