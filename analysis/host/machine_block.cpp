// What the threads of one kernel do among themselves: barriers (ISA 8.9.4) and groups of asynchronous copies.
#include <algorithm>
#include <ranges>

#include "analysis/host/machine.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::host {

using litmus::Op;

std::optional<Machine::BarrierKey> Machine::barrier_key(const litmus::Instruction& instruction) {
  const auto operand = [&](std::size_t index) {
    return index < instruction.operands.size() ? instruction.operands[index].constant : 0;
  };
  switch (instruction.op) {
    case Op::BarrierSync:
    case Op::BarrierArrive: return BarrierKey{Op::BarrierSync, operand(0), operand(1)};
    case Op::WarpSync: return BarrierKey{Op::WarpSync, 0, 0};
    case Op::ClusterArrive:
    case Op::ClusterWait: return BarrierKey{Op::ClusterArrive, 0, 0};
    default: return std::nullopt;
  }
}

// The threads near enough whose code has this barrier.
std::vector<int> Machine::partners(int thread, const BarrierKey& key) const {
  const Op family = std::get<0>(key);
  const trace::Scope reach = family == Op::ClusterArrive ? trace::Scope::Cluster : trace::Scope::Cta;
  std::vector<int> others;
  for (int other = 0; other < std::ssize(threads_); ++other) {
    const bool near =
        family == Op::WarpSync ? layout_->same_warp(thread, other) : layout_->within(reach, thread, other);
    if (near && std::ranges::count(test().threads[other].code, std::optional(key), barrier_key) > 0) {
      others.push_back(other);
    }
  }
  return others;
}

// Past a branch its exit would depend on what it reads, which then cannot come from behind the barrier.
bool Machine::is_sure_to_exit_alone(int thread) const {
  const auto may_hold_it_up = [](const litmus::Instruction& later) {
    return traits_of(later.op).jumps || barrier_key(later) || later.op == Op::MbarrierWait || later.op == Op::GridWait;
  };
  return threads_[thread].started &&
         std::ranges::none_of(test().threads[thread].code | std::views::drop(threads_[thread].next), may_hold_it_up);
}

// A thread that has exited is not waited for (ISA, exit). That orders nothing, so neither is one that surely will.
bool Machine::has_everyone_arrived(int thread) const {
  const BarrierKey key = *barrier_key(at(test(), site_of(thread)));
  const auto arrivals_of = [&](int who) {
    const auto found = threads_[who].arrivals.find(key);
    return found == threads_[who].arrivals.end() ? 0 : found->second.size();
  };
  return std::ranges::all_of(partners(thread, key), [&](int other) {
    return is_sure_to_exit_alone(other) || arrivals_of(other) >= arrivals_of(thread);
  });
}

// Runs once to arrive and, if the instruction waits, again to leave.
bool Machine::meet(int thread, const litmus::Instruction& instruction) {
  ThreadState& state = threads_[thread];
  const BarrierKey key = *barrier_key(instruction);
  if (!state.arrived) {
    state.spin.note_own_effect();
    state.path.add(state.next);
    if (instruction.op == Op::ClusterWait && ++state.cluster_waits != state.arrivals[key].size()) {
      give_up(site_of(thread), "a wait at the cluster's barrier that does not follow exactly one arrival");
    } else if (instruction.op != Op::ClusterWait) {
      const race::Point arrival = state.arrivals[key].emplace_back(ordering().new_point());
      ordering().arrive(next_step_of(thread), arrival, traced(instruction.order));
    }
    state.arrived = instruction.op != Op::BarrierArrive && instruction.op != Op::ClusterArrive;
    return !state.arrived;
  }
  state.arrived = false;
  const std::size_t round = state.arrivals[key].size();
  for (const int other : partners(thread, key)) {
    const std::vector<race::Point>& arrivals = threads_[other].arrivals[key];
    if (round > 0 && arrivals.size() >= round) ordering().leave(next_step_of(thread), arrivals[round - 1]);
  }
  return true;
}

void Machine::start_copy(Move move, const litmus::Instruction& instruction) {
  threads_[move.thread].spin.note_own_effect();
  if (instruction.mbarrier != litmus::kNone) return copy_onto_mbarriers(move, instruction);
  copy(next_step_of(move.thread), instruction.location, move.position);
}

// The copy is made at once, as an agent that only a wait brings back into program order (ISA 8.9.1.1).
void Machine::copy(const trace::Actor& actor, int destination, int position) {
  const Site site = layout_->site_of(actor.op);
  const litmus::Instruction& instruction = at(test(), site);
  const bool is_bulk = is_bulk_copy(instruction);
  const trace::Proxy proxy = is_bulk ? trace::Proxy::Async : trace::Proxy::Generic;
  std::vector<litmus::Value> operands;
  for (const litmus::Operand& operand : instruction.operands) operands.push_back(value_of(site.thread, operand));
  if (instruction.source != litmus::kNone) {
    operands = {read_location(actor, {.agent = is_bulk ? trace::Agent::BulkRead : trace::Agent::Copy, .proxy = proxy},
                              instruction.source)};
  }
  trace::MemoryAccess write{.writes = true,
                            .element_bytes = static_cast<std::uint8_t>(instruction.bytes),
                            .agent = is_bulk ? trace::Agent::BulkWrite : trace::Agent::Copy,
                            .proxy = proxy};
  const Words words = layout_->words_in(destination, instruction.offset, litmus::total_bytes(instruction));
  if (traits_of(instruction.op).reads) {
    // ISA, cp.reduce.async.bulk and red.async: each element is a relaxed atomic.
    write.order = trace::Order::Relaxed;
    write.scope = is_bulk ? trace::Scope::Gpu : trace::Scope::Cluster;
    write.is_atomic = true;
  }
  if (instruction.op != Op::ReduceAsync) position = latest(words.front());
  litmus::Contents contents = contents_at(words, position);
  litmus::perform(instruction, contents, operands);
  tell(actor, write, words, position);
  Digest& path = threads_[site.thread].path;
  path.add(site.index);
  commit(words, position, contents, {.name = path.value(), .atomic = write.is_atomic});
}

// Its result may arrive at once, since a use before the wait ends the schedule.
void Machine::multiply(int thread, const litmus::Instruction& instruction) {
  ThreadState& state = threads_[thread];
  const int location = instruction.location;
  state.spin.note_own_effect();
  state.path.add(state.next, memory_[location].back().name);
  const trace::Actor actor = next_step_of(thread);
  state.registers[instruction.result] =
      read_location(actor, {.agent = trace::Agent::Wgmma, .proxy = trace::Proxy::Async}, location);
  state.awaited_registers[instruction.result] = actor.time;
}

void Machine::commit_or_wait(int thread, const litmus::Instruction& instruction) {
  ThreadState& state = threads_[thread];
  state.spin.note_own_effect();
  state.path.add(state.next);
  const trace::Actor actor = next_step_of(thread);
  const bool is_bulk = instruction.op == Op::BulkCommit || instruction.op == Op::BulkWaitGroup;
  const bool is_wgmma = instruction.op == Op::WgmmaCommit || instruction.op == Op::WgmmaWaitGroup;
  std::vector<trace::Time>& groups = is_bulk ? state.bulk_groups : is_wgmma ? state.wgmma_groups : state.copy_groups;
  if (instruction.operands.empty()) groups.push_back(actor.time);
  if (!traits_of(instruction.op).waits) return;
  const litmus::Value left =
      instruction.operands.empty() ? 0 : std::max<litmus::Value>(value_of(thread, instruction.operands.front()), 0);
  if (std::ssize(groups) <= left) return;
  const trace::Agent bulk_agent = instruction.read_only ? trace::Agent::BulkRead : trace::Agent::BulkWrite;
  const trace::Time through = groups[groups.size() - 1 - left];
  engine_.waited(actor, is_bulk ? bulk_agent : is_wgmma ? trace::Agent::Wgmma : trace::Agent::Copy, through);
  if (is_wgmma) std::erase_if(state.awaited_registers, [&](const auto& result) { return result.second < through; });
}

}  // namespace fenceline::host
