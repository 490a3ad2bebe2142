// A test's barrier joins the threads that name it; the hardware's joins a count of whole warps.
#include <algorithm>
#include <set>
#include <tuple>

#include "generator/harness/layout.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Test;
using litmus::Value;

// Barrier 0 is the harness's.
constexpr int kLastBarrierId = 15;

struct BarrierUse {
  int thread = 0;
  int index = 0;
};

Value fixed_value(const litmus::Thread& thread, const litmus::Operand& operand) {
  if (!operand.is_register()) return operand.constant;
  if (std::ranges::count(thread.code, operand.reg, &Instruction::result) > 0) {
    throw Unsupported(
        "a barrier's id is computed as it runs, so the hardware cannot be told how many threads to await");
  }
  const auto initial = thread.initial_registers.find(operand.reg);
  return initial == thread.initial_registers.end() ? 0 : initial->second;
}

// Whether some path through the thread reaches its end past none of `rows`.
bool can_avoid(const litmus::Thread& thread, std::set<int> rows) {
  for (std::vector<int> next{0}; !next.empty();) {
    const int row = next.back();
    next.pop_back();
    if (row == std::ssize(thread.code)) return true;
    if (!rows.insert(row).second) continue;
    const Instruction& instruction = thread.code[row];
    if (instruction.op == Op::Branch || instruction.op == Op::Goto)
      next.push_back(label_index(thread, instruction.label));
    if (instruction.op != Op::Goto) next.push_back(row + 1);
  }
  return false;
}

// A role's thread lives on into the epilogue and the next round, so the hardware would go on waiting for it.
void require_unavoidable(const litmus::Thread& thread, const std::set<int>& rows) {
  if (can_avoid(thread, rows)) throw Unsupported("a thread can branch past a barrier, which would then wait for ever");
}

bool alternates_cluster_calls(const litmus::Thread& thread) {
  Op due = Op::ClusterArrive;
  for (const Instruction& instruction : thread.code) {
    if (instruction.op != Op::ClusterArrive && instruction.op != Op::ClusterWait) continue;
    if (instruction.op != due) return false;
    due = due == Op::ClusterArrive ? Op::ClusterWait : Op::ClusterArrive;
  }
  return true;
}

class BarrierPlanner {
 public:
  BarrierPlanner(const Test& test, Layout& layout) : test_(test), layout_(layout) {}

  void plan_block_barriers() {
    for (const auto& [name, uses] : uses_by_name()) {
      const bool conditional = std::ranges::any_of(
          uses, [&](const BarrierUse& use) { return is_conditional(test_.threads[use.thread], use.index); });
      layout_.solo |= conditional;
      std::map<int, std::set<int>> rows;
      for (const BarrierUse& use : uses) rows[use.thread].insert(use.index);
      for (const auto& [thread, own_rows] : rows) require_unavoidable(test_.threads[thread], own_rows);
      // The k-th uses get a barrier of their own, so that an arrival can never run into the one before.
      std::map<int, int> earlier_uses;
      std::map<int, std::vector<BarrierUse>> meetings;
      for (const BarrierUse& use : uses) meetings[conditional ? 0 : earlier_uses[use.thread]++].push_back(use);
      if (meetings.begin()->second.size() != meetings.rbegin()->second.size()) {
        throw Unsupported("threads use one barrier different numbers of times");
      }
      for (const auto& [ordinal, meeting] : meetings) plan_meeting(meeting, conditional);
    }
  }

  void plan_other_barriers(int thread) {
    const litmus::Thread& own = test_.threads[thread];
    Seat& seat = layout_.seats[thread];
    if (seat.warpgroup_barrier != kNone) seat.warpgroup_barrier = next_id(thread);
    for (int index = 0; index < std::ssize(own.code); ++index) {
      const Op op = own.code[index].op;
      if (op != Op::WarpSync && op != Op::ClusterArrive && op != Op::ClusterWait) continue;
      layout_.has_barriers = true;
      layout_.solo |= is_conditional(own, index);
      require_unavoidable(own, {index});
    }
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      if (same_warp(thread, other) && count(other, Op::WarpSync) > 0 && count(thread, Op::WarpSync) > 0 &&
          count(other, Op::WarpSync) != count(thread, Op::WarpSync)) {
        throw Unsupported("threads of one warp use bar.warp.sync different numbers of times");
      }
    }
    plan_cluster_barrier(thread);
  }

 private:
  using BarrierName = std::tuple<int, Value, bool, Value>;  // block, instance, whether it has an id, the id

  std::map<BarrierName, std::vector<BarrierUse>> uses_by_name() const {
    std::map<BarrierName, std::vector<BarrierUse>> uses;
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      const litmus::Thread& own = test_.threads[thread];
      for (int index = 0; index < std::ssize(own.code); ++index) {
        const Instruction& instruction = own.code[index];
        if (instruction.op != Op::BarrierSync && instruction.op != Op::BarrierArrive) continue;
        const bool has_id = instruction.operands.size() > 1;
        uses[{own.placement.cta, fixed_value(own, instruction.operands[0]), has_id,
              has_id ? fixed_value(own, instruction.operands[1]) : 0}]
            .push_back({thread, index});
      }
    }
    return uses;
  }

  void plan_meeting(const std::vector<BarrierUse>& meeting, bool conditional) {
    std::set<int> threads;
    std::map<int, Op> form_of_warp;
    for (const BarrierUse& use : meeting) threads.insert(use.thread);
    for (const BarrierUse& use : meeting) {
      const litmus::Thread& own = test_.threads[use.thread];
      const Instruction& instruction = own.code[use.index];
      if (instruction.operands.size() > 2 && fixed_value(own, instruction.operands[2]) != std::ssize(threads)) {
        throw Unsupported("a barrier's quorum is not the number of its threads, which would hang the hardware's");
      }
      if (conditional && instruction.op == Op::BarrierArrive) {
        throw Unsupported("a bar.cta.arrive under a branch could reach its barrier again before the reset");
      }
      const Op form = form_of_warp.try_emplace(layout_.seats[use.thread].warp, instruction.op).first->second;
      for (int other = 0; other < std::ssize(test_.threads); ++other) {
        if (other != use.thread && same_warp(use.thread, other) && instruction.op == Op::BarrierArrive) {
          throw Unsupported("the hardware's bar.cta.arrive waits for the other threads of its warp");
        }
        if (same_warp(use.thread, other) && (!threads.contains(other) || form != instruction.op)) {
          throw Unsupported("the hardware's barrier takes whole warps, and threads of one warp use it differently");
        }
      }
    }
    const HardwareBarrier barrier{next_id(meeting.front().thread), static_cast<int>(form_of_warp.size())};
    for (const BarrierUse& use : meeting) layout_.barriers[{use.thread, use.index}] = barrier;
    layout_.has_barriers = true;
  }

  void plan_cluster_barrier(int thread) {
    Seat& seat = layout_.seats[thread];
    std::ptrdiff_t rounds = 0;
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      if (layout_.seats[other].cluster == seat.cluster) rounds = std::max(rounds, count(other, Op::ClusterArrive));
    }
    const std::ptrdiff_t arrivals = count(thread, Op::ClusterArrive);
    const std::ptrdiff_t unanswered = arrivals - count(thread, Op::ClusterWait);
    seat.joins_cluster_barrier = rounds == 1 && arrivals == 0;
    seat.owes_cluster_wait = seat.joins_cluster_barrier || unanswered == 1;
    if ((arrivals != rounds && !seat.joins_cluster_barrier) || !alternates_cluster_calls(test_.threads[thread]) ||
        (rounds > 0 && (seat.warpgroup_barrier != kNone || layout_.parts > 1))) {
      throw Unsupported("the hardware's cluster barrier needs every warp to arrive and wait once a round");
    }
  }

  std::ptrdiff_t count(int thread, Op op) const {
    return std::ranges::count(test_.threads[thread].code, op, &Instruction::op);
  }

  bool same_warp(int thread, int other) const {
    return test_.threads[thread].placement.cta == test_.threads[other].placement.cta &&
           layout_.seats[thread].warp == layout_.seats[other].warp;
  }

  int next_id(int thread) {
    const int id = ++last_id_[test_.threads[thread].placement.cta];
    if (id > kLastBarrierId) throw Unsupported("a block needs more than the 15 barriers that the harness leaves free");
    return id;
  }

  const Test& test_;
  Layout& layout_;
  std::map<int, int> last_id_;
};

}  // namespace

void plan_barriers(const Test& test, Layout& layout) {
  BarrierPlanner planner(test, layout);
  planner.plan_block_barriers();
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) planner.plan_other_barriers(thread);
}

}  // namespace fenceline::harness
