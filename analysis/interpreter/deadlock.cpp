// Finds the likeliest cause when no thread can go on: the first of these that explains some thread's wait.
#include <fmt/core.h>

#include <optional>

#include "analysis/interpreter/machine.h"

namespace fenceline::interpreter {
namespace {

Actor actor_blocked(const Machine& machine, const Warp& warp, Mask lanes) {
  const int lane = first_lane(lanes);
  const bool spins = has_lane(warp.waiting_for(Wait::Change), lane);
  return {warp.number, bit_of(lane), spins ? warp.last_polls[lane] : warp.blocked_at(lane), machine.time};
}

template <typename Explain>
std::optional<Fault> explain_mbarrier_wait(const Machine& machine, const Warp& warp, Explain explain) {
  for (const int lane : Lanes{warp.waiting_for(Wait::Change)}) {
    const auto entry = machine.mbarriers.find(warp.mbarrier_polled_by(lane));
    if (entry == machine.mbarriers.end()) continue;
    const Fault wait{.actor = actor_blocked(machine, warp, bit_of(lane)), .place = entry->first};
    if (std::optional<Fault> fault = explain(wait, entry->second)) return fault;
  }
  return std::nullopt;
}

std::optional<Fault> bytes_never_balance(const Machine& machine, const Warp& warp) {
  return explain_mbarrier_wait(machine, warp, [](Fault wait, const Mbarrier& mbarrier) -> std::optional<Fault> {
    if (mbarrier.pending != 0 || mbarrier.bytes_due == 0) return std::nullopt;
    if (mbarrier.last_expect) {
      Fault fault = wrong_expected_bytes(wait.place, mbarrier);
      fault.other = wait.actor;
      return fault;
    }
    wait.kind = Fault::Kind::WrongExpectedBytes;
    wait.detail =
        fmt::format("waits for ever: {} bytes are copied, but no expect_tx announces them", -mbarrier.bytes_due);
    return wait;
  });
}

std::optional<Fault> waits_for_unused_phase(const Machine& machine, const Warp& warp) {
  return explain_mbarrier_wait(machine, warp, [](Fault wait, const Mbarrier& mbarrier) -> std::optional<Fault> {
    if (mbarrier.pending != mbarrier.expected || mbarrier.phase == 0) return std::nullopt;
    wait.kind = Fault::Kind::WrongParity;
    wait.detail = fmt::format("waits for ever for parity {}: {} phase(s) are complete, and nobody arrives in the next",
                              mbarrier.phase % 2, mbarrier.phase);
    return wait;
  });
}

std::optional<Fault> lacks_arrivals(const Machine& machine, const Warp& warp) {
  return explain_mbarrier_wait(machine, warp, [](Fault wait, const Mbarrier& mbarrier) -> std::optional<Fault> {
    if (mbarrier.pending == mbarrier.expected) return std::nullopt;
    wait.detail = fmt::format("waits for ever: phase {} has only {} of its {} arrivals", mbarrier.phase,
                              mbarrier.expected - mbarrier.pending, mbarrier.expected);
    return wait;
  });
}

std::optional<Fault> lacks_registers(const Machine& machine, const Warp& warp) {
  const Mask waiting = warp.waiting_for(Wait::Registers);
  if (waiting == 0) return std::nullopt;
  const Actor actor = actor_blocked(machine, warp, waiting);
  return Fault{Fault::Kind::RegisterPool,
               fmt::format("waits for ever to go from {} to {} registers a thread: the block's other warps have not "
                           "given up enough",
                           warp.thread_registers, machine.program.ops[actor.op].number),
               actor};
}

std::optional<Fault> lacks_columns_or_peer(const Machine& machine, const Warp& warp) {
  const Mask waiting = warp.waiting_for(Wait::TensorMemory);
  if (waiting == 0) return std::nullopt;
  return Fault{Fault::Kind::TensorMemoryMisuse,
               machine.program.odd_block_bit == kZero
                   ? "waits for ever: its block holds too many of the 512 columns, and frees none"
                   : "can wait for ever, for a warp of its peer block to do the same or for free columns",
               actor_blocked(machine, warp, waiting)};
}

std::optional<Fault> lanes_never_meet(const Machine& machine, const Warp& warp) {
  const Mask gathering = warp.waiting_for(Wait::Warp) | warp.waiting_for(Wait::BarrierLanes);
  if (gathering == 0 || warp.waiting_for(Wait::Change) != 0) return std::nullopt;
  Fault fault{Fault::Kind::DivergentBarrier, "waits for ever for lanes of its warp that wait elsewhere",
              actor_blocked(machine, warp, gathering)};
  const Mask elsewhere = lanes_where(warp.live, [&](int lane) { return warp.blocked_at(lane) != fault.actor.op; });
  if (elsewhere != 0) fault.other = actor_blocked(machine, warp, elsewhere);
  return fault;
}

std::optional<Fault> spins_for_ever(const Machine& machine, const Warp& warp) {
  const Mask spinning = warp.waiting_for(Wait::Change);
  if (spinning == 0) return std::nullopt;
  const Place mbarrier = warp.mbarrier_polled_by(first_lane(spinning));
  return Fault{.detail = mbarrier != 0 ? "waits for ever: nobody arrives at its mbarrier"
                                       : "spins for ever: no thread is left to write the value that it waits for",
               .actor = actor_blocked(machine, warp, spinning),
               .place = warp.polled_places[first_lane(spinning)]};
}

std::optional<Fault> barrier_never_fills(const Machine& machine, const Warp& warp) {
  if (warp.live == 0) return std::nullopt;
  Fault fault{.detail = "waits for ever for threads that do not come",
              .actor = actor_blocked(machine, warp, warp.live)};
  if (warp.waiting_for(Wait::Barrier) != 0) {
    const NamedBarrier& barrier = warp.block->barriers[warp.barrier];
    const std::uint32_t expected =
        barrier.expected_threads != 0 ? barrier.expected_threads : warp.block->live_warps * kWarpSize;
    fault.detail = fmt::format("waits for ever: barrier {} has only {} of its {} threads", warp.barrier,
                               barrier.arrived_warps * kWarpSize, expected);
  }
  for (const Block& block : warp.block->cluster->blocks) {
    for (const Warp& other : block.warps) {
      if (other.live != 0 && other.blocked_at(first_lane(other.live)) != fault.actor.op)
        fault.other = actor_blocked(machine, other, other.live);
    }
  }
  return fault;
}

}  // namespace

Fault lack_of_room(const Machine& machine) {
  const Warp* poller = machine.warps[0];
  for (const Warp* warp : machine.warps) {
    if (warp->watched_place != 0 && is_global(warp->watched_place)) poller = warp;
  }
  const int lane = first_lane(poller->waiting_for(Wait::Change) | poller->yielded) % kWarpSize;
  const Occupancy& occupancy = machine.occupancy;
  return {Fault::Kind::NotResident,
          fmt::format("waits for blocks that cannot start: {} multiprocessors hold at most {} of the grid's {} at once",
                      occupancy.multiprocessors, occupancy.blocks(), machine.shape.grid.count()),
          {poller->number, bit_of(lane), poller->last_polls[lane], machine.time}};
}

void diagnose_deadlock(Machine& machine) {
  for (const auto explain : {lacks_registers, bytes_never_balance, lanes_never_meet, lacks_arrivals,
                             waits_for_unused_phase, spins_for_ever, lacks_columns_or_peer, barrier_never_fills}) {
    for (const Warp* warp : machine.warps) {
      if (std::optional<Fault> fault = explain(machine, *warp)) {
        machine.outcome.is_stuck = true;
        return machine.raise(std::move(*fault));
      }
    }
  }
}

}  // namespace fenceline::interpreter
