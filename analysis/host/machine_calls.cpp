// Driver calls, and the running of the work that they queue.
#include "analysis/host/machine.h"

#include <utility>

namespace fenceline::host {
namespace {

using litmus::kNone;
using litmus::Op;
using litmus::Space;

// With no `stream`, the legacy one.
timeline::StreamId stream_id(const litmus::Test& test, int stream, int caller) {
  if (stream == kNone || test.streams[stream].kind == litmus::StreamKind::Legacy) return {};
  const litmus::StreamKind kind = test.streams[stream].kind;
  return {kind, kind == litmus::StreamKind::PerThread ? caller : stream};
}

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
    if (state.wait) state.path.add_all(state.wait->tasks);
    return !state.wait;
  }
  for (const int task : state.wait->tasks) {
    ordering().leave(next_step_of(move.thread),
                     state.wait->only_until_staged ? timeline_[task].begun : timeline_[task].ended);
  }
  state.wait.reset();
  return true;
}

std::optional<Machine::Wait> Machine::begin_call(Move move, const litmus::Instruction& instruction) {
  const int thread = move.thread;
  if (instruction.handle != kNone) touch_handle(thread, instruction);
  switch (instruction.op) {
    case Op::GridWait: {
      const std::optional<int> prerequisite = timeline_[threads_[thread].task].prerequisite;
      return prerequisite ? Wait{{*prerequisite}} : Wait();
    }
    case Op::StreamSync: return Wait{timeline_.in_stream(stream_id(test(), instruction.stream, thread))};
    case Op::EventSync: return Wait{timeline_.recorded(instruction.event)};
    case Op::DeviceSync: return Wait{timeline_.all()};
    case Op::HandleBind: return std::nullopt;
    case Op::StreamWait: enqueue(move, instruction, timeline_.recorded(instruction.event)); return std::nullopt;
    case Op::EventRecord: timeline_.record(instruction.event, enqueue(move, instruction)); return std::nullopt;
    case Op::Launch: enqueue(move, instruction); return std::nullopt;
    default: break;
  }
  const int task = enqueue(move, instruction);
  if (may_stage_at_once(test(), instruction)) read_source(task);
  if (returns_when_done(test(), instruction)) return Wait{{task}};
  if (returns_when_staged(test(), instruction)) return Wait{{task}, true};
  return std::nullopt;
}

int Machine::enqueue(Move move, const litmus::Instruction& instruction, std::vector<int> after) {
  const int thread = move.thread;
  threads_[thread].spin.note_own_effect();
  const int task = timeline_.enqueue({.stream = stream_id(test(), stream_of(instruction), thread),
                                      .is_kernel = instruction.op == Op::Launch,
                                      .is_programmatic = instruction.programmatic,
                                      .starts_late = move.position == kAfterPrerequisite,
                                      .after = std::move(after)},
                                     ordering());
  calls_.push_back({site_of(thread), is_memset(instruction) ? value_of(thread, instruction.operands.front()) : 0});
  ordering().arrive(next_step_of(thread), timeline_[task].begun);
  for (const int launched : instruction.launched) {
    if (std::exchange(threads_[launched].task, task) != kNone)
      give_up(site_of(thread), "a thread that is launched more than once");
  }
  return task;
}

template <typename Access>
void Machine::access_for_task(int task, race::Point over_by, Access access) {
  const trace::Seat seat = layout_->seat_of_copy(copy_agents_++);
  const trace::Actor actor = next_step_of(seat, calls_[task].site);
  ordering().seat(seat);
  ordering().leave(actor, timeline_[task].begun);
  access(actor);
  ordering().arrive(actor, over_by);
  ordering().unseat(seat.warp);
}

// A copy has begun once it has read its source.
void Machine::read_source(int task) {
  access_for_task(task, timeline_[task].begun, [&](const trace::Actor& actor) {
    calls_[task].value = read_location(actor, {}, at(test(), calls_[task].site).source);
  });
}

bool Machine::advance_tasks() {
  bool moved = false;
  for (int task = 0; task < timeline_.size(); ++task) {
    if (timeline_.try_to_begin(task, ordering())) {
      begin_task(task);
      moved = true;
    }
    moved |= try_to_end_kernel(task);
  }
  return moved;
}

void Machine::begin_task(int task) {
  Call& call = calls_[task];
  const litmus::Instruction& instruction = at(test(), call.site);
  for (const int thread : instruction.launched) {
    threads_[thread].started = true;
    const trace::Actor start = next_step_of(layout_->seat(thread), call.site);
    ordering().leave(start, timeline_[task].begun);
    if (!layout_->has_proxies()) continue;
    // ISA 8.9.4: the start of a kernel is a fence for every proxy.
    for (const trace::Fence fence : {trace::Fence::Alias, trace::Fence::AsyncProxy}) engine_.fenced(start, fence, 0);
  }
  if (timeline_[task].is_kernel) return;

  if (is_copy(instruction) && !may_stage_at_once(test(), instruction)) read_source(task);
  if (instruction.op == Op::MallocAsync) {
    call.value = test().locations[instruction.location].initial;
    unallocated_.erase(instruction.location);
  }
  if (instruction.op == Op::FreeAsync) call.value = kFreedValue;
  if (instruction.location != kNone) {
    access_for_task(task, timeline_[task].ended, [&](const trace::Actor& actor) {
      write_location(actor, {}, instruction.location, {call.value, task + std::uint64_t{1}});
    });
  }
  if (instruction.op == Op::FreeAsync) unallocated_[instruction.location] = call.site;
  timeline_.finish(task, ordering());
}

// A kernel ends with its threads and their copies.
bool Machine::try_to_end_kernel(int task) {
  if (timeline_[task].phase != timeline::Task::Phase::Running) return false;
  const std::vector<int>& launched = at(test(), calls_[task].site).launched;
  const auto is_over = [&](int thread) {
    return has_ended(thread) && threads_[thread].landings.empty() && !is_ahead(thread);
  };
  if (!std::ranges::all_of(launched, is_over)) return false;
  for (const int thread : launched) {
    const trace::Actor exit = next_step_of(layout_->seat(thread), calls_[task].site);
    for (const trace::Agent agent : {trace::Agent::Copy, trace::Agent::BulkWrite, trace::Agent::Wgmma})
      engine_.waited(exit, agent, exit.time);
    ordering().arrive(exit, timeline_[task].ended);
  }
  timeline_.finish(task, ordering());
  return true;
}

}  // namespace fenceline::host
