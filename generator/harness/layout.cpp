#include "generator/harness/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/harness/flipping.h"
#include "litmus/flow.h"
#include "litmus/traits.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Test;

constexpr int kLargestPortableCluster = 8;

bool has_any(const litmus::Thread& thread, bool (*fits)(const Instruction&)) {
  return std::ranges::any_of(thread.code, fits);
}

bool uses_wgmma(const litmus::Thread& thread) {
  return has_any(thread,
                 [](const Instruction& one) { return litmus::traits_of(one.op).group == litmus::Group::Wgmma; });
}

bool has_only(const Test& test, bool (*fits)(const Instruction&)) {
  return std::ranges::all_of(test.threads, [&](const auto& thread) { return std::ranges::all_of(thread.code, fits); });
}

bool needs_no_partner(const Instruction& instruction) {
  return litmus::is_access_or_fence(instruction.op) || litmus::is_local(instruction.op) ||
         (instruction.op == Op::ProxyFence && instruction.proxy == litmus::Proxy::Alias);
}

bool can_run_in_step(const Instruction& instruction) {
  const litmus::Traits traits = litmus::traits_of(instruction.op);
  return !traits.jumps && instruction.mbarrier == kNone &&
         (needs_no_partner(instruction) || traits.group == litmus::Group::Barrier ||
          traits.group == litmus::Group::CpAsync);
}

// Numbers keys from 0 in order of first use, `step` apart.
class Numbering {
 public:
  int of(int key, int step = 1) {
    const auto [entry, is_new] = numbers_.try_emplace(key, count_);
    if (is_new) count_ += step;
    return entry->second;
  }
  int count() const { return count_; }

 private:
  std::map<int, int> numbers_;
  int count_ = 0;
};

// A warp reaches the quarter of tensor memory that its number gives it. A block's first thread sets that memory up.
bool needs_first_quarter(const Test& test, int index) {
  const int block = test.threads[index].placement.cta;
  return std::ranges::none_of(test.threads.begin(), test.threads.begin() + index,
                              [&](const litmus::Thread& earlier) { return earlier.placement.cta == block; }) ||
         has_any(test.threads[index],
                 [](const Instruction& one) { return one.op == Op::TmemLoad || one.op == Op::TmemStore; });
}

void arrange_seats(const Test& test, Layout& layout) {
  // An unnumbered warp or cluster is one of its own, so it gets a key that no number has.
  const auto key = [](int number, int unique) { return number != kNone ? number : -2 - unique; };
  Numbering clusters;
  std::map<int, Numbering> blocks;
  std::map<int, Numbering> warps;
  std::map<std::pair<int, int>, Numbering> parts;
  layout.seats.resize(test.threads.size());
  // Those go first that must start at a multiple of four warps.
  for (const bool is_aligned : {true, false}) {
    for (int index = 0; index < std::ssize(test.threads); ++index) {
      const bool warpgroup = uses_wgmma(test.threads[index]);
      if ((warpgroup || (layout.keeps_lanes && needs_first_quarter(test, index))) != is_aligned) continue;
      const litmus::Placement& placement = test.threads[index].placement;
      Seat& seat = layout.seats[index];
      seat.cluster = clusters.of(key(placement.cluster, placement.cta));
      seat.rank = blocks[seat.cluster].of(placement.cta);
      const bool is_parted = layout.parts_warps && !has_any(test.threads[index], [](const Instruction& one) {
                               return one.op == Op::WarpSync;
                             });
      seat.warp =
          warps[placement.cta].of(key(is_parted ? kNone : placement.warp, index), is_aligned ? kWarpgroupWarps : 1);
      seat.part = parts[{placement.cta, seat.warp}].of(index);
      if (warpgroup) seat.warpgroup_barrier = 0;
      layout.cluster_size = std::max(layout.cluster_size, seat.rank + 1);
      layout.team_warps = std::max(layout.team_warps, warps[placement.cta].count());
      layout.parts = std::max(layout.parts, static_cast<int>(std::bit_ceil(seat.part + 1U)));
    }
  }
  layout.clusters = clusters.count();
  if (layout.has_warpgroups()) layout.team_warps += -layout.team_warps & (kWarpgroupWarps - 1);
  if (layout.cluster_size > kLargestPortableCluster) throw Unsupported("a cluster holds at most 8 blocks");
  if (layout.team_warps > kWarpSize || layout.parts > kWarpSize) throw Unsupported("its threads do not fit a block");
}

void require_plain_warpgroups(const Test& test, const Layout& layout) {
  if (layout.parts > 1 || layout.solo) {
    throw Unsupported("wgmma takes whole warps in step, so threads cannot share a warp or branch round a barrier");
  }
  for (const litmus::Thread& thread : test.threads) {
    for (int index = 0; uses_wgmma(thread) && index < std::ssize(thread.code); ++index) {
      const litmus::Group group = litmus::traits_of(thread.code[index].op).group;
      if ((group == litmus::Group::Wgmma && litmus::is_in_loop(thread, index)) ||
          (group == litmus::Group::Barrier && litmus::is_conditional(thread, index))) {
        throw Unsupported("wgmma takes whole warps in step, so its thread cannot repeat it or branch round a barrier");
      }
    }
  }
}

// A multiprocessor holds 64 warps and 512 columns. With blocks this large, no allocation has to wait.
void make_room_for_tmem(Layout& layout) {
  if (layout.parts > 1) throw Unsupported("tcgen05 takes whole warps, so threads cannot share one");
  layout.solo = true;
  layout.team_warps = std::max(layout.team_warps, layout.tmem_columns / 8);
}

Layout lay_out_with(const Test& test, bool parts_warps) {
  Layout layout{.target = least_target(test),
                .parts_warps = parts_warps,
                .keeps_lanes = litmus::uses_tcgen05(test),
                .is_pair = litmus::works_in_a_pair(test)};
  arrange_seats(test, layout);
  arrange_barriers(test, layout);
  arrange_storage(test, layout);
  if (layout.has_warpgroups()) require_plain_warpgroups(test, layout);
  if (layout.keeps_lanes) make_room_for_tmem(layout);
  if (layout.cluster_size > 1) {
    layout.target.arch = std::max(layout.target.arch, 90);
    layout.target.ptx_version = std::max(layout.target.ptx_version, 80);
  }
  layout.has_spins = std::ranges::any_of(test.threads, litmus::may_spin);
  // The constants belong to one module, so there is only one variant.
  const bool has_variants = !layout.has_home(Home::Constants);
  layout.can_rotate = has_variants && has_only(test, needs_no_partner) && !layout.has_spins && !layout.has_shared &&
                      layout.parts == 1 && layout.cluster_size == 1;
  layout.can_hammer = layout.clusters > 1 && !layout.has_shared;
  layout.can_be_lean = layout.can_rotate;
  layout.can_flip = layout.can_be_lean && can_flip_values(test);
  layout.can_batch = has_variants && has_only(test, can_run_in_step);
  return layout;
}

}  // namespace

bool Layout::has_warpgroups() const {
  return std::ranges::any_of(seats, [](const Seat& seat) { return seat.warpgroup_barrier != kNone; });
}

bool Layout::has_tensor_maps() const { return std::ranges::any_of(storage, &Storage::tensor); }

bool Layout::has_home(Home home) const { return std::ranges::count(storage, home, &Storage::home) > 0; }

bool Layout::has_stand_ins() const {
  return std::ranges::any_of(seats, [](const Seat& seat) {
    return std::ranges::count(seat.stand_ins, Op::ClusterWait, &StandIn::op) < std::ssize(seat.stand_ins);
  });
}

bool expects_copies(const Instruction& instruction) {
  return instruction.op == Op::MbarrierArriveExpectTx || instruction.op == Op::MbarrierExpectTx;
}

std::uint32_t warp_sync_mask(const Test& test, const Layout& layout, int thread) {
  const int part_lanes = kWarpSize / layout.parts;
  const auto lanes = static_cast<std::uint32_t>((std::uint64_t{1} << layout.team_instances()) - 1);
  std::uint32_t mask = 0;
  for (int other = 0; other < std::ssize(test.threads); ++other) {
    if (test.threads[other].placement.cta == test.threads[thread].placement.cta &&
        layout.seats[other].warp == layout.seats[thread].warp &&
        std::ranges::count(test.threads[other].code, Op::WarpSync, &Instruction::op) > 0) {
      mask |= lanes << (layout.seats[other].part * part_lanes);
    }
  }
  return mask;
}

std::uint32_t multicast_mask(const Layout& layout, const Instruction& multicast) {
  std::uint32_t mask = 0;
  for (const litmus::BlockOperands& each : operands_by_block(multicast))
    mask |= 1U << layout.seats[layout.storage[each.mbarrier].owner].rank;
  return mask;
}

Layout lay_out_harness(const Test& test) try { return lay_out_with(test, false); } catch (const Unsupported&) {
  return lay_out_with(test, true);
}

Layout lay_out(const Test& test, bool solo) {
  Layout layout = lay_out_harness(test);
  if (layout.has_home(Home::Mirrors) || layout.has_home(Home::Constants)) {
    throw Unsupported("it uses an alias or the texture, surface or constant proxy, which only 'run' on a GPU sets up");
  }
  layout.solo |= solo && !layout.has_warpgroups();
  return layout;
}

std::vector<std::string> notes_on(const Layout& layout) {
  std::vector<std::string> notes;
  if (layout.parts_warps) {
    notes.emplace_back(
        "barriers and wgmma take whole warps, so threads without a bar.warp.sync ran in warps of their own");
  }
  if (layout.has_stand_ins()) {
    notes.emplace_back("a thread that leaves a barrier out came to it afterwards, in place of an exit");
  }
  return notes;
}

}  // namespace fenceline::harness
