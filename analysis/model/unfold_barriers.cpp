// Block, warp and cluster barriers (ISA 8.9.4, items 2 and 3). A thread's k-th arrival meets the others' k-th.
// The threads that name a barrier take part in it, and one that has exited is not waited for (ISA, "exit").
#include <algorithm>

#include "analysis/model/budget.h"
#include "analysis/model/tensor_memory.h"
#include "analysis/model/unfolding.h"

namespace fenceline::model {
namespace {

constexpr int kMostQuorumChoices = 10'000;

int barrier_group(const Seat& seat, Op kind) {
  return kind == Op::WarpSync ? seat.warp : kind == Op::ClusterArrive ? seat.cluster : seat.block;
}

Op barrier_kind(Op op) { return op == Op::BarrierArrive ? Op::BarrierSync : op; }

Value barrier_instance(const Instruction& instruction) {
  return instruction.operands.empty() ? 0 : instruction.operands.front().constant;
}

void add_subsets(const litmus::Test& test, EventSet chosen, EventSet rest, int missing, std::vector<Move>& moves) {
  if (moves.size() > kMostQuorumChoices)
    throw TooLarge::with_more_than(test, kMostQuorumChoices, "ways to form a quorum");
  if (missing == 0) {
    moves.push_back({.quorum = chosen});
  } else if (rest.size() >= missing) {
    add_subsets(test, chosen.with(rest.first()), rest.without(rest.first()), missing - 1, moves);
    add_subsets(test, chosen, rest.without(rest.first()), missing, moves);
  }
}

}  // namespace

bool Unfolding::block_barrier(int thread, const Instruction& instruction) {
  std::array<std::optional<Value>, 3> values;
  for (std::size_t index = 1; index < instruction.operands.size(); ++index) {
    const litmus::Operand& given = instruction.operands[index];
    values[index] = given.is_register() ? demand(thread, register_of(thread, given.reg)) : given.constant;
    if (!values[index]) return false;
  }
  const Op kind = barrier_kind(instruction.op);
  const BarrierName barrier{kind, barrier_group(facts().threads[thread].seat, kind), barrier_instance(instruction),
                            values[1]};
  if (threads[thread].open_event == kNone)
    arrive(thread, barrier, values[2] ? std::max(static_cast<int>(*values[2]), 1) : kNone);
  return instruction.op == Op::BarrierArrive ||
         pass(thread, barrier, arrivals_of(thread, barrier) - 1, values[2].has_value());
}

bool Unfolding::cluster_barrier(int thread, const Instruction& instruction) {
  ThreadState& state = threads[thread];
  const BarrierName barrier{Op::ClusterArrive, facts().threads[thread].seat.cluster};
  if (instruction.op == Op::ClusterWait) {
    if (state.open_event == kNone) state.open_event = append(event_here(thread, Kind::Step));
    if (arrivals_of(thread, barrier) <= state.cluster_waits) return stop(thread, Progress::Waiting);
    if (!pass(thread, barrier, state.cluster_waits, false)) return false;
    ++state.cluster_waits;
    return true;
  }
  arrive(thread, barrier, kNone);
  if (instruction.order != Order::Relaxed) return true;
  // ISA, "barrier.cluster": a relaxed arrival publishes only what a fence before it has released to the cluster.
  arrivals_.back().publishes = kNone;
  for (const int fence : execution.in_thread[thread] & execution.fences & execution.releases) {
    if (execution.events[fence].scope >= Scope::Cluster) arrivals_.back().publishes = fence;
  }
  return true;
}

void Unfolding::arrive(int thread, const BarrierName& barrier, int quorum) {
  const int event = threads[thread].open_event = append(event_here(thread, Kind::Step));
  arrivals_.push_back({barrier, arrivals_of(thread, barrier), thread, event, event, quorum});
}

int Unfolding::arrivals_of(int thread, const BarrierName& barrier) const {
  return static_cast<int>(std::ranges::count_if(
      arrivals_, [&](const Arrival& arrival) { return arrival.thread == thread && arrival.barrier == barrier; }));
}

// A thread that computes its barrier id is due until it has arrived with some other id.
bool Unfolding::is_due(int thread, const BarrierName& barrier, int round) const {
  if (barrier_group(facts().threads[thread].seat, barrier.kind) != barrier.group) return false;
  if (arrivals_of(thread, barrier) > round) return false;
  const auto with_any_id = std::ranges::count_if(arrivals_, [&](const Arrival& arrival) {
    return arrival.thread == thread && arrival.barrier.kind == barrier.kind &&
           arrival.barrier.instance == barrier.instance;
  });
  return std::ranges::any_of(facts().test.threads[thread].code, [&](const Instruction& use) {
    if (barrier_kind(use.op) != barrier.kind || barrier_instance(use) != barrier.instance) return false;
    if (use.operands.size() < 2 || !barrier.id) return use.operands.size() < 2 && !barrier.id;
    return use.operands[1].is_register() ? with_any_id <= round : use.operands[1].constant == *barrier.id;
  });
}

// With a quorum, the arrivals that formed it publish to everyone, and a thread that comes later passes at once.
bool Unfolding::pass(int thread, const BarrierName& barrier, int round, bool by_quorum) {
  const auto publishes = [&](const Arrival& arrival) {
    return arrival.barrier == barrier && arrival.round == round && (!by_quorum || arrival.in_quorum);
  };
  if (std::ranges::none_of(arrivals_, publishes)) return stop(thread, Progress::Waiting);
  bool lacks_some = false;
  for (int other = 0; other < facts().thread_count() && !by_quorum; ++other) {
    if (!is_due(other, barrier, round)) continue;
    if (threads[other].progress != Progress::Done) return stop(thread, Progress::Waiting);
    lacks_some = true;
  }
  exit_ended_barrier |= lacks_some;
  for (const Arrival& arrival : arrivals_) {
    if (!publishes(arrival)) continue;
    execution.link(arrival.publishes, threads[thread].open_event, Link::Barrier);
    if (arrival.publishes == arrival.event) continue;
    for (const int fence : fences_before_sync(execution, execution.program_order_before(arrival.event)))
      execution.link(fence, threads[thread].open_event, Link::ThreadSync);
  }
  return true;
}

void Unfolding::add_quorum_moves(std::vector<Move>& moves) const {
  EventSet seen;
  for (const Arrival& first : arrivals_) {
    if (first.quorum == kNone || seen.has(first.event)) continue;
    EventSet arrived;
    bool open = false;
    for (const Arrival& arrival : arrivals_) {
      if (arrival.barrier != first.barrier || arrival.round != first.round) continue;
      arrived.add(arrival.event);
      open = open || arrival.in_quorum;
    }
    seen |= arrived;
    if (!open) add_subsets(facts().test, {}, arrived, first.quorum, moves);
  }
}

}  // namespace fenceline::model
