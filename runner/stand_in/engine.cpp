#include "runner/stand_in/engine.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <thread>
#include <utility>

#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/code.h"
#include "runner/stand_in/heap.h"
#include "runner/stand_in/transfers.h"

namespace fenceline::runner::stand_in {
namespace {

using namespace std::chrono_literals;

constexpr int kRoundsInCall = 256;
constexpr auto kRest = 500us;
// For the host to release a stalled kernel, and to end once one has failed.
constexpr auto kPatience = 20s;
constexpr std::uint64_t kMostContentBytes = 64 << 20;
constexpr int kStatusOfStuckProgram = 3;

Moment now() { return std::chrono::steady_clock::now(); }

std::ptrdiff_t threads_in_process() {
  std::error_code unreadable;
  return std::distance(std::filesystem::directory_iterator("/proc/self/task", unreadable), {});
}

}  // namespace

bool are_done(const Tasks& tasks) {
  return std::ranges::all_of(tasks, [](const std::shared_ptr<Task>& task) { return !task || task->done_at; });
}

std::vector<recording::Contents> contents_for(const recording::Launch& launch) {
  const auto read = [](Address address, std::span<char> to) {
    if (the<Heap>().find(address) == nullptr) return false;
    std::memcpy(to.data(), the<Heap>().bytes_at(address, to.size()), to.size());
    return true;
  };
  return capture::steering_contents(launch, read, kMostContentBytes);
}

void Engine::check_health() {
  if (failure_ == Status::Success) return;
  flush_output();
  is_failure_known_ = true;
  throw Refusal{failure_};
}

void Engine::forget_failure() {
  failure_ = Status::Success;
  is_failure_known_ = false;
}

std::shared_ptr<Task> Engine::add(Work work, int device, Tasks after) {
  [[maybe_unused]] static const int registered = std::atexit([] { serve({"exit"}, [] { the<Engine>().close(); }); });
  return pending_.emplace_back(std::make_shared<Task>(Task{std::move(work), device, std::move(after)}));
}

Tasks Engine::pending_on(int device) const {
  Tasks tasks;
  std::ranges::copy_if(pending_, std::back_inserter(tasks), [&](const auto& task) { return task->device == device; });
  return tasks;
}

void Engine::complete(Task& task) {
  task = {.device = task.device, .done_at = now()};
  last_progress_ = now();
  wake_waiters();
}

void Engine::fail(Status status, const std::string& subject, const std::string& reason) {
  report_doubt(subject, "in the stand-in, " + reason);
  failure_ = status;
  for (const std::shared_ptr<Task>& task : pending_) complete(*task);
  keep_going();
}

void Engine::end_kernel(Task& task) {
  const KernelEnd end = task.run->finish();
  printed_ += end.printed;
  if (end.status == Status::Success) return complete(task);
  fail(end.status, std::string(std::get<KernelWork>(task.work).kernel->name), end.reason);
}

bool Engine::advance_kernel(Task& task) {
  if (!task.run) {
    const KernelWork& work = std::get<KernelWork>(task.work);
    if (work.launch.ticket != 0)
      capture::record(recording::LateContents{work.launch.ticket, contents_for(work.launch)}, task.device);
    interpreter::Numbering first;
    for (const std::shared_ptr<Task>& other : pending_) {
      if (other->run && other->run->next_numbers().block > first.block) first = other->run->next_numbers();
    }
    task.run = std::make_unique<KernelRun>(work, task.device, first);
    last_progress_ = now();
  }
  const KernelRun::Turn turn = task.run->take_turn();
  if (turn == KernelRun::Turn::Ended) end_kernel(task);
  return turn != KernelRun::Turn::Stalled;
}

// On a thread of its own, since it may wait for the thread that queued it.
void Engine::start_host_function(const std::shared_ptr<Task>& task) {
  runs_host_function_ = true;
  std::thread([this, task, work = std::get<HostWork>(task->work)] {
    {
      const capture::InHostFunction in_function(work.number);
      work.function();
    }
    serve({}, [&] {
      runs_host_function_ = false;
      complete(*task);
    });
  }).detach();
}

// Returns whether it got anywhere.
bool Engine::advance(const std::shared_ptr<Task>& task) {
  if (task->done_at || !are_done(task->after)) return false;
  if (std::holds_alternative<KernelWork>(task->work)) return advance_kernel(*task);
  if (std::holds_alternative<HostWork>(task->work)) {
    if (!runs_host_function_) start_host_function(task);
    return false;
  }
  if (const auto* copy = std::get_if<CopyWork>(&task->work)) carry_out(*copy);
  if (const auto* fill = std::get_if<FillWork>(&task->work)) carry_out(*fill);
  if (const auto* free = std::get_if<recording::Free>(&task->work)) the<Heap>().retire(free->address);
  complete(*task);
  return true;
}

bool Engine::take_round() {
  bool has_moved = false;
  try {
    for (const std::shared_ptr<Task>& task : pending_) has_moved |= advance(task);
  } catch (const Refusal&) {
    fail(Status::IllegalAddress, "queued work", "its memory or its module had been freed when its turn came");
  } catch (const std::exception& error) {
    fail(Status::NotSupported, "queued work", error.what());
  }
  pending_.remove_if([](const std::shared_ptr<Task>& task) { return task->done_at.has_value(); });
  if (has_moved) last_progress_ = now();
  return has_moved;
}

void Engine::start() {
  for (int round = 0; round < kRoundsInCall && !pending_.empty() && take_round();) ++round;
  keep_going();
}

// If the program's only thread awaits them, no one can release stalled kernels.
void Engine::take_turn_or_rest(bool is_awaited) {
  if (take_round()) {
    if (others_want_in()) let_others_in(kRest);
    return;
  }
  const auto stalled = std::ranges::find_if(pending_, [](const auto& task) { return task->run != nullptr; });
  if (stalled != pending_.end() && !runs_host_function_ &&
      (now() - last_progress_ > kPatience || (is_awaited && threads_in_process() == (has_thread_ ? 2 : 1)))) {
    end_kernel(**stalled);
  } else if (!pending_.empty()) {
    let_others_in(kRest);
  }
}

void Engine::keep_going() {
  if ((pending_.empty() && failure_ == Status::Success) || std::exchange(has_thread_, true)) return;
  std::thread([this] { serve({}, [this] { run_in_background(); }); }).detach();
}

void Engine::run_in_background() {
  while (!is_closed_ && !pending_.empty()) take_turn_or_rest(false);
  // A host that polls for the answer of a failed kernel would never end.
  while (!is_closed_ && failure_ != Status::Success) {
    if (now() - last_progress_ > kPatience) {
      report_doubt("the program", "it was ended, since it went on for long after a kernel had failed");
      std::fflush(nullptr);
      _exit(kStatusOfStuckProgram);
    }
    let_others_in(kPatience / 100);
  }
  has_thread_ = false;
  if (!is_closed_) keep_going();
}

void Engine::wait_for(const Tasks& tasks) {
  while (!are_done(tasks)) take_turn_or_rest(true);
  flush_output();
  check_health();
}

bool Engine::query(const Tasks& tasks) {
  if (!are_done(tasks)) take_round();
  if (are_done(tasks)) wait_for(tasks);
  return are_done(tasks);
}

// Work that has not run by the end of the program has been recorded all the same.
void Engine::close() {
  is_closed_ = true;
  flush_output();
}

void Engine::flush_output() {
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

}  // namespace fenceline::runner::stand_in
