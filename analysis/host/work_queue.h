// The work that host threads have queued, and what each piece waits for (Driver API, "Stream synchronization
// behavior"; ISA 8.9.4, "API synchronization"). A task is named by its position, which is the order of the calls.
#pragma once

#include <vector>

#include "analysis/host/clock.h"
#include "analysis/host/structure.h"

namespace fenceline::host {

// A stream as the driver knows it: `per_thread` is another for each caller.
struct StreamId {
  litmus::StreamKind kind = litmus::StreamKind::Legacy;
  int number = 0;

  // With no `stream`, the legacy one.
  static StreamId of(const litmus::Test& test, int stream, int caller);
  bool operator==(const StreamId&) const = default;
};

struct Task {
  enum class Phase { Queued, Running, Done };

  Place place;
  StreamId stream;
  bool is_kernel = false;
  litmus::Value value = 0;  // what it writes
  std::vector<int> after;
  int prerequisite = litmus::kNone;  // the kernel that a programmatic launch may overlap
  bool starts_late = false;          // it does not, yet gains no order by that
  Phase phase = Phase::Queued;
  Clock begun;  // what precedes it; for a copy, with the read of its source
  Clock ended;
};

class WorkQueue {
 public:
  // Adds the order that streams give to whatever `task.after` already holds.
  int push(Task task, bool programmatic);

  int size() const { return static_cast<int>(tasks_.size()); }
  Task& operator[](int task) { return tasks_[task]; }
  const Task& operator[](int task) const { return tasks_[task]; }

  std::vector<int> all() const;
  std::vector<int> in_stream(StreamId stream) const;
  bool are_done(const std::vector<int>& tasks) const;

  // False if it has begun before, or must still wait.
  bool try_to_begin(int task);

  void digest(Digest& digest) const;

 private:
  std::vector<Task> tasks_;
};

}  // namespace fenceline::host
