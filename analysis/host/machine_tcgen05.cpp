// tcgen05. An operation takes effect as it is issued: unless it races, and is reported, it could have no other.
#include "analysis/host/machine.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Op;

trace::MemoryAccess tmem_access_by(const litmus::Instruction& instruction) {
  using trace::Agent;
  using trace::TensorOp;
  switch (instruction.op) {
    case Op::TmemLoad: return {.agent = Agent::TensorLoad, .tensor_op = TensorOp::Load};
    case Op::TmemStore: return {.agent = Agent::TensorStore, .tensor_op = TensorOp::Store};
    case Op::TmemCopy:
      return {.agent = Agent::TensorPipe, .tensor_op = instruction.narrow ? TensorOp::NarrowCopy : TensorOp::Copy};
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
  if (instruction.op == Op::TmemCommit) return commit_tcgen05(actor, thread, instruction);
  for (const litmus::BlockOperands& operands : operands_by_block(instruction))
    issue_tcgen05(actor, instruction, operands);
  if (is_tmem_pipe(instruction.op)) state.at_last_issue = ordering().clocks(actor.warp).published(1, actor.time);
}

void Machine::issue_tcgen05(const trace::Actor& actor, const litmus::Instruction& instruction,
                            const litmus::BlockOperands& operands) {
  const int thread = layout_->site_of(actor.op).thread;
  const litmus::Traits traits = traits_of(instruction.op);
  const int source = operands.source;
  litmus::Value value = instruction.operands.empty() ? 0 : value_of(thread, instruction.operands.front());
  if (source != litmus::kNone && test().locations[source].space == litmus::Space::Tmem) {
    touch_tmem(actor, source, false);
    value = memory_[source].back().value;
  } else if (source != litmus::kNone) {
    value = read_location(actor, {.agent = trace::Agent::TensorPipe, .proxy = trace::Proxy::Async}, source);
  }
  touch_tmem(actor, operands.location, traits.writes);
  const litmus::Value old = memory_[operands.location].back().value;
  if (!traits.writes) {
    threads_[thread].registers[instruction.result] = old;
    return;
  }
  commit({operands.location}, latest(operands.location),
         {traits.reads ? litmus::apply(instruction, old, value) : value}, {.name = threads_[thread].path.value()});
}

// A location is three cells of one column. A shift leaves one alone and a narrow copy two, as they do some real rows.
void Machine::touch_tmem(const trace::Actor& actor, int location, bool writes) {
  const Site site = layout_->site_of(actor.op);
  const litmus::Instruction& instruction = at(test(), site);
  trace::MemoryAccess access = tmem_access_by(instruction);
  access.writes = writes;
  access.reads = !writes || traits_of(instruction.op).reads;
  access.accumulator = accumulator_of(instruction);
  const std::uint32_t first = instruction.narrow ? 2 : instruction.op == Op::TmemShift ? 1 : 0;
  const std::uint32_t block = layout_->seat(layout_->owner_of(location, site.thread)).block;
  engine_.accessed(actor, access, trace::tensor_place(block, first, location), 3 - first);
  note_conflicts(actor, writes, location);
}

// Our reading: the arrival follows the operations, and so what their thread did before it issued the last.
void Machine::commit_tcgen05(const trace::Actor& actor, int thread, const litmus::Instruction& commit) {
  using race::Past;
  ThreadState& state = threads_[thread];
  engine_.fenced(actor, trace::Fence::BeforeThreadSync, 0);
  race::Clock brings = done_by(layout_->seat(thread), trace::Agent::TensorPipe, actor.time);
  brings[Past::TensorReleased] = brings[Past::Ordered];
  brings[Past::TensorReleased].join(ordering().clocks(actor.warp).clock_of(0)[Past::TensorReleased]);
  brings.join(state.at_last_issue);
  for (const litmus::BlockOperands& operands : operands_by_block(commit))
    state.landings.push_back({state.next, operands.mbarrier, state.path.value(), brings});
}

}  // namespace fenceline::host
