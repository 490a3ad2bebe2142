// cp.async, bulk copies, wgmma and mbarriers (ISA 8.9.1.1 and the instructions' own sections).
// An asynchronous operation's events are in no program order: only a group wait or an mbarrier follows them.
#include <algorithm>

#include "analysis/model/mbarrier_state.h"
#include "analysis/model/unfolding.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::model {
namespace {

bool touches_register(const Instruction& instruction, int reg) {
  if (instruction.op == Op::Wgmma) return false;  // a chain of them may share an accumulator
  return std::ranges::count(litmus::results_of(instruction), reg) > 0 || instruction.address_register == reg ||
         std::ranges::any_of(instruction.operands, [&](const litmus::Operand& operand) { return operand.reg == reg; });
}

Event weak(Event event, const char* role) {
  event.order = Order::Weak;
  event.scope = Scope::None;
  event.role = role;
  return event;
}

}  // namespace

// Our reading: a wgmma too follows its thread's earlier instructions, as far as the proxies let it.
int Unfolding::issue(const Event& event) { return issue_after(threads[event.site.thread].last_event, event); }

int Unfolding::issue_after(int earlier, Event event) {
  event.agent = Agent::AsyncOperation;
  const int id = execution.add(event);
  execution.link(earlier, id, Link::Issue);
  return id;
}

int Unfolding::issue_word(Event event, Symbol value) {
  event.agent = Agent::AsyncOperation;
  const int last = add_word(event, value);
  link_to_word(threads[event.site.thread].last_event, last, Link::Issue);
  return last;
}

// Our reading of what an H200 does: a copy's complete-tx may overtake the arrivals and expect-tx that its thread has
// made since it last acquired or met a barrier. A proxy fence does not prevent that.
int Unfolding::last_event_before_arrivals(int thread) const {
  int last = kNone;
  for (const int id : execution.in_thread[thread]) {
    const Op op = execution.instruction(id).op;
    if (litmus::is_barrier(op) || op == Op::MbarrierWait || execution.acquires.has(id)) last = id;
  }
  return last;
}

void Unfolding::copy(int thread, const Instruction& instruction) {
  const auto read_source = [&] {
    return issue_word(weak(event_here(thread, Kind::Read, instruction.source), "source"));
  };
  const int read = read_source();
  const int write = copy_into(thread, read, instruction.location, instruction.mbarrier);
  // Our reading: nothing says that a multicast reads its source only once.
  for (const auto& target : instruction.in_other_blocks)
    copy_into(thread, read_source(), target.location, target.mbarrier);
  const Queue queue = instruction.op == Op::CpAsync ? Queue::CpAsync : Queue::Bulk;
  if (instruction.mbarrier != kNone) return;  // such a copy is in no group
  operations_.push_back({thread, queue, threads[thread].commits[static_cast<int>(queue)], read, write});
}

int Unfolding::copy_into(int thread, int read, int location, int mbarrier) {
  const Instruction& instruction = current(thread);
  Event target = weak(event_here(thread, Kind::Write, location), "destination");
  if (instruction.op == Op::BulkReduce) {
    // ISA 9.1, "cp.reduce.async.bulk": each element is a relaxed atomic at gpu scope.
    target.kind = Kind::Update;
    target.order = Order::Relaxed;
    target.scope = Scope::Gpu;
  }
  const int write = issue_word(target, word_read_by(read));
  link_to_word(read, write, Link::Completion);
  if (mbarrier != kNone) complete_on(thread, write, mbarrier);
  return write;
}

// Our reading: complete-tx happens in the mbarrier's block, so a wait at the default cta scope acquires it.
void Unfolding::complete_on(int thread, int write, int mbarrier) {
  Event completion = mbarrier_update(thread, mbarrier, 0, execution.constant(-1));
  completion.order = Order::Release;
  completion.scope = Scope::Cluster;
  completion.seat = facts().owner_of(mbarrier, thread);
  completion.role = "complete-tx";
  execution.link(write, issue_after(last_event_before_arrivals(thread), completion), Link::Completion);
}

void Unfolding::start_wgmma(int thread, const Instruction& instruction) {
  const int read = issue_word(weak(event_here(thread, Kind::Read, instruction.location), ""));
  const int group = threads[thread].commits[static_cast<int>(Queue::Wgmma)];
  Symbol& result = register_of(thread, instruction.result);
  for (AsyncOperation& operation : operations_) {
    if (operation.thread == thread && operation.result == instruction.result) operation.result = kNone;
  }
  operations_.push_back({thread, Queue::Wgmma, group, read, read, false, instruction.result, result});
  result = word_read_by(read);
}

// Touching a wgmma's register before its wait is a race. The result has then arrived already, or arrives at the wait.
bool Unfolding::settle_wgmma_registers(int thread, const Instruction& instruction) {
  ThreadState& state = threads[thread];
  for (AsyncOperation& operation : operations_) {
    if (operation.thread != thread || operation.result == kNone || operation.earlier == kNone) continue;
    if (!touches_register(instruction, operation.result)) continue;
    if (state.choice == kNone) return stop(thread, Progress::NeedsChoice);
    register_race = {execution.events[operation.read].site, {thread, state.pc}};
    if (state.choice == 0) operation.result = kNone;
    if (state.choice == 1) register_of(thread, operation.result) = operation.earlier;
    operation.earlier = kNone;
    state.choice = kNone;
  }
  return true;
}

void Unfolding::deliver_wgmma_result(AsyncOperation& operation) {
  if (operation.result == kNone) return;
  register_of(operation.thread, operation.result) = word_read_by(operation.read);
  operation.result = kNone;
}

// Covers every committed group but the newest N, empty ones included; `.read` covers only the sources.
bool Unfolding::wait_for_groups(int thread, Queue queue, const Instruction& instruction) {
  const std::optional<Value> newest = instruction.operands.empty() ? 0 : demand(thread, operand(thread, 0));
  if (!newest) return false;
  const int wait = append(event_here(thread, Kind::Step));
  const int complete = threads[thread].commits[static_cast<int>(queue)] - std::max(static_cast<int>(*newest), 0);
  for (AsyncOperation& operation : operations_) {
    if (operation.thread != thread || operation.queue != queue || operation.waited) continue;
    if (operation.group >= complete) continue;
    execution.link(instruction.read_only ? operation.read : operation.end, wait, Link::Completion);
    operation.waited = !instruction.read_only;
    deliver_wgmma_result(operation);
  }
  return true;
}

Event Unfolding::mbarrier_update(int thread, int mbarrier, Value arrivals, Symbol transactions) {
  Event event = event_here(thread, Kind::Update, mbarrier);
  event.proxy = Proxy::Generic;
  if (event.order == Order::Weak) event.order = Order::Relaxed;
  if (event.scope == Scope::None) event.scope = Scope::Cta;
  event.read = execution.next_read(kNone);
  event.written = execution.update_mbarrier(event.read, execution.constant(arrivals), transactions,
                                            facts().test.locations[mbarrier].initial);
  return event;
}

void Unfolding::arrive_after_copies(int thread, const Instruction& instruction) {
  if (!instruction.no_increment) {
    Event increment = mbarrier_update(thread, instruction.mbarrier, -1, kNone);
    increment.order = Order::Relaxed;
    increment.role = "increment";
    append(increment);
  }
  Event arrival = mbarrier_update(thread, instruction.mbarrier, 1, kNone);
  arrival.order = Order::Release;
  arrival.role = "arrival";
  const int id = issue(arrival);
  for (const AsyncOperation& operation : operations_) {
    if (operation.thread != thread || operation.queue != Queue::CpAsync) continue;
    execution.link(operation.end, id, Link::Completion);
  }
}

void Unfolding::update_mbarrier(int thread, const Instruction& instruction) {
  const Value arrivals = instruction.op == Op::MbarrierExpectTx ? 0 : 1;
  const Symbol transactions = instruction.op == Op::MbarrierArrive ? kNone : operand(thread, 0);
  append(mbarrier_update(thread, instruction.mbarrier, arrivals, transactions));
}

bool Unfolding::wait_for_phase(int thread, const Instruction& instruction) {
  ThreadState& state = threads[thread];
  const litmus::Operand& given = instruction.operands.front();
  const std::optional<Value> parity = given.is_register() ? demand(thread, operand(thread, 0)) : given.constant;
  if (!parity) return false;
  if (state.open_event == kNone) {
    Event event = event_here(thread, Kind::Read, instruction.mbarrier);
    event.returns_value = true;
    event.read = execution.next_read(kNone);
    state.open_event = append(event);
  }
  const Symbol read = execution.events[state.open_event].read;
  const std::optional<Value> word = demand(thread, read);
  if (!word) return false;
  state.control = execution.depending(state.control, read);
  if (MbarrierState::from(*word).has_completed(*parity)) return true;
  state.spin = EventSet::of(state.open_event);
  return stop(thread, Progress::Spinning);
}

}  // namespace fenceline::model
