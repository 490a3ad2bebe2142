#include "runner/capture/recorder/process_state.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <utility>

namespace fenceline::runner::capture {
namespace {

// A program may change its environment later.
const std::string& recording_folder() {
  static const char* const given = std::getenv(recording::kFolderVariable);
  static const auto* const folder = new std::string(given != nullptr ? given : "");
  return *folder;
}

struct LockedState {
  std::recursive_mutex mutex;
  ProcessState state;
};

LockedState*& locked_state();

// The parent's state is left as it is, so that the child writes nothing to the parent's file.
void start_afresh_in_child() {
  ProcessState& parents = std::exchange(locked_state(), new LockedState)->state;
  parents.guard.watch({}, {});
  locked_state()->state.modules = std::move(parents.modules);
  for (auto& [handle, module] : locked_state()->state.modules) module.is_written = false;
}

LockedState*& locked_state() {
  static LockedState* current = [] {
    pthread_atfork([] { locked_state()->mutex.lock(); }, [] { locked_state()->mutex.unlock(); }, start_afresh_in_child);
    std::atexit([] {
      if (const Process process; process->opened_journal) process->journal().write_accesses();
    });
    return new LockedState;
  }();
  return current;
}

}  // namespace

ThreadState& this_thread() {
  static thread_local ThreadState state;
  return state;
}

std::uint32_t next_number() {
  static std::atomic<std::uint32_t> last = 0;
  return ++last;
}

std::uint32_t thread_number() {
  if (this_thread().number == 0) this_thread().number = next_number();
  return this_thread().number;
}

Journal& ProcessState::journal() {
  return opened_journal ? *opened_journal : opened_journal.emplace(recording_folder().c_str());
}

bool is_recording() { return !recording_folder().empty(); }

Process::Process() : lock_(locked_state()->mutex) {}

ProcessState* Process::operator->() const { return &locked_state()->state; }

}  // namespace fenceline::runner::capture
