// The pairs of operations that touch the same bytes in no order.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/recorded/showing.h"
#include "analysis/recorded/transcript.h"
#include "analysis/timeline/precedence.h"

namespace fenceline::recorded {

// All that is known of one process's work.
struct Workload {
  const Transcript& transcript;
  const timeline::Precedence& precedence;
  std::vector<const Launched*> launches;  // by operation; null for others
  std::vector<const Showing*> showings;   // likewise, and null for launches that are not checked

  const Operation& operation(int index) const { return transcript.operations()[index]; }
  // What is known there is known to all its accesses.
  timeline::Moment start_of(int operation) const;
};

// By operation: whether it shares an allocation with one that it is not ordered with, or can reach freed memory.
std::vector<bool> contested_in(const Workload& work);

struct Use {
  int operation = 0;
  bool writes = false;
  const Touch* touch = nullptr;  // of a launch
};

struct Clash {
  Use first;  // in the order of the calls
  Use second;
  const Allocation* allocation = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// A use after a release is one too. Contested launches need their surveys.
void find_clashes(const Workload& work, const std::vector<bool>& contested,
                  const std::function<void(const Clash&)>& take);

}  // namespace fenceline::recorded
