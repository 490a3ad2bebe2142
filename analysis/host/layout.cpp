#include "analysis/host/layout.h"

namespace fenceline::host {

using litmus::kNone;
using litmus::Scope;

Layout::Layout(const litmus::Test& test) : test_(test), one_host_thread_(host_threads(test).size() == 1) {
  for (const Place place : all_places(test)) {
    const litmus::Instruction& instruction = at(test, place);
    if (is_copy(instruction) || is_memset(instruction) || is_allocation_call(instruction) ||
        instruction.op == litmus::Op::CpAsync) {
      copy_agents_.emplace(place, agents());
    }
  }
}

bool Layout::within(Scope scope, int thread, int other) const {
  if (scope == Scope::None) return false;
  if (scope == Scope::Sys || thread == other) return true;
  const litmus::Placement& mine = test_.threads[thread].placement;
  const litmus::Placement& theirs = test_.threads[other].placement;
  if (mine.host || theirs.host || mine.gpu != theirs.gpu) return false;
  if (scope == Scope::Gpu) return true;
  return mine.cta == theirs.cta || (scope == Scope::Cluster && mine.cluster != kNone && mine.cluster == theirs.cluster);
}

bool Layout::same_warp(int thread, int other) const {
  const int warp = test_.threads[thread].placement.warp;
  return thread == other ||
         (within(Scope::Cta, thread, other) && warp != kNone && warp == test_.threads[other].placement.warp);
}

bool Layout::morally_strong(Party first, Party second) const {
  if (first.thread == kNone || second.thread == kNone) return false;
  return first.thread == second.thread ||
         (within(first.scope, first.thread, second.thread) && within(second.scope, second.thread, first.thread));
}

}  // namespace fenceline::host
