// Asynchronous operations between their issue and their landing, and the mbarriers that they signal.
#include <fmt/core.h>

#include <utility>

#include "analysis/interpreter/machine.h"

namespace fenceline::interpreter {
namespace {

void read_source(Transfer& transfer) {
  if (transfer.read) std::exchange(transfer.read, nullptr)();
}

void move_data(Machine& machine, Transfer& transfer) {
  read_source(transfer);
  if (transfer.write) std::exchange(transfer.write, nullptr)();
  ++machine.progress;
}

void finish_transfer(Machine& machine, Transfer& transfer) {
  move_data(machine, transfer);
  const auto entry = machine.mbarriers.find(transfer.mbarrier);
  if (entry == machine.mbarriers.end()) return;
  if (!transfer.bytes) {
    const MbarrierEvent event =
        transfer.agent == Agent::TensorPipe ? MbarrierEvent::CommitArrived : MbarrierEvent::CopiesArrived;
    if (machine.observer != nullptr) machine.observer->mbarrier_used(transfer.issuer, event, transfer.mbarrier);
    return arrive_at_mbarrier(machine, transfer.issuer, transfer.mbarrier, std::popcount(transfer.issuer.lanes));
  }
  Mbarrier& mbarrier = entry->second;
  mbarrier.bytes_due -= *transfer.bytes;
  if (mbarrier.in_flight > 0) --mbarrier.in_flight;
  try_completing_phase(machine, transfer.mbarrier, mbarrier);
}

}  // namespace

void start_transfer(Machine& machine, Warp& warp, Transfer transfer) {
  if (const auto entry = machine.mbarriers.find(transfer.mbarrier);
      entry != machine.mbarriers.end() && transfer.bytes) {
    ++entry->second.in_flight;
    entry->second.bytes_issued += *transfer.bytes;
  }
  if (!machine.schedule.simulates) move_data(machine, transfer);
  if (machine.schedule.landing == Schedule::Landing::Early || (!machine.schedule.simulates && transfer.mbarrier == 0)) {
    return finish_transfer(machine, transfer);
  }
  if (machine.schedule.landing == Schedule::Landing::Random && machine.random.one_in(2)) read_source(transfer);
  warp.transfers.push_back(std::move(transfer));
  constexpr std::size_t kMostInFlight = 4096;
  if (warp.transfers.size() <= kMostInFlight) return;
  for (Transfer& waiting : std::exchange(warp.transfers, {})) finish_transfer(machine, waiting);
}

// Whatever else the warp has in flight that must land first comes earlier in its list, so only a transfer that
// signals bytes may be given with an index above 0.
void land_transfer(Machine& machine, Warp& warp, std::size_t index) {
  Transfer transfer = std::move(warp.transfers[index]);
  warp.transfers.erase(warp.transfers.begin() + static_cast<std::ptrdiff_t>(index));
  finish_transfer(machine, transfer);
}

void land_transfers(Machine& machine, Warp& warp, Agent agent, Mask lanes, Time through) {
  const Agent kind = agent == Agent::BulkRead ? Agent::BulkWrite : agent;
  std::erase_if(warp.transfers, [&](Transfer& transfer) {
    if (transfer.agent != kind || (transfer.issuer.lanes & lanes) == 0 || transfer.issuer.time > through) return false;
    if (agent == Agent::BulkRead) {
      read_source(transfer);
      return false;
    }
    finish_transfer(machine, transfer);
    return true;
  });
}

void arrive_at_mbarrier(Machine& machine, const Actor& actor, Place place, std::uint32_t count) {
  Mbarrier& mbarrier = machine.mbarriers[place];
  ++machine.progress;
  if (count > mbarrier.pending) {
    machine.raise(
        Fault{.kind = Fault::Kind::MbarrierMisuse,
              .detail = fmt::format("arrives {} time(s) at an mbarrier whose phase lacks only {} of its {} arrivals",
                                    count, mbarrier.pending, mbarrier.expected),
              .actor = actor,
              .place = place});
    count = mbarrier.pending;
  }
  mbarrier.pending -= count;
  try_completing_phase(machine, place, mbarrier);
}

void try_completing_phase(Machine& machine, Place place, Mbarrier& mbarrier) {
  if (mbarrier.pending != 0 || mbarrier.bytes_due != 0) return;
  if (mbarrier.in_flight != 0 && mbarrier.last_expect && mbarrier.bytes_issued > mbarrier.bytes_expected) {
    machine.raise(wrong_expected_bytes(place, mbarrier));
  }
  ++machine.progress;
  if (machine.observer != nullptr) machine.observer->phase_completed(place, machine.time, mbarrier.in_flight == 0);
  mbarrier = {.expected = mbarrier.expected,
              .pending = mbarrier.expected,
              .phase = mbarrier.phase + 1,
              .in_flight = mbarrier.in_flight};
}

Fault wrong_expected_bytes(Place place, const Mbarrier& mbarrier) {
  const std::uint64_t right = mbarrier.last_expect_bytes + mbarrier.bytes_issued - mbarrier.bytes_expected;
  constexpr std::uint64_t kMostBytes = (1 << 20) - 1;
  return {.kind = Fault::Kind::WrongExpectedBytes,
          .detail = fmt::format("makes its phase expect {} bytes, but {} are copied", mbarrier.bytes_expected,
                                mbarrier.bytes_issued),
          .actor = *mbarrier.last_expect,
          .place = place,
          .right_bytes = right <= kMostBytes ? std::optional<std::uint32_t>(right) : std::nullopt};
}

}  // namespace fenceline::interpreter
