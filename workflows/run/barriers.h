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

}  // namespace fenceline::workflows
