#include "analysis/model/unfolding.h"
#include "litmus/traits.h"

namespace fenceline::model {
namespace {

bool has_stopped_for_good(Progress progress) {
  return progress == Progress::Spinning || progress == Progress::Cut || progress == Progress::Starved ||
         progress == Progress::Done;
}

}  // namespace

Unfolding::Unfolding(const TestFacts& facts, int loop_bound)
    : execution(facts), threads(facts.threads.size()), loop_bound_(loop_bound) {
  const litmus::Test& test = facts.test;
  registers_.assign(facts.register_slots, execution.constant(0));
  for (int thread = 0; thread < facts.thread_count(); ++thread) {
    for (const int reg : facts.threads[thread].registers) {
      const auto initial = test.threads[thread].initial_registers.find(reg);
      if (initial == test.threads[thread].initial_registers.end()) continue;
      register_of(thread, reg) = execution.constant(initial->second);
    }
    if (facts.has_host && !test.threads[thread].placement.host) threads[thread].progress = Progress::Unlaunched;
  }
  if (!facts.has_host) return;
  queued_.resize(test.streams.size() + 1 + test.threads.size());
  recorded_.resize(test.events.size());
  bound_.assign(test.handles.size(), kNone);
}

void Unfolding::advance() {
  for (bool moved = true; moved;) {
    moved = false;
    for (int thread = 0; thread < facts().thread_count(); ++thread) moved = run(thread) || moved;
    for (int task = 0; task < static_cast<int>(tasks_.size()); ++task) moved = advance_task(task) || moved;
  }
}

std::vector<Move> Unfolding::moves() const {
  std::vector<Move> moves;
  for (int thread = 0; thread < facts().thread_count(); ++thread) {
    if (threads[thread].progress == Progress::NeedsChoice) return {{thread, 0}, {thread, 1}};
    if (threads[thread].progress == Progress::NeedsScheduling) return {{.thread = thread, .starves = true}, {thread}};
    if (threads[thread].progress == Progress::NeedsTurn) moves.push_back({thread});
  }
  add_quorum_moves(moves);
  return moves;
}

void Unfolding::make(const Move& move) {
  for (Arrival& arrival : arrivals_) arrival.in_quorum = arrival.in_quorum || move.quorum.has(arrival.event);
  if (move.thread == kNone) return;
  ThreadState& state = threads[move.thread];
  if (state.progress == Progress::NeedsScheduling) {
    state.progress = move.starves ? Progress::Starved : Progress::Running;
    state.is_scheduled = true;
    state.was_scheduled |= !move.starves;
    return;
  }
  state.progress = Progress::Running;
  if (move.choice == kNone) state.has_turn = true;
  if (move.choice != kNone) state.choice = move.choice;
}

bool Unfolding::may_write_later(int location, int read) const {
  for (int thread = 0; thread < facts().thread_count(); ++thread) {
    const ThreadState& state = threads[thread];
    if (has_stopped_for_good(state.progress)) continue;
    if (state.progress == Progress::NeedsValue && state.needed_read == read) continue;
    if (facts().threads[thread].steps[state.pc].may_write.has(location)) return true;
  }
  for (const Task& task : tasks_) {
    const int target = execution.instruction(task.call).location;
    if (task.start != kNone || target == kNone) continue;
    if (litmus::physical_location(facts().test, target) == location) return true;
  }
  return false;
}

Symbol Unfolding::final_register(litmus::Variable variable) const {
  const ThreadFacts& own = facts().threads[variable.thread];
  return registers_[own.first_slot + own.slot_of(variable.index)];
}

const Instruction& Unfolding::current(int thread) const {
  return facts().test.threads[thread].code[threads[thread].pc];
}

// Returns whether anything happened that another thread may be waiting for.
bool Unfolding::run(int thread) {
  ThreadState& state = threads[thread];
  const Progress before = state.progress;
  if (before != Progress::Running && before != Progress::NeedsValue && before != Progress::Waiting) return false;
  const int events_before = execution.size();
  bool stepped = false;
  state.progress = Progress::Running;
  while (state.pc < static_cast<int>(facts().test.threads[thread].code.size())) {
    if (!step(thread, current(thread))) return stepped || execution.size() != events_before;
    stepped = true;
    ++state.pc;
    state.open_event = kNone;
    state.choice = kNone;
    state.has_turn = false;
    state.is_scheduled = false;
  }
  for (AsyncOperation& operation : operations_) {
    if (operation.thread == thread) deliver_wgmma_result(operation);
  }
  state.progress = Progress::Done;
  return true;
}

// Nobody can tell a thread that stops at a jump or a sum from one that stops at what follows.
bool Unfolding::may_starve_here(int thread) const {
  const Scheduler scheduler = facts().scheduler;
  const ThreadState& state = threads[thread];
  if (scheduler == Scheduler::Fair || state.is_scheduled || facts().test.threads[thread].placement.host) return false;
  if (state.was_scheduled && (scheduler == Scheduler::Obe || scheduler == Scheduler::Lobe)) return false;
  return !litmus::is_local(current(thread).op);
}

bool Unfolding::step(int thread, const Instruction& instruction) {
  if (may_starve_here(thread)) return stop(thread, Progress::NeedsScheduling);
  if (!settle_wgmma_registers(thread, instruction)) return false;
  if (litmus::is_tcgen05(instruction.op)) {
    run_tcgen05(thread, instruction);
    return true;
  }
  std::array<int, 3>& commits = threads[thread].commits;
  switch (instruction.op) {
    case Op::Load:
    case Op::Store:
    case Op::Atomic:
    case Op::Reduction: access_memory(thread, instruction); return true;
    case Op::Fence: append(event_here(thread, Kind::Fence)); return true;
    case Op::ProxyFence: append(event_here(thread, Kind::ProxyFence)); return true;
    case Op::Move: register_of(thread, instruction.result) = operand(thread, 0); return true;
    case Op::Arithmetic:
      register_of(thread, instruction.result) = execution.apply(instruction, operand(thread, 0), operand(thread, 1));
      return true;
    case Op::Label: return enter_loop(thread, false);
    case Op::Branch:
    case Op::Goto: return branch(thread, instruction);

    case Op::BarrierSync:
    case Op::BarrierArrive:
    case Op::WarpSync: return block_barrier(thread, instruction);
    case Op::ClusterArrive:
    case Op::ClusterWait: return cluster_barrier(thread, instruction);

    case Op::CpAsync:
    case Op::BulkCopy:
    case Op::BulkReduce: copy(thread, instruction); return true;
    case Op::StoreAsync:
    case Op::ReduceAsync: complete_on(thread, access_memory(thread, instruction), instruction.mbarrier); return true;
    case Op::Wgmma: start_wgmma(thread, instruction); return true;
    case Op::CpAsyncCommit: ++commits[static_cast<int>(Queue::CpAsync)]; return true;
    case Op::BulkCommit: ++commits[static_cast<int>(Queue::Bulk)]; return true;
    case Op::WgmmaCommit: ++commits[static_cast<int>(Queue::Wgmma)]; return true;
    case Op::CpAsyncWaitAll: ++commits[static_cast<int>(Queue::CpAsync)]; [[fallthrough]];
    case Op::CpAsyncWaitGroup: return wait_for_groups(thread, Queue::CpAsync, instruction);
    case Op::BulkWaitGroup: return wait_for_groups(thread, Queue::Bulk, instruction);
    case Op::WgmmaWaitGroup: return wait_for_groups(thread, Queue::Wgmma, instruction);

    case Op::CpAsyncArrive: arrive_after_copies(thread, instruction); return true;
    case Op::MbarrierArrive:
    case Op::MbarrierArriveExpectTx:
    case Op::MbarrierExpectTx: update_mbarrier(thread, instruction); return true;
    case Op::MbarrierWait: return wait_for_phase(thread, instruction);

    case Op::LaunchDependents: return true;  // it permits an early start, and orders nothing
    case Op::GridWait: return wait_for_primary(thread);
    default: return call_api(thread, instruction);
  }
}

bool Unfolding::stop(int thread, Progress reason) {
  threads[thread].progress = reason;
  return false;
}

Symbol& Unfolding::register_of(int thread, int reg) {
  const ThreadFacts& own = facts().threads[thread];
  return registers_[own.first_slot + own.slot_of(reg)];
}

// kNone if the current instruction has no such operand.
Symbol Unfolding::operand(int thread, std::size_t index) {
  const std::vector<litmus::Operand>& operands = current(thread).operands;
  if (index >= operands.size()) return kNone;
  return operands[index].is_register() ? register_of(thread, operands[index].reg)
                                       : execution.constant(operands[index].constant);
}

std::optional<Value> Unfolding::demand(int thread, Symbol symbol) {
  const Evaluation evaluation = execution.evaluate(symbol);
  if (!evaluation.value) {
    threads[thread].needed_read = evaluation.needs;
    stop(thread, Progress::NeedsValue);
  }
  return evaluation.value;
}

Symbol Unfolding::address_dependency(int thread) {
  const int reg = current(thread).address_register;
  return reg == kNone ? kNone : register_of(thread, reg);
}

Event Unfolding::event_at(Site site, Kind kind, int location) const {
  Event event{.kind = kind, .site = site, .seat = facts().threads[site.thread].seat};
  if (location != kNone) {
    event.location = event.cell = litmus::physical_location(facts().test, location);
    event.address = facts().address_of(location);
  }
  return event;
}

Event Unfolding::event_here(int thread, Kind kind, int location) const {
  const Instruction& instruction = current(thread);
  Event event = event_at({thread, threads[thread].pc}, kind, location);
  event.order = instruction.order;
  event.scope = instruction.scope;
  event.proxy = instruction.proxy;
  event.control = threads[thread].control;
  return event;
}

int Unfolding::append(const Event& event) {
  ThreadState& state = threads[event.site.thread];
  const int id = execution.add(event);
  const bool first = execution.program_order_before(id).empty();
  execution.link(state.last_event, id, first ? Link::Api : Link::ProgramOrder);
  if (event.in_instruction.index + 1 == event.in_instruction.count) state.last_event = id;
  return id;
}

}  // namespace fenceline::model
