#include "tests/mock_driver/machine.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

namespace fenceline::mock {
namespace {

constexpr std::uint32_t kNanosecondsPerStep = 5000;
constexpr int kUnpromptedSteps = 20;

thread_local int current = kHost;
thread_local const char* call_in_progress = "";

int thread_number() {
  static std::atomic<int> count = 0;
  thread_local const int number = count++;
  return number;
}

bool is_named_by(const char* variable, std::string_view call) {
  const char* value = std::getenv(variable);
  return value != nullptr && call == value;
}

}  // namespace

// Never destroyed, because its thread outlives main.
Machine& Machine::instance() {
  static Machine& machine = *new Machine;
  return machine;
}

Machine::Machine() {
  const char* gpus = std::getenv("MOCK_CUDA_GPUS");
  gpus_ = gpus == nullptr ? 1 : std::stoi(gpus);
  if (const char* path = std::getenv("MOCK_CUDA_LOG"))
    log_file_ = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  std::thread([this] {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const std::lock_guard guard(lock_);
      for (int count = 0; count < kUnpromptedSteps; ++count) step();
    }
  }).detach();
}

int Machine::serve(const char* call, const std::function<void(Machine&)>& body) {
  while (is_named_by("MOCK_CUDA_HANG_AT", call)) pause();
  Machine& machine = instance();
  const std::lock_guard guard(machine.lock_);
  if (is_named_by("MOCK_CUDA_FAULT_AT", call)) machine.fault_ = kLaunchFailed;
  call_in_progress = call;
  try {
    if (machine.fault_ == 0) body(machine);
  } catch (const Error& error) {
    return error;
  }
  return machine.fault_;
}

void Machine::log(const std::string& details) const {
  if (log_file_ < 0) return;
  const std::string line = "t" + std::to_string(thread_number()) + " gpu" + std::to_string(current) + " " +
                           call_in_progress + (details.empty() ? "" : " ") + details + "\n";
  if (write(log_file_, line.data(), line.size()) < 0) std::abort();
}

int Machine::current_gpu() {
  if (current == kHost) throw kInvalidContext;
  return current;
}

void Machine::set_current_gpu(int gpu) { current = gpu; }

std::uint64_t Machine::allocate(std::size_t bytes, int gpu) {
  const std::uint64_t address = to_address(std::calloc(bytes, 1));
  allocations_[address] = {bytes, gpu};
  return address;
}

void Machine::release(std::uint64_t address) {
  if (allocations_.erase(address) == 0) throw kInvalidValue;
  std::free(to_pointer(address));
}

Allocation* Machine::find(std::uint64_t address) {
  auto above = allocations_.upper_bound(address);
  if (above == allocations_.begin()) return nullptr;
  auto& [start, allocation] = *--above;
  return address < start + allocation.bytes ? &allocation : nullptr;
}

std::string Machine::place_name(std::uint64_t address) {
  const Allocation* allocation = find(address);
  if (allocation == nullptr) return "pageable";
  return allocation->gpu == kHost ? "pinned" : "gpu" + std::to_string(allocation->gpu);
}

void* Machine::reach(int gpu, std::uint64_t address) {
  const Allocation* allocation = find(address);
  if (allocation == nullptr ||
      (allocation->gpu != kHost && allocation->gpu != gpu && !peers_.contains({gpu, allocation->gpu}))) {
    throw kIllegalAddress;
  }
  return to_pointer(address);
}

const Stream& Machine::stream(void* handle) {
  if (to_address(handle) > 2) return *static_cast<Stream*>(handle);
  const bool legacy = to_address(handle) != 2;
  const Stream wanted{legacy ? "legacy" : "per-thread", current_gpu(),
                      legacy ? Stream::Kind::Legacy : Stream::Kind::Blocking};
  return default_streams_.try_emplace({wanted.gpu, legacy ? -1 : thread_number()}, wanted).first->second;
}

Stream& Machine::create_stream(Stream::Kind kind) {
  return streams_.emplace_back(Stream{"s" + std::to_string(streams_.size()), current_gpu(), kind});
}

TaskSet Machine::enqueue(void* handle, Task task) {
  const Stream& own = stream(handle);
  task.id = ++tasks_made_;
  task.stream = &own;
  task.after.merge(pending([&](const Stream& other) {
    const auto [least, most] = std::minmax(own.kind, other.kind);
    return &other == &own || (other.gpu == own.gpu && least == Stream::Kind::Blocking && most == Stream::Kind::Legacy);
  }));
  const auto previous =
      std::find_if(tasks_.rbegin(), tasks_.rend(), [&](const Task& other) { return other.stream == &own; });
  if (task.programmatic && previous != tasks_.rend() && previous->grid) {
    task.prerequisite = {previous->id};
    task.after.erase(previous->id);
  }
  tasks_.push_back(std::move(task));
  return {tasks_made_};
}

TaskSet Machine::pending(const std::function<bool(const Stream&)>& chosen) const {
  TaskSet tasks;
  for (const Task& task : tasks_) {
    if (chosen(*task.stream)) tasks.insert(task.id);
  }
  return tasks;
}

bool Machine::is_done(const TaskSet& tasks) const {
  return std::ranges::none_of(tasks_, [&](const Task& task) { return tasks.contains(task.id); });
}

void Machine::wait_for(const TaskSet& tasks) {
  while (fault_ == 0 && !is_done(tasks)) {
    step();
    lock_.unlock();
    lock_.lock();
  }
}

void Machine::step() {
  nanoseconds_ += kNanosecondsPerStep;
  for (auto task = tasks_.begin(); task != tasks_.end() && fault_ == 0;) {
    bool ended = false;
    if (is_done(task->after) && task->grid) {
      try {
        task->grid->step(nanoseconds_, is_done(task->prerequisite),
                         [&](std::uint64_t address) { return reach(task->stream->gpu, address); });
      } catch (const Error& error) {
        fault_ = error;
      }
      ended = task->grid->has_ended();
    } else if (is_done(task->after) && task->steps-- == 0) {
      if (task->effect) task->effect();
      ended = true;
    }
    task = ended ? tasks_.erase(task) : std::next(task);
  }
}

}  // namespace fenceline::mock
