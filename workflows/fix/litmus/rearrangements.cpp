#include "workflows/fix/litmus/rearrangements.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/repair/synchronization_space.h"
#include "litmus/mnemonics.h"

namespace fenceline::workflows {
namespace rearranging {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Operand;
using litmus::Test;
using Code = std::vector<Instruction>;

// Of the ways to place one barrier among the instructions of its threads.
constexpr std::size_t kMostBarrierPlacements = 4096;

bool is_movable(const Instruction& instruction) {
  return instruction.location == kNone && instruction.op != Op::HandleBind && instruction.op != Op::Launch &&
         has_effect(instruction);
}

int cost_of_moving(Op op) {
  if (op == Op::CpAsyncCommit || op == Op::BulkCommit || op == Op::WgmmaCommit) return EditCost::kMoveCommit;
  const bool is_wait = is_group_wait(op) || op == Op::MbarrierWait || op == Op::StreamWait || op == Op::GridWait;
  return is_wait ? EditCost::kMoveWait : EditCost::kMove;
}

bool expects_bytes(Op op) { return op == Op::MbarrierArriveExpectTx || op == Op::MbarrierExpectTx; }

std::string unused_name(const Test& test, const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}{}", stem, number);
    if (std::ranges::count(test.events, name) + std::ranges::count(test.handles, name) +
            std::ranges::count(test.streams, name, &litmus::Stream::name) +
            std::ranges::count(test.locations, name, &litmus::Location::name) ==
        0) {
      return name;
    }
  }
}

class Rearranger {
 public:
  Rearranger(const Rearrangement& from, int cost_limit, bool hangs)
      : from_(from), test_(from.test), cost_limit_(cost_limit), hangs_(hangs) {}

  std::vector<Rearrangement> all() {
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      for (int index = 0; index < std::ssize(code_of(thread)); ++index) {
        add_moves(thread, index);
        add_corrections(thread, index);
      }
      if (test_.threads[thread].placement.host) {
        add_event_pairs(thread);
        add_own_handles(thread);
      } else {
        add_mbarrier_waits(thread);
      }
    }
    add_barriers();
    std::ranges::stable_sort(found_, {}, &Rearrangement::cost);
    return std::move(found_);
  }

 private:
  const Code& code_of(int thread) const { return test_.threads[thread].code; }

  void offer(int cost, const std::function<void(Test&)>& edit) {
    if (from_.cost + cost >= cost_limit_) return;
    edit(found_.emplace_back(Rearrangement{test_, from_.cost + cost}).test);
  }

  static void insert(Test& test, int thread, int index, Instruction instruction) {
    instruction.cell = {};
    Code& code = test.threads[thread].code;
    code.insert(code.begin() + index, std::move(instruction));
  }

  // Before each instruction that has an effect, and at the end.
  std::vector<int> gaps_in(int thread) const {
    std::vector<int> gaps;
    for (int index = 0; index <= std::ssize(code_of(thread)); ++index) {
      if (index == std::ssize(code_of(thread)) || has_effect(code_of(thread)[index])) gaps.push_back(index);
    }
    return gaps;
  }

  void add_moves(int thread, int index) {
    const Instruction& moved = code_of(thread)[index];
    if (!is_movable(moved) || moved.cell.line == 0) return;
    // A host thread's last wait is what its results are read after, though a test's epilogue would stand in for it.
    if (test_.threads[thread].placement.host && index + 1 == std::ssize(code_of(thread)) &&
        moved.op != Op::StreamWait && moved.op != Op::EventRecord)
      return;
    std::vector<int> gaps = gaps_in(thread);
    std::ranges::stable_sort(gaps, {}, [&](int gap) { return std::abs(2 * (gap - index) - 1); });
    for (const int gap : gaps) {
      if (gap == index || gap == index + 1) continue;
      offer(cost_of_moving(moved.op), [&](Test& test) {
        test.threads[thread].code.erase(test.threads[thread].code.begin() + index);
        insert(test, thread, gap - (gap > index ? 1 : 0), moved);
      });
    }
  }

  // A wrong parity, byte count or kind of arrival; and a wait or barrier that nothing will ever complete.
  void add_corrections(int thread, int index) {
    const Instruction& wrong = code_of(thread)[index];
    const auto replace = [&](const std::function<void(Instruction&)>& edit) {
      offer(EditCost::kReplace, [&](Test& test) { edit(test.threads[thread].code[index]); });
    };
    const bool has_constant = !wrong.operands.empty() && !wrong.operands.front().is_register();
    if (wrong.op == Op::MbarrierWait && has_constant)
      replace([](Instruction& wait) { wait.operands.front().constant ^= 1; });
    if (wrong.non_coherent) replace([](Instruction& load) { load.non_coherent = false; });
    if (is_access(wrong.op) && wrong.bytes == 8 && wrong.elements == 2) {
      replace([](Instruction& access) {
        access.bytes = 16;
        access.elements = 1;
      });
    }
    if (wrong.op == Op::CpAsyncArrive) replace([](Instruction& arrive) { arrive.no_increment = !arrive.no_increment; });
    const int copies = wrong.mbarrier == kNone ? 0 : copies_completing_on(wrong.mbarrier);
    const bool may_expect = (expects_bytes(wrong.op) && has_constant) || wrong.op == Op::MbarrierArrive;
    for (int count = 1; may_expect && count <= copies; ++count) {
      if (has_constant && count == wrong.operands.front().constant) continue;
      replace([&](Instruction& expect) {
        if (expect.op == Op::MbarrierArrive) expect.op = Op::MbarrierArriveExpectTx;
        expect.operands = {Operand::of_constant(count)};
      });
    }
    if (hangs_ && (wrong.op == Op::MbarrierWait || wrong.op == Op::BarrierSync || wrong.op == Op::ClusterWait)) {
      offer(EditCost::kRemove,
            [&](Test& test) { test.threads[thread].code.erase(test.threads[thread].code.begin() + index); });
    }
    if (wrong.op == Op::BarrierArrive) replace([](Instruction& arrive) { arrive.op = Op::BarrierSync; });
  }

  int copies_completing_on(int mbarrier) const {
    int copies = 0;
    for (const litmus::Thread& thread : test_.threads) {
      for (const Instruction& copy : thread.code) {
        if (copy.op != Op::BulkCopy && copy.op != Op::BulkReduce) continue;
        copies +=
            static_cast<int>((copy.mbarrier == mbarrier ? 1 : 0) +
                             std::ranges::count(copy.in_other_blocks, mbarrier, &litmus::BlockOperands::mbarrier));
      }
    }
    return copies;
  }

  void add_mbarrier_waits(int thread) {
    for (int mbarrier = 0; mbarrier < std::ssize(test_.locations); ++mbarrier) {
      const litmus::Location& declared = test_.locations[mbarrier];
      if (!declared.is_mbarrier) continue;
      Instruction arrive = litmus::instruction_of(Op::MbarrierArrive);
      Instruction wait = litmus::instruction_of(Op::MbarrierWait);
      arrive.mbarrier = wait.mbarrier = mbarrier;
      for (const int gap : gaps_in(thread)) {
        offer(EditCost::kInsert + 1, [&](Test& test) { insert(test, thread, gap, arrive); });
        for (int parity = 0; parity < 2 && declared.cta == test_.threads[thread].placement.cta; ++parity) {
          wait.operands = {Operand::of_constant(parity)};
          offer(EditCost::kInsert, [&](Test& test) { insert(test, thread, gap, wait); });
        }
      }
    }
  }

  void add_event_pairs(int thread) {
    const Code& code = code_of(thread);
    const auto queues_work = [](const Instruction& call) {
      return call.stream != kNone && (call.op == Op::Launch || call.location != kNone);
    };
    Instruction record = litmus::instruction_of(Op::EventRecord);
    Instruction wait = litmus::instruction_of(Op::StreamWait);
    record.event = wait.event = static_cast<int>(test_.events.size());
    for (int later = 0; later < std::ssize(code); ++later) {
      for (int earlier = 0; earlier < later && queues_work(code[later]); ++earlier) {
        if (!queues_work(code[earlier]) || code[earlier].stream == code[later].stream) continue;
        record.stream = code[earlier].stream;
        wait.stream = code[later].stream;
        offer(EditCost::kEventPair, [&](Test& test) {
          test.events.push_back(unused_name(test, "e"));
          insert(test, thread, later, wait);
          insert(test, thread, earlier + 1, record);
        });
      }
    }
  }

  void add_own_handles(int thread) {
    for (int handle = 0; handle < std::ssize(test_.handles); ++handle) {
      const auto uses_it = [&](const litmus::Thread& user) {
        return std::ranges::count(user.code, handle, &Instruction::handle) > 0;
      };
      const auto first_user = std::ranges::find_if(test_.threads, uses_it) - test_.threads.begin();
      if (first_user >= thread || !uses_it(test_.threads[thread])) continue;
      offer(EditCost::kMoveWait, [&](Test& test) {
        for (Instruction& use : test.threads[thread].code) {
          if (use.handle == handle) use.handle = static_cast<int>(test.handles.size());
        }
        test.handles.push_back(unused_name(test, test.handles[handle]));
      });
    }
  }

  Instruction new_block_barrier() const {
    Instruction barrier = litmus::instruction_of(Op::BarrierSync);
    barrier.operands = {Operand::of_constant(0)};
    for (const litmus::Thread& thread : test_.threads) {
      for (const Instruction& use : thread.code) {
        if (use.op != Op::BarrierSync && use.op != Op::BarrierArrive) continue;
        barrier.operands.front().constant =
            std::max(barrier.operands.front().constant, use.operands.front().constant + 1);
      }
    }
    return barrier;
  }

  void add_barriers() {
    std::map<std::tuple<int, int, int>, std::vector<int>> warps;
    std::map<std::pair<int, int>, std::vector<int>> blocks;
    std::map<std::pair<int, int>, std::vector<int>> clusters;
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      const litmus::Placement& at = test_.threads[thread].placement;
      if (at.host) continue;
      blocks[{at.gpu, at.cta}].push_back(thread);
      if (at.warp != kNone) warps[{at.gpu, at.cta, at.warp}].push_back(thread);
      if (at.cluster != kNone) clusters[{at.gpu, at.cluster}].push_back(thread);
    }
    for (const auto& [name, members] : warps)
      add_meetings(members, {litmus::instruction_of(Op::WarpSync)}, EditCost::kWarpBarrier);
    for (const auto& [name, members] : blocks) add_meetings(members, {new_block_barrier()}, EditCost::kBlockBarrier);
    for (const auto& [name, members] : clusters) {
      add_meetings(members, {litmus::instruction_of(Op::ClusterArrive), litmus::instruction_of(Op::ClusterWait)},
                   EditCost::kClusterBarrier);
    }
  }

  // Counts through the members' gaps like an odometer.
  void add_meetings(const std::vector<int>& members, const Code& barrier, int cost) {
    if (members.size() < 2 || from_.cost + cost >= cost_limit_) return;
    std::vector<std::vector<int>> gaps;
    std::ranges::transform(members, std::back_inserter(gaps), [&](int thread) { return gaps_in(thread); });
    std::vector<std::size_t> chosen(members.size());
    for (std::size_t count = 0; count < kMostBarrierPlacements; ++count) {
      offer(cost, [&](Test& test) {
        for (std::size_t member = 0; member < members.size(); ++member) {
          Code& code = test.threads[members[member]].code;
          code.insert(code.begin() + gaps[member][chosen[member]], barrier.begin(), barrier.end());
        }
      });
      std::size_t member = 0;
      while (member < members.size() && ++chosen[member] == gaps[member].size()) chosen[member++] = 0;
      if (member == members.size()) return;
    }
  }

  const Rearrangement& from_;
  const Test& test_;
  int cost_limit_;
  bool hangs_;
  std::vector<Rearrangement> found_;
};

}  // namespace
}  // namespace rearranging

bool has_effect(const litmus::Instruction& instruction) {
  using litmus::Op;
  return instruction.op != Op::Label && instruction.op != Op::Move && instruction.op != Op::Arithmetic &&
         !repair::is_jump(instruction);
}

std::vector<Rearrangement> rearrangements_of(const Rearrangement& from, int cost_limit, bool hangs) {
  return rearranging::Rearranger(from, cost_limit, hangs).all();
}

}  // namespace fenceline::workflows
