// What AMD's waits, barriers and cache controls order, by the code sequences of LLVM's AMDGPUUsage.
//
// A write or barrier releases an earlier access, and a read or barrier acquires a later one, to a distance: the
// wavefront, the workgroup, the agent or the system. Each pair is judged by what lies between its two instructions,
// so a wait that the compiler could prove needless, or moved, counts as it should.
#pragma once

#include <memory>
#include <vector>

#include "analysis/lifting/lifting.h"
#include "analysis/model/rules.h"

namespace fenceline::lifting {

// For lifted_test of these kernels, which must outlive the rules.
std::unique_ptr<model::Rules> amd_rules(Isa isa, std::vector<const LiftedKernel*> kernels);

// The caches that an acquire must invalidate for this scope, as AmdEffect::invalidates.
unsigned caches_to_invalidate(Isa isa, bool splits_workgroups, litmus::Scope scope);
bool needs_write_back(Isa isa, litmus::Scope scope);

}  // namespace fenceline::lifting
