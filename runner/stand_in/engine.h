// Carries out queued work as soon as what it follows is done, mostly within the call that queues it. Kernels that wait
// for each other or for the host take turns, on whichever thread waits, or else on one of the engine's own.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/stand_in/kernel_run.h"
#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;
using Moment = std::chrono::steady_clock::time_point;

struct Task {
  Work work;
  int device = 0;
  Tasks after;
  std::unique_ptr<KernelRun> run;
  std::optional<Moment> done_at;
};

bool are_done(const Tasks& tasks);

// What the recording needs of memory, for a kernel that is about to start.
std::vector<recording::Contents> contents_for(const recording::Launch& launch);

class Engine {
 public:
  // Throws if a kernel has failed: as on a GPU, nothing works after that.
  void check_health();
  // The failure, if the program has been told of it.
  Status known_failure() const { return is_failure_known_ ? failure_ : Status::Success; }
  void forget_failure();

  std::shared_ptr<Task> add(Work work, int device, Tasks after);
  // Does what can be done now.
  void start();
  void wait_for(const Tasks& tasks);
  bool query(const Tasks& tasks);
  Tasks pending_on(int device) const;

 private:
  bool take_round();
  bool advance(const std::shared_ptr<Task>& task);
  bool advance_kernel(Task& task);
  void end_kernel(Task& task);
  void start_host_function(const std::shared_ptr<Task>& task);
  void complete(Task& task);
  void fail(Status status, const std::string& subject, const std::string& reason);
  void take_turn_or_rest(bool is_awaited);
  void keep_going();
  void run_in_background();
  void close();
  void flush_output();

  std::list<std::shared_ptr<Task>> pending_;
  Moment last_progress_;
  Status failure_ = Status::Success;
  bool is_failure_known_ = false;
  bool runs_host_function_ = false;
  bool has_thread_ = false;
  bool is_closed_ = false;
  std::string printed_;
};

}  // namespace fenceline::runner::stand_in
