// A case as it occurs at one point of a process.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/recorded/survey.h"

namespace fenceline::recorded {

struct Showing {
  Members members;
  int number = 0;  // of the case
  const Case* whole = nullptr;
  const Survey* survey = nullptr;  // null if nothing can meet it
  std::vector<Reach> reach;        // in place of the case's

  const Allocation& allocation_of(const Touch& touch) const { return *reach[touch.buffer].allocation; }
  // What to add to the offsets of the survey.
  std::uint64_t shift_of(std::size_t buffer) const {
    const auto lead = [](const Reach& each) { return each.anchor - each.allocation->address; };
    return lead(reach[buffer]) - lead(whole->reach[buffer]);
  }
  interpreter::Footprint bytes_of(const Touch& touch) const {
    interpreter::Footprint moved = touch.bytes;
    const std::uint64_t shift = shift_of(touch.buffer);
    for (interpreter::Footprint::Range& range : moved.ranges) range = {range.start + shift, range.end + shift};
    return moved;
  }
};

}  // namespace fenceline::recorded
