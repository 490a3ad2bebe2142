#include "runner/capture/recorder/host_accesses.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <limits>
#include <utility>

#include "runner/capture/recorder/faulting_access.h"
#include "runner/capture/recorder/signals.h"
#include "runner/capture/recorder/system_calls.h"

namespace fenceline::runner::capture {
namespace {

// Each takes two signals, so this is some seconds.
constexpr std::uint64_t kMostSteps = kCanStep ? 250'000 : 0;

std::atomic<recording::Address> least_host_address = std::numeric_limits<recording::Address>::max();
std::atomic<recording::Address> end_of_host_addresses = 0;
std::atomic<int> calls_and_callbacks = 0;
std::atomic<bool> has_watched_edges = false;

Range range_of(const iovec& buffer) {
  const auto address = reinterpret_cast<recording::Address>(buffer.iov_base);
  return {address, address + buffer.iov_len};
}

void stop_watching(ProcessState& process, std::string reason) {
  process.journal().write({.action = recording::Unsupported{"an access by the host", std::move(reason)},
                           .thread = thread_number(),
                           .site = process.journal().site_of(call_stack())});
  process.steps = kMostSteps + 1;
  process.guard.watch({}, {});
}

void record_access(ProcessState& process, std::uintptr_t instruction, const recording::HostAccess& access) {
  for (const Range& part : process.guard.watched_part(access)) {
    const recording::HostAccess watched{part.lower(), part.upper() - part.lower(), access.writes,
                                        this_thread().host_function};
    if (!process.journal().add_access(instruction, watched, thread_number()))
      return stop_watching(process, "a graph's host node touches memory of queued work, and its order is not followed");
  }
}

void step_over(ProcessState& process, recording::Address address, ucontext_t& context) {
  ThreadState& thread = this_thread();
  const FaultingAccess access = decode_fault(context, address);
  for (const recording::HostAccess& part : access.parts) {
    record_access(process, access.instruction, part);
    process.guard.open(thread_number(), {part.address, part.address + part.bytes});
  }
  if (access.is_repeated) {
    finish_repeated(context);
    return process.guard.close(thread_number());
  }
  thread.has_open_pages = thread.is_stepping = true;
  set_stepping(context, true);
}

bool take_fault(recording::Address address, ucontext_t& context) {
  const Process process;
  ThreadState& thread = this_thread();
  const bool is_again = std::exchange(thread.last_fault, address) == address;
  const bool has_changed =
      std::exchange(thread.changes_at_last_fault, process->guard.changes()) != process->guard.changes();
  // Another thread may have opened the page since.
  if (!process->guard.is_protected(address)) return !is_again || has_changed;
  if (thread.open_calls > 0) {
    thread.has_open_pages = true;
    process->guard.open(thread_number(), {0, end_of_host_addresses});
  } else if ((is_again && kCanStep) || ++process->steps <= kMostSteps) {  // polling may go on for ever
    step_over(*process, address, context);
  } else {
    stop_watching(*process, fmt::format("it touched pages of queued work more than {} times, and the rest were not "
                                        "followed; give that work an allocation of its own",
                                        kMostSteps));
  }
  return true;
}

bool take_signal(const siginfo_t& signal, ucontext_t& context) {
  if (signal.si_signo == SIGSEGV) {
    const auto address = reinterpret_cast<recording::Address>(signal.si_addr);
    if (signal.si_code == SEGV_ACCERR && take_fault(address, context)) return true;
  }
  if (!std::exchange(this_thread().is_stepping, false)) return false;
  set_stepping(context, false);
  close_threads_pages();
  return signal.si_signo == SIGTRAP;
}

}  // namespace

void update_watch(ProcessState& process) {
  const Ranges used = process.queued.used(false, process.watches_managed);
  const Ranges written = process.queued.used(true, process.watches_managed);
  const Ranges& edges = process.allocations.edges();
  const Ranges compared = (used - written) & edges;
  process.edges.remember(compared);
  has_watched_edges = !compared.empty();
  if (used.empty()) process.steps = 0;
  if (process.steps > kMostSteps) return;
  if (!used.empty()) filter_signals(take_signal);
  process.guard.watch(used - edges, written - edges);
}

void update_watch(ProcessState& process, const QueuedWork::Change& change) {
  const auto has_edge = [&](const QueuedWork::Use& use) {
    return boost::icl::intersects(process.allocations.edges(), Range(use.begin, use.end));
  };
  if (change.has_removed || std::ranges::any_of(change.added, has_edge)) return update_watch(process);
  for (const QueuedWork::Use& use : change.added) {
    if (process.steps > kMostSteps || (use.is_managed && !process.watches_managed)) continue;
    filter_signals(take_signal);
    process.guard.watch_also({use.begin, use.end}, use.writes);
  }
}

void leave_program() {
  if (calls_and_callbacks++ != 0 || !has_watched_edges) return;
  const Process process;
  for (const Range& bytes : process->edges.changed()) {
    process->journal().write({.action = recording::HostAccess{bytes.lower(), bytes.upper() - bytes.lower(), true},
                              .thread = thread_number(),
                              .site = process->journal().site_of(call_stack())});
  }
}

void return_to_program() {
  if (has_watched_edges) Process()->edges.changed();
  --calls_and_callbacks;
}

void expect_system_calls_on(const recording::Allocate& allocation) {
  const recording::Address page = getpagesize();
  least_host_address = std::min(least_host_address.load(), allocation.address / page * page);
  end_of_host_addresses = std::max(end_of_host_addresses.load(), allocation.address + allocation.bytes + page);
}

void close_threads_pages() {
  if (std::exchange(this_thread().has_open_pages, false)) Process()->guard.close(thread_number());
}

// The pages are opened even if they are not protected yet, since the call may outlast another thread's launch.
InSystemCall::InSystemCall(std::span<const iovec> buffers, bool fills_them)
    : buffers_(buffers), fills_them_(fills_them) {
  for (const iovec& buffer : buffers) {
    const Range bytes = range_of(buffer);
    if (bytes.upper() <= least_host_address || bytes.lower() >= end_of_host_addresses) continue;
    const Process process;
    if (process->allocations.at(bytes.lower()) == nullptr && process->allocations.at(bytes.upper() - 1) == nullptr &&
        !process->guard.is_protected(bytes.lower()))
      continue;
    if (opener_ == 0) opener_ = next_number();
    process->guard.open(opener_, bytes);
  }
}

InSystemCall::~InSystemCall() {
  if (opener_ == 0) return;
  const int error = errno;
  Process()->guard.close(opener_);
  errno = error;
}

ssize_t InSystemCall::moved(ssize_t bytes) const {
  if (opener_ == 0 || bytes <= 0 || this_thread().open_calls > 0) return bytes;
  const Process process;
  std::size_t left = bytes;
  for (const iovec& buffer : buffers_) {
    const std::size_t part = std::min(left, buffer.iov_len);
    record_access(*process, 0, {range_of(buffer).lower(), part, fills_them_});
    left -= part;
  }
  process->journal().write_accesses();
  return bytes;
}

}  // namespace fenceline::runner::capture
