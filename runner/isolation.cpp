#include "runner/isolation.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "runner/device.h"
#include "support/error.h"
#include "support/stopwatch.h"

namespace fenceline::runner {
namespace {

using JobKind = JobResult::Kind;

struct MessageHeader {
  std::size_t bytes = 0;
  JobKind kind = JobKind::Done;
  bool is_progress = false;
};

int pipe_to_caller = -1;

void send_to_caller(JobKind kind, bool is_progress, std::string_view text) {
  static std::mutex sending;
  const std::lock_guard lock(sending);
  const MessageHeader header{text.size(), kind, is_progress};
  const std::string message = std::string(reinterpret_cast<const char*>(&header), sizeof header).append(text);
  for (std::size_t sent = 0; sent < message.size();) {
    const ssize_t step = write(pipe_to_caller, message.data() + sent, message.size() - sent);
    if (step < 0 && errno != EINTR) _exit(1);
    sent += std::max<ssize_t>(step, 0);
  }
}

JobResult attempt_job(const IsolatedJobs& jobs, std::size_t job) {
  try {
    return {JobKind::Done, jobs.work(job)};
  } catch (const InputError& error) {
    return {JobKind::BadInput, error.what()};
  } catch (const Unavailable& error) {
    return {JobKind::Unavailable, error.what()};
  } catch (const std::exception& error) {
    return {JobKind::Fault, error.what()};
  }
}

// Works through the jobs from `first`, until they end or one faults.
class Worker {
 public:
  Worker(const IsolatedJobs& jobs, std::size_t first) : jobs_(jobs) {
    std::array<int, 2> ends{};
    std::fflush(nullptr);
    if (pipe2(ends.data(), O_CLOEXEC) != 0 || (child_ = fork()) < 0) {  // NOLINT(bugprone-assignment-in-if-condition)
      throw Unavailable(fmt::format("cannot start a worker process ({})", std::strerror(errno)));
    }
    if (child_ == 0) {
      close(ends[0]);
      pipe_to_caller = ends[1];
      serve(first);
    }
    close(ends[1]);
    pipe_ = ends[0];
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    stop();
    close(pipe_);
  }

  JobResult next_result() {
    for (;;) {
      MessageHeader header;
      if (!receive(&header, sizeof header)) return loss();
      std::string text(header.bytes, '\0');
      if (!receive(text.data(), text.size())) return loss();
      if (!header.is_progress) return {header.kind, text};
      if (jobs_.progress && !text.empty()) jobs_.progress(text);
    }
  }

 private:
  [[noreturn]] void serve(std::size_t first) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::size_t job = first; job < jobs_.count; ++job) {
      const JobResult result = attempt_job(jobs_, job);
      send_to_caller(result.kind, false, result.text);
      if (result.kind == JobKind::Fault) break;
    }
    _exit(0);
  }

  bool receive(void* to, std::size_t bytes) {
    const int milliseconds = static_cast<int>(std::min(jobs_.most_silent_seconds * 1000, 2e9));
    for (std::size_t got = 0; got < bytes;) {
      pollfd waiting{pipe_, POLLIN, 0};
      const int ready = poll(&waiting, 1, milliseconds);
      if (ready < 0 && errno == EINTR) continue;
      silent_ = ready == 0;
      const ssize_t step = ready > 0 ? read(pipe_, static_cast<char*>(to) + got, bytes - got) : 0;
      if (step <= 0) return false;
      got += step;
    }
    return true;
  }

  JobResult loss() {
    const int status = stop();
    if (silent_) return {JobKind::Hang, fmt::format("no answer for {:g} s", jobs_.most_silent_seconds)};
    return {JobKind::Fault, WIFSIGNALED(status) ? fmt::format("the worker died: {}", strsignal(WTERMSIG(status)))
                                                : fmt::format("the worker exited with {}", WEXITSTATUS(status))};
  }

  int stop() {
    int status = 0;
    if (child_ > 0) {
      kill(child_, SIGKILL);
      waitpid(child_, &status, 0);
    }
    child_ = 0;
    return status;
  }

  const IsolatedJobs& jobs_;
  pid_t child_ = 0;
  int pipe_ = -1;
  bool silent_ = false;
};

}  // namespace

void run_isolated(const IsolatedJobs& jobs) {
  for (std::size_t job = 0; job < jobs.count;) {
    Worker worker(jobs, job);
    for (bool usable = true; usable && job < jobs.count; ++job) {
      const JobResult result = worker.next_result();
      if (!jobs.done(job, result)) return;
      usable = result.kind != JobKind::Fault && result.kind != JobKind::Hang;
    }
  }
}

std::string run_isolated(const std::function<std::string()>& work, double most_silent_seconds) {
  JobResult result;
  run_isolated({.work = [&](std::size_t) { return work(); },
                .done =
                    [&](std::size_t, const JobResult& only) {
                      result = only;
                      return true;
                    },
                .most_silent_seconds = most_silent_seconds});
  switch (result.kind) {
    case JobKind::Done: return result.text;
    case JobKind::BadInput: throw InputError(result.text);
    case JobKind::Unavailable: throw Unavailable(result.text);
    default: throw DeviceFault(result.text);
  }
}

void heartbeat() {
  thread_local Stopwatch since_last;
  if (pipe_to_caller < 0 || since_last.seconds() < 0.1) return;
  since_last = {};
  send_to_caller(JobKind::Done, true, "");
}

void report_progress(std::string_view text) {
  if (pipe_to_caller >= 0) send_to_caller(JobKind::Done, true, text);
}

}  // namespace fenceline::runner
