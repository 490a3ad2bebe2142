// Driver calls, and the running of the work that they queue.
#include "analysis/host/machine.h"

namespace fenceline::host {
namespace {

using litmus::kNone;
using litmus::Op;
using litmus::Space;

// Runtime API, "API synchronization behavior"; Driver API, cuPointerSetAttribute.
bool returns_when_done(const litmus::Test& test, const litmus::Instruction& instruction) {
  const litmus::Location& to = test.locations[instruction.location];
  if (instruction.op == Op::Memset) return to.sync_memops || is_host_memory(to);
  if (!is_copy(instruction)) return false;
  const litmus::Location& from = test.locations[instruction.source];
  if (instruction.op == Op::MemcpyAsync) return is_host_memory(from) && is_host_memory(to);
  return to.sync_memops || from.sync_memops || is_host_memory(to) || from.space == Space::Pinned ||
         from.space == Space::Mapped;
}

// Our reading: the driver may stage a pageable source during the call, ahead of the stream's earlier work.
bool may_stage_at_once(const litmus::Test& test, const litmus::Instruction& instruction) {
  return instruction.op == Op::MemcpyAsync && test.locations[instruction.source].space == Space::Pageable &&
         !is_host_memory(test.locations[instruction.location]);
}

bool returns_when_staged(const litmus::Test& test, const litmus::Instruction& instruction) {
  return instruction.op == Op::Memcpy && test.locations[instruction.source].space == Space::Pageable;
}

}  // namespace

// Runs once to make the call and, if that blocks, again to return from it.
bool Machine::call(Move move, const litmus::Instruction& instruction) {
  ThreadState& state = threads_[move.thread];
  if (!state.wait) {
    state.wait = begin_call(move, instruction);
    return !state.wait;
  }
  for (const int task : state.wait->tasks) {
    state.clock.join(state.wait->only_until_staged ? queue_[task].begun : queue_[task].ended);
  }
  state.wait.reset();
  return true;
}

std::optional<Machine::Wait> Machine::begin_call(Move move, const litmus::Instruction& instruction) {
  const int thread = move.thread;
  if (instruction.handle != kNone) touch_handle(thread, instruction);
  // An event that was never recorded holds no work.
  const auto recorded = [&] {
    const auto record = records_.find(instruction.event);
    return record == records_.end() ? std::vector<int>() : std::vector{record->second};
  };
  switch (instruction.op) {
    case Op::GridWait: {
      const int prerequisite = queue_[threads_[thread].task].prerequisite;
      return prerequisite == kNone ? Wait() : Wait{{prerequisite}};
    }
    case Op::StreamSync: return Wait{queue_.in_stream(StreamId::of(test(), instruction.stream, thread))};
    case Op::EventSync: return Wait{recorded()};
    case Op::DeviceSync: return Wait{queue_.all()};
    case Op::HandleBind: return std::nullopt;
    case Op::StreamWait: enqueue(thread, instruction, recorded()); return std::nullopt;
    case Op::EventRecord: records_[instruction.event] = enqueue(thread, instruction); return std::nullopt;
    case Op::Launch:
      queue_[enqueue(thread, instruction)].starts_late = move.position == kAfterPrerequisite;
      return std::nullopt;
    default: break;
  }
  const int task = enqueue(thread, instruction);
  if (may_stage_at_once(test(), instruction)) {
    queue_[task].value = read_for_copy(place_of(thread), instruction.source, queue_[task].begun);
  }
  if (returns_when_done(test(), instruction)) return Wait{{task}};
  if (returns_when_staged(test(), instruction)) return Wait{{task}, true};
  return std::nullopt;
}

int Machine::enqueue(int thread, const litmus::Instruction& instruction, std::vector<int> after) {
  ThreadState& state = threads_[thread];
  state.spin.note_own_effect();
  const int task = queue_.push({.place = place_of(thread),
                                .stream = StreamId::of(test(), stream_of(instruction), thread),
                                .is_kernel = instruction.op == Op::Launch,
                                .value = is_memset(instruction) ? value_of(thread, instruction.operands.front()) : 0,
                                .after = std::move(after),
                                .begun = state.clock},
                               instruction.programmatic);
  for (const int launched : instruction.launched) {
    if (std::exchange(threads_[launched].task, task) == kNone) continue;
    found_->obstacles.insert({place_of(thread), "a thread that is launched more than once"});
    cut_off_ = true;
  }
  return task;
}

bool Machine::advance_tasks() {
  bool moved = false;
  for (int task = 0; task < queue_.size(); ++task) {
    if (queue_.try_to_begin(task)) {
      begin_task(task);
      moved = true;
    }
    moved |= try_to_end_kernel(task);
  }
  return moved;
}

void Machine::begin_task(int index) {
  Task& task = queue_[index];
  const litmus::Instruction& instruction = at(test(), task.place);
  for (const int thread : instruction.launched) {
    threads_[thread].started = true;
    threads_[thread].clock = task.begun;
  }
  if (task.is_kernel) return;

  if (is_copy(instruction) && !may_stage_at_once(test(), instruction)) {
    task.value = read_for_copy(task.place, instruction.source, task.begun);
  }
  if (instruction.op == Op::MallocAsync) {
    task.value = test().locations[instruction.location].initial;
    unallocated_.erase(instruction.location);
  }
  if (instruction.op == Op::FreeAsync) task.value = kFreedValue;
  task.ended = task.begun;
  if (instruction.location != kNone) write_for_copy(task.place, instruction.location, task.value, task.ended);
  if (instruction.op == Op::FreeAsync) unallocated_[instruction.location] = task.place;
  task.phase = Task::Phase::Done;
}

// A kernel ends with its threads and their copies. The end of a dependent kernel says nothing of its prerequisite.
bool Machine::try_to_end_kernel(int index) {
  Task& task = queue_[index];
  if (task.phase != Task::Phase::Running) return false;
  const std::vector<int>& launched = at(test(), task.place).launched;
  if (!std::ranges::all_of(launched, [&](int thread) { return has_ended(thread); })) return false;
  for (const int thread : launched) {
    task.ended.join(threads_[thread].clock);
    task.ended.join(threads_[thread].uncommitted_copies);
    for (const Clock& group : threads_[thread].copy_groups) task.ended.join(group);
  }
  task.phase = Task::Phase::Done;
  return true;
}

}  // namespace fenceline::host
