// Catches the host's accesses to memory under queued work. An instruction that faults is recorded, run once with its
// page open, and the page is protected again.
#pragma once

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/process_state.h"

namespace fenceline::runner::capture {

// After the queued work has changed: in any way, or in this one.
void update_watch(ProcessState& process);
void update_watch(ProcessState& process, const QueuedWork::Change& change);

// System calls on memory beyond all such allocations take no lock.
void expect_system_calls_on(const recording::Allocate& allocation);

// Around a call or a callback. What changes at the edges of pages outside all of them is the program's doing.
void leave_program();
void return_to_program();

// Protects again what this thread has opened.
void close_threads_pages();

}  // namespace fenceline::runner::capture
