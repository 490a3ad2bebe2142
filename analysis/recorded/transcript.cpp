#include "analysis/recorded/transcript.h"

#include <fmt/core.h>

#include <utility>

#include "support/error.h"

namespace fenceline::recorded {

using litmus::StreamKind;
using recording::MemoryKind;
using timeline::Work;

Transcript::Transcript(OnLaunch on_launch) : on_launch_(std::move(on_launch)) { await({}); }

void Transcript::take(recording::Call taken) {
  caller_ = {std::move(taken.name), taken.site, threads_.try_emplace(taken.thread, threads_.size() + 1).first->second,
             taken.device};
  std::visit(
      [&]<typename Action>(Action& action) {
        if constexpr (requires { call(std::move(action)); }) {
          call(std::move(action));
        } else if constexpr (requires { action.stream; }) {
          const StreamId stream = stream_of(action.stream);
          add({stream}, std::move(action));
        }
      },
      taken.action);
}

std::string Transcript::stream_name(int task) const {
  const StreamId stream = timeline_[task].stream;
  if (stream.number < 0) return "a graph";
  const std::string gpu = stream.device == 0 ? "" : fmt::format(" of GPU {}", stream.device);
  if (stream.kind == StreamKind::Legacy) return "the default stream" + gpu;
  if (stream.kind == StreamKind::PerThread) return fmt::format("host thread {}'s own stream{}", stream.number, gpu);
  return fmt::format("{}stream {}{}", stream.kind == StreamKind::NonBlocking ? "non-blocking " : "", stream.number,
                     gpu);
}

// Of a stream whose creation was not seen, the kind that orders more is assumed.
timeline::StreamId Transcript::stream_of(recording::Handle handle) {
  if (handle <= recording::kLegacyStream) return {.device = caller_.device};
  if (handle == recording::kPerThreadStream)
    return {StreamKind::PerThread, static_cast<int>(caller_.thread), caller_.device};
  if (!streams_.contains(handle)) call(recording::CreateStream{handle});
  return streams_[handle];
}

int Transcript::queue(Work work) {
  if (work.stream.number >= 0) busy_streams_[work.stream.device].insert(work.stream);
  work.after.push_back(host_);
  return timeline_.enqueue(std::move(work), ordering_);
}

void Transcript::await(std::vector<int> tasks) {
  host_ = timeline_.enqueue({.stream = kHost, .after = std::move(tasks)}, ordering_);
}

// What the host does now does not precede the work that it has already queued.
int Transcript::host_task() {
  if (host_ + 1 != timeline_.size()) await({});
  return host_;
}

void Transcript::await_device(int device) {
  std::vector<int> ends;
  for (const StreamId& stream : std::exchange(busy_streams_[device], {}))
    ends.push_back(timeline_.enqueue({stream}, ordering_));
  await(std::move(ends));
}

// An event that was never recorded holds no work.
std::vector<int> Transcript::recorded_by(recording::Handle event) const {
  const auto record = events_.find(event);
  return record == events_.end() ? std::vector<int>() : std::vector{record->second};
}

Operation& Transcript::add_operation(Operation::Kind kind, int task) {
  return operations_.emplace_back(Operation{kind, caller_, task, host_});
}

// The addresses of freed memory may have become pageable, unless a pool keeps them.
const Allocation* Transcript::live_at(Address address) const {
  const Allocation* found = allocations_.holding(address);
  return found != nullptr && (!found->release || found->kind == MemoryKind::StreamOrdered) ? found : nullptr;
}

bool Transcript::is_in_host_memory(Address address) const {
  const Allocation* found = live_at(address);
  return address != 0 && (found == nullptr || found->kind == MemoryKind::Pinned);
}

// Pageable memory is not followed: the program's own accesses to it cannot be seen, nor can its release.
const Allocation* Transcript::add_stretch(Operation& operation, Stretch stretch) const {
  stretch.allocation = live_at(stretch.first.address);
  if (stretch.allocation != nullptr) operation.stretches.push_back(stretch);
  return stretch.allocation;
}

int Transcript::add(Work work, recording::Launch launch) {
  work.is_kernel = true;
  work.is_programmatic = launch.is_programmatic;
  const int task = add_operation(Operation::Kind::Launch, queue(std::move(work))).task;
  on_launch_(std::move(launch));
  return task;
}

int Transcript::add(Work work, const recording::Copy& copy) {
  const bool is_node = work.stream.number < 0;
  Operation& operation = add_operation(Operation::Kind::Copy, queue(std::move(work)));
  operation.seems_blocking = !copy.is_async && !is_node;
  add_stretch(operation, {nullptr, copy.from, copy.bytes, copy.rows, copy.slices, false});
  add_stretch(operation, {nullptr, copy.to, copy.bytes, copy.rows, copy.slices, true});
  return operation.task;
}

int Transcript::add(Work work, const recording::Memset& memset) {
  const bool is_node = work.stream.number < 0;
  Operation& operation = add_operation(Operation::Kind::Memset, queue(std::move(work)));
  operation.seems_blocking = !memset.is_async && !is_node;
  add_stretch(operation, {nullptr, memset.to, memset.bytes, memset.rows, 1, true});
  return operation.task;
}

int Transcript::add(Work work, recording::Allocate allocate) {
  allocate.kind = MemoryKind::StreamOrdered;
  const Allocation& made = allocations_.add(std::move(allocate), caller_);
  Operation& operation = add_operation(Operation::Kind::Allocation, queue(std::move(work)));
  add_stretch(operation, {.first = {made.address}, .bytes = made.bytes, .writes = true});
  return operation.task;
}

int Transcript::add(Work work, const recording::Free& free) {
  const bool is_on_host = work.stream == kHost;
  const int task = is_on_host ? host_task() : queue(std::move(work));
  Allocation* const freed = allocations_.holding(free.address);
  if (freed == nullptr || freed->release) return task;
  Operation& operation = add_operation(Operation::Kind::Release, task);
  if (!is_on_host || freed->kind == MemoryKind::StreamOrdered)
    add_stretch(operation, {.first = {freed->address}, .bytes = freed->bytes, .writes = true});
  freed->release = operations_.size() - 1;
  return task;
}

int Transcript::add(Work work, const recording::RecordEvent& record) {
  return events_[record.event] = queue(std::move(work));
}

int Transcript::add(Work work, const recording::WaitEvent& wait) {
  for (const int task : recorded_by(wait.event)) work.after.push_back(task);
  return queue(std::move(work));
}

int Transcript::add(Work work, const recording::HostFunction& function) {
  return host_functions_[function.function] = host_function_tasks_.emplace_back(queue(std::move(work)));
}

void Transcript::call(const recording::Copy& copy) {
  const StreamId stream = stream_of(copy.stream);
  const Allocation* const to = live_at(copy.to.address);
  const Allocation* const from = live_at(copy.from.address);
  const bool ends_on_host = is_in_host_memory(copy.to.address);
  const bool starts_on_host = is_in_host_memory(copy.from.address);
  if (copy.is_async) {
    const int task = add({stream}, copy);
    if (ends_on_host && starts_on_host) await({task});
  } else if (ends_on_host || (to != nullptr && to->is_seen_by_host()) || (from != nullptr && from->is_seen_by_host())) {
    await({add({stream}, copy)});
  } else if (starts_on_host) {
    // It returns once the stream is idle and the data is staged.
    await({queue({stream})});
    add({stream}, copy);
  } else if (to == nullptr || from == nullptr || to->caller.device == from->caller.device) {
    add({stream}, copy);
  } else {
    // Runtime API, cudaMemcpyPeer: it takes its turn on both devices.
    const StreamId one{.device = to->caller.device};
    const StreamId other{.device = from->caller.device};
    const int task = add({.stream = stream, .after = {queue({one}), queue({other})}}, copy);
    for (const StreamId& each : {one, other}) queue({.stream = each, .after = {task}});
  }
}

void Transcript::call(const recording::Memset& memset) {
  const int task = add({stream_of(memset.stream)}, memset);
  const Allocation* const to = live_at(memset.to.address);
  if (!memset.is_async && to != nullptr && to->is_seen_by_host()) await({task});
}

void Transcript::call(recording::Allocate allocate) {
  if (allocate.kind != MemoryKind::StreamOrdered) {
    allocations_.add(std::move(allocate), caller_);
    return;
  }
  const StreamId stream = stream_of(allocate.stream);
  add({stream}, std::move(allocate));
}

// The reference says only that cudaFree may wait for the device. Drivers do, and nearly every program relies on it.
void Transcript::call(const recording::Free& free) {
  const Allocation* const freed = live_at(free.address);
  if (free.stream == 0 && freed != nullptr && freed->kind != MemoryKind::StreamOrdered && freed->name.empty())
    await_device(freed->caller.device);
  add({free.stream == 0 ? kHost : stream_of(free.stream)}, free);
}

void Transcript::call(const recording::CreateStream& create) {
  streams_[create.stream] = {create.is_non_blocking ? StreamKind::NonBlocking : StreamKind::Blocking, ++streams_made_,
                             caller_.device};
}

void Transcript::call(const recording::Synchronize& synchronize) {
  switch (synchronize.with) {
    case recording::Synchronize::With::Device: return await_device(caller_.device);
    case recording::Synchronize::With::Stream: return await({queue({stream_of(synchronize.handle)})});
    case recording::Synchronize::With::Event: return await(recorded_by(synchronize.handle));
  }
}

void Transcript::call(const recording::HostAccess& access) {
  const auto function = host_functions_.find(access.function);
  Operation& operation =
      add_operation(Operation::Kind::HostAccess, function == host_functions_.end() ? host_task() : function->second);
  add_stretch(operation, {.first = {access.address}, .bytes = access.bytes, .writes = access.writes});
}

void Transcript::call(recording::LaunchGraph graph) {
  const StreamId stream = stream_of(graph.stream);
  const int entry = queue({stream});
  const Caller launcher = caller_;
  std::vector<int> tasks;
  std::set<int> overlapped;
  for (recording::GraphNode& node : graph.nodes) {
    caller_ = {launcher.name, node.site != 0 ? node.site : launcher.site, launcher.thread, node.device};
    Work work{.stream = {StreamKind::NonBlocking, -++nodes_made_, node.device}, .after = {entry}};
    const auto* launch = std::get_if<recording::Launch>(&node.work);
    bool may_overlap = launch != nullptr && launch->is_programmatic;
    for (const std::uint32_t parent : node.after) {
      if (parent >= tasks.size()) throw InputError("a node of a graph follows a later one; record the program again");
      if (may_overlap && timeline_[tasks[parent]].is_kernel && overlapped.insert(tasks[parent]).second) {
        work.stream = timeline_[tasks[parent]].stream;
        may_overlap = false;
      } else {
        work.after.push_back(tasks[parent]);
      }
    }
    tasks.push_back(std::visit([&](auto& each) { return add(std::move(work), std::move(each)); }, node.work));
  }
  queue({.stream = stream, .after = std::move(tasks)});
}

}  // namespace fenceline::recorded
