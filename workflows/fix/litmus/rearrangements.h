// The edits of a test that may take order away as well as add it, or make it hang, so each is tried as it stands.
#pragma once

#include <vector>

#include "litmus/test.h"

namespace fenceline::workflows {

// What `fix` minimises. A move is cheaper than a stronger instruction, that than a new one, and a wait than a barrier.
struct EditCost {
  static constexpr int kMoveWait = 8;
  static constexpr int kMove = 9;
  static constexpr int kReplace = 10;
  static constexpr int kMoveCommit = 11;  // it changes what every later wait counts
  static constexpr int kInsert = 14;
  static constexpr int kEventPair = 19;
  static constexpr int kHostWait = 20;
  static constexpr int kWarpBarrier = 28;
  static constexpr int kBlockBarrier = 34;
  static constexpr int kClusterBarrier = 44;
  static constexpr int kRemove = 45;
  static constexpr int kMakeStrong = 50;  // of a weak access, which mostly hides a race rather than ordering it
};

// Instructions that are new, or have moved, have no cell.
struct Rearrangement {
  litmus::Test test;
  int cost = 0;
};

// Every test that is one such edit away and costs less than `cost_limit` in all, cheapest first. Some may not be
// valid. Synchronization is removed only from a test that `hangs`.
std::vector<Rearrangement> rearrangements_of(const Rearrangement& from, int cost_limit, bool hangs);

// Whether it matters that new synchronization goes before this instruction rather than after it.
bool has_effect(const litmus::Instruction& instruction);

}  // namespace fenceline::workflows
