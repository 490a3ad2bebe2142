// Shares SIGSEGV and SIGTRAP with the program, which sees only its own handlers and its own faults.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace fenceline::runner::capture {

// False if the signal is the program's.
using SignalFilter = bool (*)(const siginfo_t& signal, ucontext_t& context);

// Only the first call counts.
void filter_signals(SignalFilter filter);

}  // namespace fenceline::runner::capture
