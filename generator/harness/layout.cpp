#include "generator/harness/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Test;

constexpr int kLargestPortableCluster = 8;

bool is_jump(const Instruction& instruction) { return instruction.op == Op::Branch || instruction.op == Op::Goto; }

bool uses_wgmma(const litmus::Thread& thread) {
  return std::ranges::any_of(thread.code, [](const Instruction& instruction) {
    return instruction.op == Op::Wgmma || instruction.op == Op::WgmmaCommit || instruction.op == Op::WgmmaWaitGroup;
  });
}

bool uses_only(const Test& test, std::initializer_list<Op> more) {
  constexpr std::array kPlain{Op::Load,  Op::Store, Op::Atomic,     Op::Reduction,
                              Op::Fence, Op::Move,  Op::Arithmetic, Op::Label};
  return std::ranges::all_of(test.threads, [&](const litmus::Thread& thread) {
    return std::ranges::all_of(thread.code, [&](const Instruction& instruction) {
      return std::ranges::count(kPlain, instruction.op) + std::ranges::count(more, instruction.op) > 0;
    });
  });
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

void plan_seats(const Test& test, Layout& layout) {
  // An unnumbered warp or cluster is one of its own, so it gets a key that no number has.
  const auto key = [](int number, int unique) { return number != kNone ? number : -2 - unique; };
  Numbering clusters;
  std::map<int, Numbering> blocks;
  std::map<int, Numbering> warps;
  std::map<std::pair<int, int>, Numbering> parts;
  layout.seats.resize(test.threads.size());
  // Warpgroups go first: each must start at a multiple of four warps.
  for (const bool warpgroup : {true, false}) {
    for (int index = 0; index < std::ssize(test.threads); ++index) {
      if (uses_wgmma(test.threads[index]) != warpgroup) continue;
      const litmus::Placement& placement = test.threads[index].placement;
      Seat& seat = layout.seats[index];
      seat.cluster = clusters.of(key(placement.cluster, placement.cta));
      seat.rank = blocks[seat.cluster].of(placement.cta);
      seat.warp = warps[placement.cta].of(key(placement.warp, index), warpgroup ? kWarpgroupWarps : 1);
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
    if (uses_wgmma(thread) && std::ranges::any_of(thread.code, is_jump)) {
      throw Unsupported("wgmma takes whole warps in step, so its thread cannot branch");
    }
  }
}

}  // namespace

bool Layout::has_warpgroups() const {
  return std::ranges::any_of(seats, [](const Seat& seat) { return seat.warpgroup_barrier != kNone; });
}

bool Layout::has_tensor_maps() const { return std::ranges::any_of(storage, &Storage::tensor); }

int label_index(const litmus::Thread& thread, const std::string& label) {
  const auto marks = [&](const Instruction& other) { return other.op == Op::Label && other.label == label; };
  return static_cast<int>(std::ranges::find_if(thread.code, marks) - thread.code.begin());
}

bool is_conditional(const litmus::Thread& thread, int index) {
  for (int from = 0; from < std::ssize(thread.code); ++from) {
    if (is_jump(thread.code[from]) && (from < index) != (label_index(thread, thread.code[from].label) < index)) {
      return true;
    }
  }
  return false;
}

bool repeats_barrier(const litmus::Thread& thread, int jump) {
  for (int index = label_index(thread, thread.code[jump].label); index < jump; ++index) {
    const Op op = thread.code[index].op;
    if (op >= Op::BarrierSync && op <= Op::ClusterWait) return true;
  }
  return false;
}

bool may_spin(const litmus::Thread& thread) {
  for (int from = 0; from < std::ssize(thread.code); ++from) {
    const Instruction& instruction = thread.code[from];
    if (instruction.op == Op::MbarrierWait) return true;
    if (is_jump(instruction) && label_index(thread, instruction.label) < from) return true;
  }
  return false;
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

std::uint32_t multicast_mask(const Layout& layout, const Instruction& copy) {
  const auto bit_of = [&](int location) { return 1U << layout.seats[layout.storage[location].owner].rank; };
  std::uint32_t mask = bit_of(copy.location);
  for (const litmus::MulticastTarget& target : copy.multicast) mask |= bit_of(target.location);
  return mask;
}

Layout plan_layout(const Test& test, bool solo) {
  Layout layout{.target = plan_target(test)};
  plan_seats(test, layout);
  plan_barriers(test, layout);
  plan_storage(test, layout);
  if (layout.has_warpgroups()) {
    require_plain_warpgroups(test, layout);
  } else {
    layout.solo |= solo;
  }
  if (layout.cluster_size > 1) {
    layout.target.arch = std::max(layout.target.arch, 90);
    layout.target.ptx_version = std::max(layout.target.ptx_version, 80);
  }
  layout.has_spins = std::ranges::any_of(test.threads, may_spin);
  layout.can_rotate = uses_only(test, {Op::Branch, Op::Goto}) && !layout.has_spins && !layout.has_shared &&
                      layout.parts == 1 && layout.cluster_size == 1;
  layout.can_hammer = layout.clusters > 1 && !layout.has_shared;
  layout.can_batch =
      uses_only(test, {Op::BarrierSync, Op::BarrierArrive, Op::WarpSync, Op::ClusterArrive, Op::ClusterWait,
                       Op::CpAsync, Op::CpAsyncCommit, Op::CpAsyncWaitGroup, Op::CpAsyncWaitAll});
  return layout;
}

std::string module_header(const Target& target) {
  return fmt::format(".version {}.{}\n.target sm_{}{}\n.address_size 64\n\n", target.ptx_version / 10,
                     target.ptx_version % 10, target.arch, target.arch_specific ? "a" : "");
}

}  // namespace fenceline::harness
