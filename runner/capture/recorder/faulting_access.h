// What an instruction that met a protected page was about to do, and how to let it go on.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

#ifdef __x86_64__
inline constexpr bool kCanStep = true;
#else
inline constexpr bool kCanStep = false;  // only a debugger can run one instruction there
#endif

struct FaultingAccess {
  std::uintptr_t instruction = 0;
  std::vector<recording::HostAccess> parts;  // only the byte at fault, if no more is certain
  bool is_repeated = false;                  // a string instruction, which would take a step for each element
};

// For one thread at a time.
FaultingAccess decode_fault(const ucontext_t& context, recording::Address address);

// Does all that is left of a repeated instruction.
void finish_repeated(ucontext_t& context);

// While it is set, each instruction ends in SIGTRAP.
void set_stepping(ucontext_t& context, bool is_stepping);

}  // namespace fenceline::runner::capture
