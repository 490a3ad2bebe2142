#include "analysis/interpreter/machine.h"

#include <algorithm>
#include <utility>

#include "analysis/interpreter/special_registers.h"
#include "analysis/interpreter/tcgen05/tensor_memory.h"

namespace fenceline::interpreter {
namespace {

void start_warp(const Machine& machine, Warp& warp, const Extent& block) {
  const Program& program = machine.program;
  const std::uint32_t first_thread = warp.index * kWarpSize;
  warp.live = static_cast<Mask>(
      low_bits(static_cast<int>(std::min<std::uint64_t>(machine.shape.block.count() - first_thread, kWarpSize))));
  warp.next_ops.fill(program.routines[0].entry);
  warp.registers.resize(program.register_count);
  warp.taints.resize(program.register_count);
  if (machine.traces) warp.symbols.resize(program.register_count);
  for (const SpecialRegister& special : program.specials) {
    if (machine.guesses != nullptr && machine.guesses->grid && describes_grid(special))
      warp.taints[special.slot].add(kGuessedGrid, warp.live);
    for (const int lane : Lanes{warp.live}) {
      warp.registers[special.slot][lane] =
          value_of(special, {machine.shape, block, first_thread + lane, program.static_shared_bytes, machine.occupancy,
                             machine.numbering.block});
    }
  }
}

void retire_warp(Machine& machine, Warp& warp) {
  --warp.block->live_warps;
  for (int lane = 0; lane < kWarpSize && warp.local_end != 0; ++lane) {
    machine.memory.release(local_place(std::uint64_t{warp.number} * kWarpSize + lane, 0), warp.local_end);
  }
  try_completing_warpgroup_commit(machine, warp);
  for (int barrier = 0; barrier < kClusterBarrier; ++barrier) try_completing_barrier(machine, *warp.block, barrier);
}

void retire_block(Machine& machine, Block& block, const Actor& last) {
  for (Warp& warp : block.warps) {
    while (!warp.transfers.empty()) land_transfer(machine, warp, 0);
  }
  check_warpgroups_at_exit(machine, block);
  check_columns_at_exit(machine, block, last);
  if (machine.observer != nullptr) machine.observer->block_exited(block.number, last);
  machine.starvation = 0;
}

}  // namespace

Tag Machine::unknown_from(const Origin& origin) {
  constexpr std::size_t kMostOrigins = kMissingArgument - kUnknown;
  if (const auto known = origin_tags.find(origin); known != origin_tags.end()) return known->second;
  if (origins.size() < kMostOrigins) origins.push_back(origin);
  return origin_tags[origin] = static_cast<Tag>(kUnknown + origins.size() - 1);
}

void Machine::raise(Fault fault) {
  const auto is_same = [&](const Fault& other) { return other.kind == fault.kind && other.actor.op == fault.actor.op; };
  if (std::ranges::none_of(outcome.faults, is_same)) outcome.faults.push_back(std::move(fault));
}

void Machine::raise(Halt halt) {
  const auto is_same = [&](const Halt& other) { return other.cause == halt.cause && other.op == halt.op; };
  if (std::ranges::none_of(outcome.halts, is_same)) outcome.halts.push_back(std::move(halt));
}

void Machine::start_cluster(std::uint64_t number) {
  const auto size = static_cast<std::uint32_t>(shape.cluster.count());
  const auto warps_per_block = static_cast<std::uint32_t>((shape.block.count() + kWarpSize - 1) / kWarpSize);
  Cluster& cluster = *clusters.emplace_back(std::make_unique<Cluster>());
  cluster.blocks.resize(size);
  cluster.live_threads = size * shape.block.count();
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    const std::uint64_t ordinal = number * size + rank;
    Block& block = cluster.blocks[rank];
    block.number = numbering.block + ordinal;
    block.cluster = &cluster;
    block.live_warps = warps_per_block;
    block.warps.resize(warps_per_block);
    for (std::uint32_t index = 0; index < warps_per_block; ++index) {
      Warp& warp = block.warps[index];
      warp.number = numbering.warp + ordinal * warps_per_block + index;
      warp.index = index;
      warp.block = &block;
      start_warp(*this, warp, block_coordinates(shape, ordinal));
      if (program.odd_block_bit != kZero) warp.registers[program.odd_block_bit].fill((rank & 1) << kOwnerShift);
      warps.push_back(&warp);
    }
  }
  starvation = 0;
}

void Machine::exit_lanes(Warp& warp, const Actor& actor) {
  Block& block = *warp.block;
  Cluster& cluster = *block.cluster;
  warp.set_aside(actor.lanes);
  warp.live &= ~actor.lanes;
  if (observer != nullptr) observer->threads_exited(actor);
  for (const int lane : Lanes{actor.lanes}) {
    --cluster.live_threads;
    if (warp.cluster_arrivals[lane] > cluster.rounds) --cluster.arrived_threads;
    const std::uint32_t store = warp.last_stores[lane];
    if (store != 0 &&
        std::ranges::none_of(block.last_stores_of_exited, [&](const Actor& known) { return known.op + 1 == store; })) {
      block.last_stores_of_exited.push_back({warp.number, bit_of(lane), store - 1, time});
    }
  }
  if (warp.live == 0) {
    retire_warp(*this, warp);
  } else {
    run_gathered(*this, warp);
    try_arriving_at_barrier(*this, warp);
  }
  try_completing_cluster_barrier(*this, cluster);
  if (block.live_warps == 0) retire_block(*this, block, actor);
}

}  // namespace fenceline::interpreter
