// Catches the host's accesses to memory under queued work. An instruction that faults is recorded, run once with its
// page open, and the page is protected again.
#pragma once

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/process_state.h"

namespace fenceline::runner::capture {

// After the queued work has changed.
void update_watch(ProcessState& process);

// System calls on memory beyond all such allocations take no lock.
void expect_system_calls_on(const recording::Allocate& allocation);

// Protects again what this thread has opened.
void close_threads_pages();

}  // namespace fenceline::runner::capture
