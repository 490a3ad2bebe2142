// What tcgen05's fences and commits order (PTX ISA 9.7.16.6.3 and 9.7.16.12.1).
#include <algorithm>
#include <utility>

#include "analysis/race/ordering.h"

namespace fenceline::race {

TensorIssuer& Ordering::tensor_issuer(std::uint32_t warp, int lane) {
  std::vector<TensorIssuer>& issuers = state_of(warp).issuers;
  issuers.resize(kWarpSize);
  return issuers[lane];
}

void Ordering::note_tensor_issue(const Actor& actor, TensorOp op) {
  for (const int lane : Lanes{actor.lanes}) {
    TensorIssuer& issuer = tensor_issuer(actor.warp, lane);
    issuer.last_issue = actor.time;
    if (op == TensorOp::Mma) issuer.last_mma = actor.time;
    if (op != TensorOp::Shift) continue;
    issuer.last_shift = actor.time;
    issuer.last_mma_before_shift = issuer.last_mma;
  }
}

// Any signal carries what it releases, also a relaxed one. It completes nothing.
void Ordering::fence_before_thread_sync(const Actor& actor) {
  WarpState& warp = state_of(actor.warp);
  warp.clocks.fence(Past::TensorReleased, actor.lanes, actor.time);
  for (const int lane : Lanes{actor.lanes}) {
    Clock released;
    released[Past::TensorReleased] = warp.clocks.clock_of(lane)[Past::TensorReleased];
    warp.patterns.release_only(bit_of(lane), Scope::Sys, released);
  }
}

void Ordering::fence_after_thread_sync(const Actor& actor) {
  WarpState& warp = state_of(actor.warp);
  Clock observed;
  for (const int lane : Lanes{actor.lanes})
    observed[Past::TensorReleased].join(warp.patterns.observed_within(Scope::Sys, lane)[Past::TensorReleased]);
  warp.clocks.acquire(actor.lanes, observed);
  for (const int lane : Lanes{actor.lanes})
    tensor_issuer(actor.warp, lane).acquired = warp.clocks.clock_of(lane)[Past::TensorReleased];
}

// The arrival follows the operations, and so whatever the thread did before it issued them. Our reading: it follows
// all that the thread has acquired, too.
void Ordering::commit_to_mbarrier(const Actor& actor, Place mbarrier) {
  note(actor, {.what = Entry::What::TensorCommit, .place = mbarrier});
  fence_before_thread_sync(actor);
  const WarpClocks& warp = clocks(actor.warp);
  const Frontier complete(warp.seat().block,
                          {{channel_of(Agent::TensorPipe, warp.seat().index), actor.lanes, actor.time}});
  Clock brings = warp.published(actor.lanes, tensor_issuer(actor.warp, first_lane(actor.lanes)).last_issue);
  brings[Past::Ordered].join(complete);
  brings[Past::TensorReleased].join(complete);
  mbarriers_[mbarrier].pending_commits.push_back({actor, std::move(brings)});
}

// If the mbarrier has been initialized anew, the commit is forgotten.
void Ordering::land_commit(const Actor& issuer, Place mbarrier) {
  MbarrierSignal& state = mbarriers_[mbarrier];
  const auto commit = std::ranges::find_if(state.pending_commits, [&](const MbarrierSignal::Commit& each) {
    return each.issuer.warp == issuer.warp && each.issuer.lanes == issuer.lanes && each.issuer.time == issuer.time;
  });
  if (commit == state.pending_commits.end()) return;
  state.so_far.committed.join(commit->brings);
  state.pending_commits.erase(commit);
}

}  // namespace fenceline::race
