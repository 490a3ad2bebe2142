// Loops that poll. Their lanes let others go first, and sleep once it is certain that they only repeat themselves.
#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/interpreter/machine.h"

namespace fenceline::interpreter {
namespace {

// When nothing has happened for this many iterations the clock races ahead, and at last stands still. A loop with a
// time-out then ends, and one that only backs off comes to repeat itself.
constexpr std::uint32_t kIterationsBeforeSkew = 256;
constexpr std::uint64_t kEndOfTime = low_bits(62);
// Most waits end sooner, and hashing every register is slow.
constexpr std::uint32_t kFirstFingerprint = 4;
constexpr std::uint32_t kMostPollsOutlasted = 4 * kIterationsBeforeSkew;  // by one loop in a whole run

std::uint64_t fingerprint_of(const Warp& warp) {
  PerLane<std::uint64_t> hashes{};
  for (const Row& row : warp.registers) {
    for (int lane = 0; lane < kWarpSize; ++lane)
      hashes[lane] = std::rotl(hashes[lane] ^ row[lane], 29) * 0x9E3779B97F4A7C15;
  }
  std::uint64_t all = 0;
  for (const std::uint64_t hash : hashes) all = Random(all ^ hash).next();
  return all;
}

SpinWatch& watch_of(Warp& warp, const Actor& branch) {
  const auto watch = std::ranges::find_if(
      warp.spins, [&](const SpinWatch& each) { return each.op == branch.op && (each.lanes & branch.lanes) != 0; });
  return watch == warp.spins.end() ? warp.spins.emplace_back() : *watch;
}

// It stops short of the clock's race ahead, which would fire a kernel's watchdog while its copies could still land.
bool goes_on_polling(Machine& machine, Warp& warp, const Actor& branch) {
  if (!machine.schedule.outlasts_polls) return false;
  Outcome::Coverage& loop = machine.outcome.coverage[branch.op];
  if (loop.may_give_up_later || loop.polls_outlasted == kMostPollsOutlasted) return false;
  ++loop.polls_outlasted;
  loop.may_give_up_later = watch_of(warp, branch).repeats == kIterationsBeforeSkew;
  return !loop.may_give_up_later;
}

// Brent's cycle search, on the registers. Memory is the same, or there would have been progress.
bool repeats_itself(Machine& machine, Warp& warp, const Actor& branch) {
  SpinWatch& watch = watch_of(warp, branch);
  if (watch.lanes != branch.lanes || watch.progress != machine.progress) {
    watch = {branch.op, branch.lanes, machine.progress};
    return false;
  }
  if (++watch.repeats > kIterationsBeforeSkew) machine.clock_skew = std::min(2 * machine.clock_skew + 1, kEndOfTime);
  if (watch.repeats < kFirstFingerprint || !std::has_single_bit(watch.repeats)) return false;
  const std::uint64_t before = std::exchange(watch.fingerprint, fingerprint_of(warp));
  return watch.repeats > kFirstFingerprint && before == watch.fingerprint;
}

std::uint64_t state_at(const Machine& machine, Place place) {
  const auto mbarrier = machine.mbarriers.find(place);
  return mbarrier != machine.mbarriers.end() ? mbarrier->second.phase : machine.memory.load(place / 8 * 8, 8).bits;
}

}  // namespace

bool polls_in_vain(const Machine& machine, const Warp& warp) {
  return warp.watched_state && (warp.live & ~warp.blocked & ~warp.yielded) == 0 &&
         *warp.watched_state == state_at(machine, warp.watched_place);
}

void pause_spinning(Machine& machine, Warp& warp, const Actor& branch) {
  const int poller = first_lane(warp.polled & branch.lanes);
  for (const int lane : Lanes{branch.lanes & ~warp.polled}) {
    warp.last_polls[lane] = warp.last_polls[poller];
    warp.polled_places[lane] = warp.polled_places[poller];
  }
  if (has_lane(warp.polled_mbarrier, poller)) warp.polled_mbarrier |= branch.lanes & ~warp.polled;
  const Place place = warp.polled_places[poller];
  warp.watched_state =
      std::exchange(warp.watched_place, place) == place ? std::optional(state_at(machine, place)) : std::nullopt;
  warp.polled &= ~branch.lanes;
  if (repeats_itself(machine, warp, branch)) {
    // A warp has one time of falling asleep, and other lanes may have slept through something since theirs.
    if (warp.slept_at != machine.progress) warp.wake(warp.waiting_for(Wait::Change));
    warp.block_lanes(branch.lanes, Wait::Change);
    warp.slept_at = machine.progress;
  } else if (!goes_on_polling(machine, warp, branch)) {
    warp.set_aside(branch.lanes);
    warp.yielded |= branch.lanes;
    ++machine.starvation;
  }
}

std::uint64_t clock_of(const Machine& machine) { return std::min(machine.time + machine.clock_skew, kEndOfTime); }

}  // namespace fenceline::interpreter
