// Each tcgen05 instruction is a Step of its thread. Its accesses are in no program order: see tensor_memory.h.
#include "analysis/model/unfolding.h"
#include "litmus/traits.h"

namespace fenceline::model {

void Unfolding::run_tcgen05(int thread, const Instruction& instruction) {
  Event own = event_here(thread, Kind::Step);
  own.role = litmus::traits_of(instruction.op).asynchronous ? "issue" : "";
  const int step = append(own);
  for (const litmus::BlockOperands& operands : operands_by_block(instruction)) {
    if (operands.location != kNone) issue_tcgen05(step, instruction, operands);
    if (instruction.op == Op::TmemCommit) commit_tcgen05(step, operands.mbarrier);
  }
  if (instruction.op == Op::TmemWaitLoad) complete_tcgen05(thread, [](Op op) { return op == Op::TmemLoad; }, step);
  if (instruction.op == Op::TmemWaitStore) complete_tcgen05(thread, [](Op op) { return op == Op::TmemStore; }, step);
}

// A loaded register may be used with no wait (ISA 9.7.16.6.4.5).
void Unfolding::issue_tcgen05(int step, const Instruction& instruction, const litmus::BlockOperands& operands) {
  const int thread = execution.events[step].site.thread;
  const auto access = [&](Kind kind, int location, Symbol value, const char* role) {
    Event event = event_here(thread, kind, location);
    event.issued_at = step;
    event.role = role;
    if (facts().test.locations[location].space == litmus::Space::Tmem) event.proxy = Proxy::Generic;
    return issue_word(event, value);
  };
  if (instruction.op == Op::TmemLoad) {
    register_of(thread, instruction.result) = word_read_by(access(Kind::Read, operands.location, kNone, ""));
  } else if (instruction.op == Op::TmemStore) {
    access(Kind::Write, operands.location, operand(thread, 0), "");
  } else if (instruction.op == Op::TmemShift) {
    access(Kind::Update, operands.location, execution.constant(0), "");
  } else {
    const int read = access(Kind::Read, operands.source, kNone, "source");
    const Kind kind = instruction.op == Op::TmemMma ? Kind::Update : Kind::Write;
    execution.link(read, access(kind, operands.location, word_read_by(read), "destination"), Link::Completion);
  }
}

// Our reading: the arrival happens in the mbarrier's block. It follows the operations, and so what their thread did
// before it issued the last, but it releases nothing else (ISA 8.9.1.1).
void Unfolding::commit_tcgen05(int step, int mbarrier) {
  const int thread = execution.events[step].site.thread;
  Event event = mbarrier_update(thread, mbarrier, 1, kNone);
  event.order = Order::Release;
  event.scope = Scope::Cluster;
  event.seat = facts().owner_of(mbarrier, thread);
  event.role = "arrival";
  const int arrival = issue(event);
  complete_tcgen05(thread, litmus::is_tmem_pipe, arrival);
  for (const int earlier : execution.in_thread[thread]) {
    if (litmus::is_tmem_pipe(execution.instruction(earlier).op)) execution.link(earlier, arrival, Link::Completion);
  }
  execution.link(step, arrival, Link::ThreadSync);
}

void Unfolding::complete_tcgen05(int thread, bool (*is_covered)(Op), int end) {
  for (const int access : execution.in_tmem) {
    if (execution.events[access].site.thread == thread && is_covered(execution.instruction(access).op))
      execution.link(access, end, Link::Completion);
  }
}

}  // namespace fenceline::model
