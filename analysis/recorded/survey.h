// The bytes of global memory that the launches of a case touch, found by running it once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "analysis/checker/checker.h"
#include "analysis/interpreter/alike/footprints.h"
#include "analysis/recorded/cases.h"

namespace fenceline::recorded {

using MemberSet = std::uint64_t;
inline constexpr std::size_t kMostMembers = 64;

// What one instruction of one member touched in one buffer.
struct Touch {
  std::size_t member = 0;
  std::size_t buffer = 0;  // by the case's reach
  trace::MemoryAccess access;
  bool observes = false;  // a strong read whose value is used
  bool follows_grid_wait = false;
  MemberSet after_starts = 0;  // the others whose starts come before it, through their signals
  MemberSet before_ends = 0;   // and those whose ends come after it
  diagnose::Access example;
  interpreter::Footprint bytes;  // offsets in the allocation

  bool is_strong() const { return access.order != trace::Order::Weak; }
};

struct Survey {
  std::vector<Touch> touches;
  std::vector<MemberSet> ends_after_starts;  // by member
  std::string gap;                           // why the launches may touch more; empty if they cannot
  bool is_guess = false;                     // other contents would lead elsewhere
  bool hangs = false;
};

// What stops it becomes the gap.
Survey survey_of(const Case& whole, const std::filesystem::path& folder, const checker::Options& options);

}  // namespace fenceline::recorded
