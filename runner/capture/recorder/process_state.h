// What the parts of the recorder share.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "runner/capture/recorder/allocations.h"
#include "runner/capture/recorder/journal.h"
#include "runner/capture/recorder/loaded_module.h"
#include "runner/capture/recorder/page_edges.h"
#include "runner/capture/recorder/page_guard.h"
#include "runner/capture/recorder/queued_work.h"

namespace fenceline::runner::capture {

struct ThreadState {
  std::uint32_t number = 0;  // 0 until it is asked for
  int open_calls = 0;
  const char* call_name = "";
  recording::Handle host_function = 0;
  bool has_open_pages = false;
  bool is_stepping = false;
  recording::Address last_fault = 0;
  std::uint64_t changes_at_last_fault = 0;
};

ThreadState& this_thread();
std::uint32_t thread_number();
// Also numbers those who open pages, which threads do under their own numbers.
std::uint32_t next_number();

struct ProcessState {
  std::optional<Journal> opened_journal;
  std::map<recording::Handle, LoadedModule> modules;
  Allocations allocations;
  QueuedWork queued{allocations};
  PageGuard guard;
  PageEdges edges;
  bool watches_managed = true;
  std::uint64_t steps = 0;  // since nothing was queued

  Journal& journal();
};

bool is_recording();

// Holds the lock on the state. That is never destroyed, since calls come until the process ends, and a forked child
// starts with only its modules.
class Process {
 public:
  Process();
  ProcessState* operator->() const;
  ProcessState& operator*() const { return *operator->(); }

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

}  // namespace fenceline::runner::capture
