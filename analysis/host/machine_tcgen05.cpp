// tcgen05. An operation takes effect as it is issued: unless it races, and is reported, it could have no other.
#include "analysis/host/machine.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Op;

trace::MemoryAccess tmem_access_by(Op op) {
  using trace::Agent;
  using trace::TensorOp;
  switch (op) {
    case Op::TmemLoad: return {.agent = Agent::TensorLoad, .tensor_op = TensorOp::Load};
    case Op::TmemStore: return {.agent = Agent::TensorStore, .tensor_op = TensorOp::Store};
    case Op::TmemCopy: return {.agent = Agent::TensorPipe, .tensor_op = TensorOp::Copy};
    case Op::TmemShift: return {.agent = Agent::TensorPipe, .tensor_op = TensorOp::Shift};
    default: return {.agent = Agent::TensorPipe, .tensor_op = TensorOp::Mma};
  }
}

}  // namespace

void Machine::run_tcgen05(int thread, const litmus::Instruction& instruction) {
  const trace::Actor actor = next_step_of(thread);
  if (instruction.op == Op::TmemFenceBefore) return engine_.fenced(actor, trace::Fence::BeforeThreadSync, 0);
  if (instruction.op == Op::TmemFenceAfter) return engine_.fenced(actor, trace::Fence::AfterThreadSync, 0);
  ThreadState& state = threads_[thread];
  state.spin.note_own_effect();
  state.path.add(state.next);
  if (instruction.op == Op::TmemWaitLoad) return engine_.waited(actor, trace::Agent::TensorLoad, actor.time);
  if (instruction.op == Op::TmemWaitStore) return engine_.waited(actor, trace::Agent::TensorStore, actor.time);
  if (instruction.op == Op::TmemCommit) return commit_tcgen05(actor, thread, instruction.mbarrier);
  issue_tcgen05(actor, instruction);
  if (is_tmem_pipe(instruction.op)) state.at_last_issue = ordering().clocks(actor.warp).published(1, actor.time);
}

void Machine::issue_tcgen05(const trace::Actor& actor, const litmus::Instruction& instruction) {
  const int thread = layout_->site_of(actor.op).thread;
  const litmus::Traits traits = traits_of(instruction.op);
  const int source = instruction.source;
  litmus::Value value = instruction.operands.empty() ? 0 : value_of(thread, instruction.operands.front());
  if (source != litmus::kNone && test().locations[source].space == litmus::Space::Tmem) {
    touch_tmem(actor, source, false);
    value = memory_[source].back().value;
  } else if (source != litmus::kNone) {
    value = read_location(actor, {.agent = trace::Agent::TensorPipe, .proxy = trace::Proxy::Async}, source);
  }
  touch_tmem(actor, instruction.location, traits.writes);
  const litmus::Value old = memory_[instruction.location].back().value;
  if (!traits.writes) {
    threads_[thread].registers[instruction.result] = old;
    return;
  }
  commit({instruction.location}, latest(instruction.location),
         {traits.reads ? litmus::apply(instruction, old, value) : value}, {.name = threads_[thread].path.value()});
}

// A location is two cells of one column, and a shift leaves the first alone, as it does a real one's last row.
void Machine::touch_tmem(const trace::Actor& actor, int location, bool writes) {
  const Site site = layout_->site_of(actor.op);
  const litmus::Instruction& instruction = at(test(), site);
  trace::MemoryAccess access = tmem_access_by(instruction.op);
  access.writes = writes;
  access.reads = !writes || traits_of(instruction.op).reads;
  access.accumulator = instruction.location;
  const std::uint32_t first = instruction.op == Op::TmemShift ? 1 : 0;
  engine_.accessed(actor, access, trace::tensor_place(layout_->seat(site.thread).block, first, location), 2 - first);
  note_conflicts(actor, writes, location);
}

// Our reading: the arrival follows the operations, and so what their thread did before it issued the last.
void Machine::commit_tcgen05(const trace::Actor& actor, int thread, int mbarrier) {
  using race::Past;
  ThreadState& state = threads_[thread];
  engine_.fenced(actor, trace::Fence::BeforeThreadSync, 0);
  race::Clock brings = done_by(layout_->seat(thread), trace::Agent::TensorPipe, actor.time);
  brings[Past::TensorReleased] = brings[Past::Ordered];
  brings[Past::TensorReleased].join(ordering().clocks(actor.warp).clock_of(0)[Past::TensorReleased]);
  brings.join(state.at_last_issue);
  state.landings.push_back({state.next, mbarrier, state.path.value(), brings});
}

}  // namespace fenceline::host
