// A test's barrier joins the threads that name it and have not ended; the hardware's joins a count of whole warps.
#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "generator/harness/layout.h"
#include "litmus/flow.h"
#include "litmus/sizes.h"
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

using Rows = std::set<int>;

Value fixed_value(const litmus::Thread& thread, const litmus::Operand& operand) {
  if (!operand.is_register()) return operand.constant;
  const auto sets_it = [&](const Instruction& other) {
    return std::ranges::count(litmus::results_of(other), operand.reg) > 0;
  };
  if (std::ranges::any_of(thread.code, sets_it)) {
    throw Unsupported(
        "a barrier's id is computed as it runs, so the hardware cannot be told how many threads to await");
  }
  const auto initial = thread.initial_registers.find(operand.reg);
  return initial == thread.initial_registers.end() ? 0 : initial->second;
}

Rows rows_of(const litmus::Thread& thread, std::initializer_list<Op> ops) {
  Rows rows;
  for (int row = 0; row < std::ssize(thread.code); ++row) {
    if (std::ranges::count(ops, thread.code[row].op) > 0) rows.insert(row);
  }
  return rows;
}

// Whether some path through the thread reaches its end past none of `rows`.
bool can_avoid(const litmus::Thread& thread, Rows rows) {
  for (std::vector<int> next{0}; !next.empty();) {
    const int row = next.back();
    next.pop_back();
    if (row == std::ssize(thread.code)) return true;
    if (rows.insert(row).second) std::ranges::copy(litmus::successors_of(thread, row), std::back_inserter(next));
  }
  return false;
}

// Which of `rows` can be the thread's first use of a barrier, which its second, and so on. Nothing if a row can be
// either, as in a loop.
std::optional<std::vector<Rows>> by_ordinal(const litmus::Thread& thread, const Rows& rows) {
  std::vector<Rows> uses;
  std::map<int, int> ordinals;
  std::set<std::pair<int, int>> seen;
  for (std::vector<std::pair<int, int>> next{{0, 0}}; !next.empty();) {
    auto [row, earlier] = next.back();
    next.pop_back();
    if (row == std::ssize(thread.code) || !seen.emplace(row, earlier).second) continue;
    if (rows.contains(row)) {
      if (ordinals.try_emplace(row, earlier).first->second != earlier) return std::nullopt;
      uses.resize(std::max<std::size_t>(uses.size(), ++earlier));
      uses[earlier - 1].insert(row);
    }
    for (const int successor : litmus::successors_of(thread, row)) next.emplace_back(successor, earlier);
  }
  return uses;
}

bool alternates_cluster_calls(const litmus::Thread& thread) {
  Op due = Op::ClusterArrive;
  for (const int row : rows_of(thread, {Op::ClusterArrive, Op::ClusterWait})) {
    if (thread.code[row].op != due) return false;
    due = due == Op::ClusterArrive ? Op::ClusterWait : Op::ClusterArrive;
  }
  return true;
}

// The rows by which each thread takes part in one barrier, or in one meeting at it.
using Attendance = std::map<int, Rows>;

class BarrierArranger {
 public:
  BarrierArranger(const Test& test, Layout& layout) : test_(test), layout_(layout) {}

  void arrange() {
    for (const auto& [name, barrier] : block_barriers()) {
      for (const Attendance& meeting : meetings_at(barrier)) arrange_block_meeting(meeting);
    }
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      Seat& seat = layout_.seats[thread];
      if (seat.warpgroup_barrier != kNone) seat.warpgroup_barrier = next_id(thread);
      arrange_warp_syncs(thread);
      arrange_cluster_barrier(thread);
      arrange_divergence(thread);
      // The rest of its warp may come to them in another order.
      const auto is_for_block = [](const StandIn& stand_in) { return stand_in.barrier.id != 0; };
      if (shares_warp(thread) && std::ranges::count_if(seat.stand_ins, is_for_block) > 1) require_inseparable();
      // As the code would have reached them, but first those that hold nothing up, as an arrival in a shared warp does.
      std::ranges::stable_sort(seat.stand_ins, {}, [&](const StandIn& stand_in) {
        const int row = stand_in.uses.empty() ? std::numeric_limits<int>::max() : *stand_in.uses.begin();
        return stand_in.op == Op::BarrierArrive && !shares_warp(thread) ? kNone : row;
      });
    }
  }

 private:
  using BarrierName = std::tuple<int, Value, bool, Value>;  // block, instance, whether it has an id, the id

  std::map<BarrierName, Attendance> block_barriers() const {
    std::map<BarrierName, Attendance> barriers;
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      const litmus::Thread& own = test_.threads[thread];
      for (const int row : rows_of(own, {Op::BarrierSync, Op::BarrierArrive})) {
        const std::vector<litmus::Operand>& operands = own.code[row].operands;
        const bool has_id = operands.size() > 1;
        barriers[{own.placement.cta, fixed_value(own, operands[0]), has_id, has_id ? fixed_value(own, operands[1]) : 0}]
                [thread]
                    .insert(row);
      }
    }
    return barriers;
  }

  // Every thread's k-th use is one meeting. Where the uses cannot be counted, they all stay together, and nothing can
  // stand in for a thread that ends early.
  std::vector<Attendance> meetings_at(const Attendance& barrier) {
    std::vector<Attendance> meetings;
    for (const auto& [thread, rows] : barrier) {
      const std::optional<std::vector<Rows>> uses = by_ordinal(test_.threads[thread], rows);
      if (!uses) return {uncounted(barrier)};
      meetings.resize(std::max({meetings.size(), uses->size(), std::size_t{1}}));
      Rows unreachable = rows;
      for (std::size_t ordinal = 0; ordinal < uses->size(); ++ordinal) {
        meetings[ordinal][thread] = (*uses)[ordinal];
        std::erase_if(unreachable, [&](int row) { return (*uses)[ordinal].contains(row); });
      }
      meetings[0][thread].merge(unreachable);
    }
    for (Attendance& meeting : meetings) {
      for (const auto& [thread, rows] : barrier) meeting.try_emplace(thread);
    }
    return meetings;
  }

  Attendance uncounted(const Attendance& barrier) {
    layout_.solo = layout_.has_uncounted_barriers = true;
    for (const auto& [thread, rows] : barrier) {
      const litmus::Thread& own = test_.threads[thread];
      if (can_avoid(own, rows)) throw Unsupported("a thread can branch past a barrier that others repeat");
      if (std::ranges::any_of(rows, [&](int row) { return own.code[row].op == Op::BarrierArrive; })) {
        throw Unsupported("a bar.cta.arrive in a loop could reach its barrier again before the reset");
      }
    }
    return barrier;
  }

  // Each meeting gets a barrier of its own, so that an arrival can never run into the one before.
  void arrange_block_meeting(const Attendance& meeting) {
    std::map<int, Op> form_of_warp;
    std::set<int> warps;
    for (const auto& [thread, rows] : meeting) {
      const int warp = *warps.insert(layout_.seats[thread].warp).first;
      for (const int row : rows) {
        const Instruction& use = test_.threads[thread].code[row];
        if (use.operands.size() > 2 && fixed_value(test_.threads[thread], use.operands[2]) != std::ssize(meeting)) {
          throw Unsupported("a barrier's quorum is not the number of its threads, which would hang the hardware's");
        }
        if (form_of_warp.try_emplace(warp, use.op).first->second != use.op && shares_warp(thread)) {
          throw Unsupported("the hardware's barrier takes whole warps, and threads of one warp use it differently");
        }
        // The hardware's arrival waits for the other threads of its warp.
        if (use.op == Op::BarrierArrive && shares_warp(thread)) require_inseparable();
      }
    }
    const HardwareBarrier barrier{next_id(meeting.begin()->first), static_cast<int>(warps.size())};
    for (const auto& [thread, rows] : meeting) {
      for (const int row : rows) layout_.barriers[{thread, row}] = barrier;
      const bool keeps_form = shares_warp(thread) || (!rows.empty() && barrier_rows(thread).size() == 1);
      const auto form = form_of_warp.find(layout_.seats[thread].warp);
      StandIn stand_in{keeps_form && form != form_of_warp.end() ? form->second : Op::BarrierArrive, barrier, rows};
      if (!rows.empty() && shares_warp(thread)) stand_in.warp_syncs_before = warp_syncs_before(thread, *rows.begin());
      if (can_avoid(test_.threads[thread], rows)) layout_.seats[thread].stand_ins.push_back(stand_in);
      arrange_bystanders(thread, meeting, stand_in);
    }
    layout_.has_barriers = true;
  }

  // A thread that does not name the barrier holds up its warp, as it would on any GPU, until it comes there too.
  void arrange_bystanders(int thread, const Attendance& meeting, StandIn stand_in) {
    stand_in.uses.clear();
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      if (!same_warp(thread, other) || meeting.contains(other)) continue;
      require_inseparable();
      if (!rows_of(test_.threads[other], {Op::BarrierSync, Op::BarrierArrive}).empty() ||
          layout_.has_uncounted_barriers) {
        throw Unsupported("the hardware's barrier takes whole warps, and threads of one warp use it differently");
      }
      std::vector<StandIn>& own = layout_.seats[other].stand_ins;
      const auto is_it = [&](const StandIn& known) { return known.barrier.id == stand_in.barrier.id; };
      if (std::ranges::any_of(own, is_it)) continue;
      const Rows& rows = meeting.at(thread);
      if (!rows.empty() && *rows.begin() < std::exchange(last_row_stood_in_[other], *rows.begin()))
        throw Unsupported(
            "a thread sits out two barriers of its warp, whose numbers are not in the order of their use");
      own.push_back(stand_in);
    }
  }

  void require_inseparable() const {
    if (!layout_.parts_warps) throw Unsupported("threads of one warp would hold each other up at a barrier");
  }

  void arrange_warp_syncs(int thread) {
    Attendance barrier;
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      const Rows rows = rows_of(test_.threads[other], {Op::WarpSync});
      if (same_warp(thread, other) && !rows.empty()) barrier[other] = rows;
    }
    if (!barrier.contains(thread)) return;
    layout_.has_barriers = true;
    std::set<int> syncs_before_block;
    for (const auto& [member, syncs] : barrier) {
      const Rows rows = rows_of(test_.threads[member], {Op::BarrierSync, Op::BarrierArrive});
      syncs_before_block.insert(rows.empty() ? litmus::kNone : warp_syncs_before(member, *rows.begin()));
    }
    for (const Attendance& meeting : meetings_at(barrier)) {
      // A stand-in would wait here for a thread that waits for it at the block's barrier.
      if (syncs_before_block.size() > 1 && can_avoid(test_.threads[thread], meeting.at(thread)))
        throw Unsupported("the hardware's barrier takes whole warps, and threads of one warp use it differently");
      stand_in_if_avoidable(thread, Op::WarpSync, meeting.at(thread));
    }
  }

  void arrange_cluster_barrier(int thread) {
    Seat& seat = layout_.seats[thread];
    Attendance barrier;
    std::size_t rounds = 0;
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      if (layout_.seats[other].cluster != seat.cluster) continue;
      barrier[other] = rows_of(test_.threads[other], {Op::ClusterArrive, Op::ClusterWait});
      rounds = std::max(rounds, rows_of(test_.threads[other], {Op::ClusterArrive}).size());
    }
    const litmus::Thread& own = test_.threads[thread];
    const char* const uneven = "the hardware's cluster barrier needs every warp to arrive and wait once a round";
    if (!alternates_cluster_calls(own) || (rounds > 0 && layout_.parts > 1)) throw Unsupported(uneven);
    if (rounds == 0) return;
    layout_.has_barriers = true;
    // It takes no part, so it should hold no one up.
    seat.joins_cluster_barrier = rounds == 1 && barrier[thread].empty();
    std::vector<Attendance> meetings = meetings_at(barrier);
    if (layout_.has_uncounted_barriers) {
      const auto is_avoidable = [&](int row) { return can_avoid(own, {row}); };
      if (barrier[thread].size() != 2 * rounds || std::ranges::any_of(barrier[thread], is_avoidable)) {
        throw Unsupported(uneven);
      }
      return;
    }
    if (meetings.size() % 2 == 1) meetings.emplace_back();
    for (std::size_t step = seat.joins_cluster_barrier ? 1 : 0; step < meetings.size(); ++step) {
      const Op due = step % 2 == 0 ? Op::ClusterArrive : Op::ClusterWait;
      const Rows& rows = meetings[step][thread];
      if (std::ranges::any_of(rows, [&](int row) { return own.code[row].op != due; })) throw Unsupported(uneven);
      stand_in_if_avoidable(thread, due, rows);
    }
  }

  void stand_in_if_avoidable(int thread, Op op, const Rows& uses) {
    if (can_avoid(test_.threads[thread], uses)) layout_.seats[thread].stand_ins.push_back({.op = op, .uses = uses});
  }

  // The lanes of a warp are different instances. Those that part ways can still meet at one block barrier, by its use
  // or by its stand-in, but not at several.
  void arrange_divergence(int thread) {
    const litmus::Thread& own = test_.threads[thread];
    const Rows rows = barrier_rows(thread);
    const auto is_conditional = [&](int row) { return litmus::is_conditional(own, row); };
    const bool is_one_barrier = rows.size() == 1 && layout_.barriers.contains({thread, *rows.begin()}) &&
                                layout_.seats[thread].stand_ins.size() <= 1 && !shares_warp(thread);
    layout_.solo |= std::ranges::any_of(rows, is_conditional) && !is_one_barrier;
  }

  Rows barrier_rows(int thread) const {
    return rows_of(test_.threads[thread],
                   {Op::BarrierSync, Op::BarrierArrive, Op::WarpSync, Op::ClusterArrive, Op::ClusterWait});
  }

  int warp_syncs_before(int thread, int row) const {
    const Rows syncs = rows_of(test_.threads[thread], {Op::WarpSync});
    return static_cast<int>(std::distance(syncs.begin(), syncs.lower_bound(row)));
  }

  bool same_warp(int thread, int other) const {
    return test_.threads[thread].placement.cta == test_.threads[other].placement.cta &&
           layout_.seats[thread].warp == layout_.seats[other].warp;
  }

  bool shares_warp(int thread) const {
    for (int other = 0; other < std::ssize(test_.threads); ++other) {
      if (other != thread && same_warp(thread, other)) return true;
    }
    return false;
  }

  int next_id(int thread) {
    const int id = ++last_id_[test_.threads[thread].placement.cta];
    if (id > kLastBarrierId) throw Unsupported("a block needs more than the 15 barriers that the harness leaves free");
    return id;
  }

  const Test& test_;
  Layout& layout_;
  std::map<int, int> last_id_;
  std::map<int, int> last_row_stood_in_;  // by bystander
};

}  // namespace

void arrange_barriers(const Test& test, Layout& layout) { BarrierArranger(test, layout).arrange(); }

}  // namespace fenceline::harness
