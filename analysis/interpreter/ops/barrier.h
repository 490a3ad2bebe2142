// How a block barrier's op is decoded. Its inputs are the barrier, the thread count (0 for all) and any predicate.
#pragma once

#include <cstdint>

namespace fenceline::interpreter {

enum class BarrierForm : std::uint8_t { Sync, Arrive, Count, All, Any };

inline constexpr std::uint16_t kAlignedBarrier = 1;

}  // namespace fenceline::interpreter
