// The work that host threads have queued, and what each piece waits for (Driver API, "Stream synchronization
// behavior"; ISA 8.9.4, "API synchronization"). Kernels, copies, allocations and the marks of events are all tasks. A
// task is named by its position, which is the order of the calls, and begins and ends at points of the race engine.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/race/ordering.h"
#include "litmus/test.h"

namespace fenceline::timeline {

// A stream as the driver knows it: `per_thread` is another for each caller.
struct StreamId {
  litmus::StreamKind kind = litmus::StreamKind::Legacy;
  int number = 0;
  int device = 0;

  auto operator<=>(const StreamId&) const = default;
};

struct Work {
  StreamId stream;
  bool is_kernel = false;
  bool is_programmatic = false;  // it may overlap a kernel just before it
  bool starts_late = false;      // it does not, yet gains no order by that
  std::vector<int> after;
};

struct Task : Work {
  enum class Phase { Queued, Running, Done };

  race::Point begun = 0;
  race::Point ended = 0;
  std::optional<int> prerequisite;  // the kernel that it may overlap
  Phase phase = Phase::Queued;
};

class Timeline {
 public:
  // Adds the order that streams give to whatever `work.after` already holds.
  int enqueue(Work work, race::Ordering& ordering);
  void record(int event, int task) { records_[event] = task; }

  int size() const { return static_cast<int>(tasks_.size()); }
  const Task& operator[](int task) const { return tasks_[task]; }
  const std::map<int, int>& records() const { return records_; }

  // What a wait for the device, for a stream and for an event waits for.
  std::vector<int> all() const;
  std::vector<int> in_stream(StreamId stream) const;
  std::vector<int> recorded(int event) const;
  bool are_done(const std::vector<int>& tasks) const;

  // False if it has begun before, or must still wait.
  bool try_to_begin(int task, race::Ordering& ordering);
  void finish(int task, race::Ordering& ordering);

 private:
  // The tasks of a stream that no later one of it waits for. There are several after programmatic launches.
  struct Tail {
    std::vector<int> tasks;
    bool precedes_legacy = true;  // a task of the legacy stream waits for them
  };

  void add_legacy_order(Task& task, Tail& own);

  std::map<StreamId, Tail> tails_;
  std::map<int, std::vector<StreamId>> ahead_of_legacy_;  // by device, the blocking streams whose tails do not
  std::vector<Task> tasks_;
  std::map<int, int> records_;  // by event, the latest
};

}  // namespace fenceline::timeline
