#pragma once

#include "analysis/model/model.h"
#include "support/unsupported.h"

namespace fenceline::workflows {

// A harness's threads live on into its epilogue and its next round, and a barrier cannot be given a bound.
inline void require_barriers_to_end(const model::Judgement& judgement) {
  if (judgement.may_deadlock) {
    throw Unsupported("it can stop for good at a barrier, and a barrier cannot be given a bound");
  }
  if (judgement.exit_may_end_barrier) {
    throw Unsupported("a thread can end while others wait for it at a barrier, which would then wait for ever");
  }
}

// An arrival that its phase does not expect faults the GPU. A thread makes one too if it goes on from a wait that gave
// up.
inline void require_arrivals_to_fit(const litmus::Test& test, const model::Judgement& judgement) {
  bool overruns = judgement.surplus_arrival.has_value();
  if (const std::optional<model::Site>& stuck = judgement.stuck_at) {
    const std::vector<litmus::Instruction>& code = test.threads[stuck->thread].code;
    for (std::size_t later = stuck->index + 1; later < code.size(); ++later) {
      overruns |= code[stuck->index].op == litmus::Op::MbarrierWait && code[later].op != litmus::Op::MbarrierWait &&
                  code[later].mbarrier == code[stuck->index].mbarrier;
    }
  }
  if (overruns) throw Unsupported("an mbarrier could get one arrival too many, which faults the GPU");
}

}  // namespace fenceline::workflows
