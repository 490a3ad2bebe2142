// What the model can tell of a test whose harness would hang or fault the GPU.
#pragma once

#include <algorithm>

#include "analysis/model/model.h"
#include "generator/harness/layout.h"
#include "runner/host/host_runner.h"
#include "support/unsupported.h"

namespace fenceline::workflows {

// A thread that goes on from a wait that gave up arrives in a phase that does not expect it.
inline bool arrives_after_endless_wait(const litmus::Test& test, const model::Judgement& judgement) {
  return std::ranges::any_of(judgement.endless_waits, [&](const model::Site& site) {
    const std::vector<litmus::Instruction>& code = test.threads[site.thread].code;
    return std::any_of(code.begin() + site.index, code.end(), [&](const litmus::Instruction& later) {
      return later.op != litmus::Op::MbarrierWait && later.mbarrier == code[site.index].mbarrier;
    });
  });
}

inline bool synchronizes_its_warp(const litmus::Thread& thread) {
  return std::ranges::count(thread.code, litmus::Op::WarpSync, &litmus::Instruction::op) > 0;
}

// A harness's threads live on into its epilogue and its next round, and a barrier cannot be given a bound.
inline void require_runnable(const litmus::Test& test, const model::Judgement& judgement) {
  if (judgement.may_deadlock) {
    throw Unsupported("it can stop for good at a barrier, and a barrier cannot be given a bound");
  }
  if (judgement.exit_may_end_barrier &&
      (runner::host::needs_host_runner(test) || harness::lay_out_harness(test).has_uncounted_barriers)) {
    throw Unsupported("a thread can end while others wait for it at a barrier in a loop or in a launched kernel");
  }
  if (judgement.exit_may_end_barrier && std::ranges::any_of(test.threads, synchronizes_its_warp)) {
    throw Unsupported("a thread can end while others wait for it at a barrier, in a test that also has bar.warp.sync");
  }
  if (judgement.surplus_arrival || arrives_after_endless_wait(test, judgement)) {
    throw Unsupported("an mbarrier could get one arrival too many, which faults the GPU");
  }
}

}  // namespace fenceline::workflows
