// Does the compiled code allow anything that its source forbids?
#pragma once

#include "analysis/model/model.h"
#include "results/compiler/verdicts.h"
#include "workflows/compiler/kernel_set.h"

namespace fenceline::workflows {

// What the source promises. Throws InputError for a test that is too large.
model::Judgement judge_source(const SpelledTest& spelled);

// `kernels` are by thread. Listings are kept only for a case that is not kept, or `in_full`.
results::CompiledCase compare_with_source(const SpelledTest& spelled, const model::Judgement& promise,
                                          const std::vector<const CompiledKernel*>& kernels, lifting::Isa isa,
                                          bool in_full);

}  // namespace fenceline::workflows
