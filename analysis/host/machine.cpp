#include "analysis/host/machine.h"

#include "litmus/flow.h"
#include "litmus/perform.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::host {

using litmus::kNone;
using litmus::Op;

namespace {

bool is_part_of_polling(const litmus::Instruction& instruction) {
  if (only_orders_tmem(instruction.op)) return !traits_of(instruction.op).waits;
  if (instruction.op == Op::Load) return instruction.order != litmus::Order::Weak;
  return traits_of(instruction.op).group == litmus::Group::Fence || is_local(instruction.op);
}

litmus::Value initial_value_of(const litmus::Test& test, const Word& word) {
  if (word.location >= std::ssize(test.locations)) return kNone;
  const litmus::Location& location = test.locations[word.location];
  if (location.is_mbarrier || word.offset >= 8) return 0;
  return litmus::bytes_at(location.initial, word.offset, word.bytes);
}

}  // namespace

Machine::Machine(const Layout& layout, const Limits& limits, Exploration& found)
    : layout_(&layout), limits_(&limits), found_(&found) {
  engine_.begin(layout.grid(), {.start = ordering().new_point(), .end = ordering().new_point()});
  for (const litmus::Thread& thread : test().threads) {
    ordering().seat(layout.seat(static_cast<int>(threads_.size())));
    threads_.push_back({.started = thread.placement.host, .registers = thread.initial_registers});
    threads_.back().path.add(threads_.size());
    for (const litmus::Instruction& instruction : thread.code) {
      for (const int result : litmus::results_of(instruction)) threads_.back().registers.emplace(result, 0);
    }
  }
  for (const Word& word : layout.words()) memory_.push_back({{initial_value_of(test(), word)}});
  for (int location = 0; location < std::ssize(test().locations); ++location) {
    if (const auto allocation = first_allocation(test(), location)) unallocated_[location] = *allocation;
  }
}

std::vector<Move> Machine::run_to_choice() {
  std::vector<Move> moves;
  for (bool moved = true; moved && !cut_off_ && moves.empty();) {
    moved = advance_tasks();
    for (int thread = 0; thread < std::ssize(threads_) && moves.empty(); ++thread) {
      while (!cut_off_ && can_step(thread) && !depends_on_turn(thread)) {
        moves = moves_of(thread);
        if (moves.size() > 1) break;
        make(moves.front());
        moves.clear();
        moved = true;
      }
    }
  }
  if (open_.empty() && !late_acquire_) found_->take(faults_);
  if (open_.empty() && !faults_.empty()) found_->doubted_acquire = late_acquire_;
  return moves.empty() && !cut_off_ ? open_moves() : moves;
}

std::vector<Move> Machine::open_moves() const {
  std::vector<Move> moves;
  add_closing_moves(moves);
  for (int thread = 0; thread < std::ssize(threads_); ++thread) {
    for (int landing = 0; landing < std::ssize(threads_[thread].landings); ++landing)
      moves.push_back({thread, landing, Move::Kind::Land});
    if (!can_step(thread)) continue;
    const bool may_leave_open = !has_closed_ && (open_.empty() || is_ahead(thread)) && !must_leave_open(thread);
    if (may_leave_open && layout_->may_be_left_open(site_of(thread)))
      moves.push_back({thread, 0, Move::Kind::LeaveOpen});
    std::ranges::copy(moves_of(thread), std::back_inserter(moves));
  }
  return moves;
}

void Machine::make(Move move) {
  if (move.kind == Move::Kind::Land) return land(move);
  if (move.kind == Move::Kind::Close) return close(move);
  const Site site = site_of(move.thread);
  const litmus::Instruction& instruction = at(test(), site);
  ThreadState& state = threads_[move.thread];
  found_->executed.insert(site);
  for (const auto& [number, since] : state.awaited_registers) {
    if (instruction.op != Op::Wgmma && names_register(instruction, number))
      return give_up(site, "a use of a wgmma's result before its wait");
  }
  if (depends_on_turn(move.thread)) state.spin.note_turn_taken();
  if (!is_part_of_polling(instruction)) state.spin.note_more_than_polling();
  note_passing(move.thread, instruction);
  if (move.kind == Move::Kind::LeaveOpen) return leave_open(move.thread);
  if (execute(move, instruction)) ++state.next;
}

Machine::Step Machine::take_step(int thread) {
  Step step = step_of(thread);
  step.actor.time = ++time_;
  if (step.element == 0) threads_[thread].vector_began = time_;
  threads_[thread].element = (step.element + 1) % at(test(), step.site).elements;
  return step;
}

void Machine::give_up(Site site, const char* reason) {
  found_->obstacles.insert({site, reason});
  cut_off_ = true;
}

bool Machine::may_stay_here(const std::vector<Move>& moves) const {
  return open_.empty() && std::ranges::all_of(moves, [&](Move move) {
           if (move.kind != Move::Kind::Step) return false;
           const litmus::Instruction& instruction = at(test(), site_of(move.thread));
           return instruction.op == Op::MbarrierWait && !ends_phase_wait(move.thread, latest(instruction.mbarrier));
         });
}

bool Machine::has_ended(int thread) const {
  return threads_[thread].started && threads_[thread].next == std::ssize(test().threads[thread].code);
}

bool Machine::can_step(int thread) const {
  const ThreadState& state = threads_[thread];
  if (!state.started || has_ended(thread) || state.spin.is_parked()) return false;
  if (needs_open_step(thread) && !must_leave_open(thread)) return false;
  if (state.wait) return timeline_.are_done(state.wait->tasks);
  if (at(test(), site_of(thread)).op == Op::MbarrierWait) return !moves_of(thread).empty();
  return !state.arrived || has_everyone_arrived(thread);
}

bool Machine::depends_on_turn(int thread) const {
  const litmus::Instruction& instruction = at(test(), site_of(thread));
  switch (instruction.op) {
    case Op::Load: return instruction.order != litmus::Order::Weak;
    case Op::Atomic:
    case Op::Reduction:
    case Op::BulkReduce:
    case Op::ReduceAsync:
    case Op::CpAsyncArrive:
    case Op::MbarrierArrive:
    case Op::MbarrierArriveExpectTx:
    case Op::MbarrierExpectTx:
    case Op::MbarrierWait: return true;
    case Op::Fence: return instruction.order == litmus::Order::Sc || (acquires(instruction.order) && is_ahead(thread));
    default: return is_host_call(instruction.op) && !threads_[thread].wait && !layout_->has_one_host_thread();
  }
}

litmus::Value Machine::value_of(int thread, const litmus::Operand& operand) const {
  if (!operand.is_register()) return operand.constant;
  const auto found = threads_[thread].registers.find(operand.reg);
  return found == threads_[thread].registers.end() ? 0 : found->second;
}

bool Machine::takes_jump(int thread, const litmus::Instruction& instruction) const {
  if (instruction.op != Op::Branch) return instruction.op == Op::Goto;
  return litmus::compare(instruction, value_of(thread, instruction.operands[0]),
                         value_of(thread, instruction.operands[1]));
}

void Machine::compute(Site site) {
  const litmus::Instruction& instruction = at(test(), site);
  const auto operand = [&](int index) { return value_of(site.thread, instruction.operands[index]); };
  threads_[site.thread].registers[instruction.result] =
      instruction.op == Op::Move ? operand(0) : litmus::apply(instruction, operand(0), operand(1));
}

void Machine::jump(int thread, const std::string& label) {
  ThreadState& state = threads_[thread];
  const int target = litmus::label_index(test().threads[thread], label);
  if (target < state.next) {
    state.spin.jump_back(state.next, target, state.registers);
    cut_off_ |= state.spin.is_redundant();
    found_->spins |= state.spin.idle_branch() != kNone;
    if (state.spin.busy_rounds() > limits_->loop_rounds) {
      found_->endless_loop = site_of(thread);
      cut_off_ = true;
    }
  }
  state.next = target;
}

// Returns whether the thread goes on to the instruction below.
bool Machine::execute(Move move, const litmus::Instruction& instruction) {
  const int thread = move.thread;
  ThreadState& state = threads_[thread];
  switch (instruction.op) {
    case Op::Load:
    case Op::Store:
    case Op::Atomic:
    case Op::Reduction: access_in_order(take_step(thread), move.position); return state.element == 0;
    case Op::MbarrierArrive:
    case Op::MbarrierArriveExpectTx:
    case Op::MbarrierExpectTx:
    case Op::MbarrierWait: use_mbarrier(take_step(thread), move.position); return true;
    case Op::ProxyFence:
    case Op::Fence: fence(thread, instruction); return true;
    case Op::Move:
    case Op::Arithmetic: compute(site_of(thread)); return true;
    case Op::Label: state.spin.pass_label(state.next, state.registers); return true;
    case Op::Branch:
    case Op::Goto:
      if (!takes_jump(thread, instruction)) return true;
      jump(thread, instruction.label);
      return false;
    case Op::CpAsync:
    case Op::BulkCopy:
    case Op::StoreAsync:
    case Op::ReduceAsync:
    case Op::BulkReduce: start_copy(move, instruction); return true;
    case Op::CpAsyncArrive: arrive_after_copies(take_step(thread)); return true;
    case Op::Wgmma: multiply(thread, instruction); return true;
    case Op::WgmmaCommit:
    case Op::WgmmaWaitGroup:
    case Op::BulkCommit:
    case Op::BulkWaitGroup:
    case Op::CpAsyncCommit:
    case Op::CpAsyncWaitGroup:
    case Op::CpAsyncWaitAll: commit_or_wait(thread, instruction); return true;
    default: break;
  }
  if (is_tcgen05(instruction.op)) run_tcgen05(thread, instruction);
  if (barrier_key(instruction)) return meet(thread, instruction);
  if (instruction.op == Op::GridWait || is_host_call(instruction.op)) return call(move, instruction);
  return true;
}

void Machine::report_hang() const {
  std::vector<Site> spinning;
  std::vector<Site> waiting;
  for (int thread = 0; thread < std::ssize(threads_); ++thread) {
    const ThreadState& state = threads_[thread];
    if (state.spin.is_parked()) {
      spinning.push_back({thread, state.spin.idle_branch()});
    } else if (state.started && !has_ended(thread)) {
      waiting.push_back(site_of(thread));
    }
  }
  spinning.insert(spinning.end(), waiting.begin(), waiting.end());
  if (spinning.empty()) return;
  if (late_acquire_) {
    found_->doubted_acquire = late_acquire_;
  } else {
    found_->hangs.insert(std::move(spinning));
  }
}

std::uint64_t Machine::digest() const {
  Digest digest;
  for (const ThreadState& state : threads_) {
    digest.add(state.started, state.next, state.arrived, state.path.value(), state.wait.has_value());
    for (const auto& [number, value] : state.registers) digest.add(value);
    state.spin.digest(digest);
    digest.add(state.landings.size());
    for (const Landing& landing : state.landings) digest.add(landing.name);
  }
  digest.add(open_.size(), is_overtaken_, has_closed_, late_acquire_.has_value());
  for (const OpenStep& open : open_) digest.add(open.is_fenced, open.holds_back_copies);
  for (const std::vector<Write>& writes : memory_) {
    digest.add(writes.size());
    for (const Write& write : writes) digest.add(write.name, write.value);
  }
  for (int index = 0; index < timeline_.size(); ++index) {
    const timeline::Task& task = timeline_[index];
    const Call& call = calls_[index];
    digest.add(layout_->op_at(call.site), call.value, task.stream.kind, task.stream.number, task.phase,
               task.starts_late && task.phase == timeline::Task::Phase::Queued);
    digest.add_all(task.after);
  }
  for (const auto& [event, task] : timeline_.records()) digest.add(event, task);
  return digest.value();
}

}  // namespace fenceline::host
