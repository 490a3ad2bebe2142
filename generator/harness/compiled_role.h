// A compiler's kernel for one thread of a test, made to stand in the harness as that thread's role.
//
// Its instructions stay as the compiler wrote them, but for those that tie it to a launch of its own: parameters and
// shared arrays become the instance's addresses, results stay in registers, barriers get the harness's numbers, and
// spins get a bound.
#pragma once

#include <functional>
#include <string>

#include "analysis/lifting/lifting.h"

namespace fenceline::harness {

// What a compiled role asks of the harness. Each has an index: a location, a register or an instruction of the test.
enum class RoleField { Address, Register, BarrierOperands, SpinLimit, GaveUp };

// Returns text for fill_compiled_role. `lifted` is the kernel of `signature` in `ptx`. Throws Unsupported.
std::string compiled_role(const std::string& ptx, const lifting::Signature& signature,
                          const lifting::LiftedKernel& lifted, const litmus::Thread& source);

std::string fill_compiled_role(const std::string& role, const std::function<std::string(RoleField, int index)>& field);

}  // namespace fenceline::harness
