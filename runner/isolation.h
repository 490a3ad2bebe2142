// A device fault spoils a process's GPU context, and a hung kernel ends only with its process.
// So jobs run in a forked worker, which is replaced when that happens. The caller must not have opened the driver.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace fenceline::runner {

struct JobResult {
  enum class Kind : char { Done, BadInput, Unavailable, Fault, Hang };

  Kind kind = Kind::Done;
  std::string text;  // what the job returned, or else the message
};

struct IsolatedJobs {
  std::size_t count = 1;
  // Runs in the worker, where whatever it keeps between jobs lasts until a fault.
  std::function<std::string(std::size_t job)> work;
  // These run in the caller. Returning false from `done` drops the remaining jobs.
  std::function<bool(std::size_t job, const JobResult& result)> done;
  std::function<void(std::string_view text)> progress;
  double most_silent_seconds = 30;
};

void run_isolated(const IsolatedJobs& jobs);

// One job. Throws what it threw, or DeviceFault if it crashed or hung.
std::string run_isolated(const std::function<std::string()>& work, double most_silent_seconds);

// From a job: it is not hung. Cheap enough for an inner loop, and does nothing outside a worker.
void heartbeat();
void report_progress(std::string_view text);

}  // namespace fenceline::runner
