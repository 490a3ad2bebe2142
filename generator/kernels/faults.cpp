#include "generator/kernels/faults.h"

#include <algorithm>
#include <array>
#include <functional>

namespace fenceline::kernels {
namespace {

bool waits_for_tile(Step step) {
  using enum Step;
  constexpr std::array kWaits{Wait, WaitEarly, WaitAll, WaitFull, LeaderWaitsFull, AwaitFull};
  return std::ranges::count(kWaits, step) > 0;
}

// These return whether the steps had what it takes.
bool replace_step(Steps& steps, Step old, const Steps& others) {
  const auto found = std::ranges::find(steps, old);
  if (found == steps.end()) return false;
  steps.insert(steps.erase(found), others.begin(), others.end());
  return true;
}

bool read_before_wait(Steps& steps) {
  const auto wait = std::ranges::find_if(steps, waits_for_tile);
  const auto read = std::ranges::find(steps, Step::Consume);
  if (wait == steps.end() || read == steps.end()) return false;
  std::rotate(wait, read, read + 1);
  return true;
}

bool wait_after_meeting(Steps& steps) {
  const auto wait =
      std::ranges::adjacent_find(steps, [](Step one, Step next) { return waits_for_tile(one) && next == Step::Meet; });
  if (wait == steps.end()) return false;
  std::iter_swap(wait, wait + 1);
  return true;
}

// The one that hands the tile to those who read it.
bool replace_meeting(Steps& steps, const Steps& others) {
  const auto use = std::ranges::find_if(steps, [](Step step) { return step == Step::Consume || step == Step::Send; });
  return std::ranges::find(steps, Step::Meet) < use && replace_step(steps, Step::Meet, others);
}

bool read_after_release(Steps& steps) {
  const auto read = std::ranges::find(steps, Step::Consume);
  if (read == steps.end() || read + 1 == steps.end()) return false;
  std::rotate(read, read + 1, steps.end());
  return true;
}

class StreamFaults {
 public:
  explicit StreamFaults(const Stream& stream) : right_(stream) {}

  Faults all() && {
    add_faults_of_waits();
    if (right_.reach() > Reach::OwnThread) add_faults_of_meetings();
    if (right_.transport == Transport::BulkStore) add_faults_of_stores();
    add("no-proxy-fence", [](Schedule& each) {
      return replace_step(each.loop, Step::ProxyFence, {}) || replace_step(each.loop, Step::LeaderFences, {}) ||
             replace_step(each.producer, Step::LeaderFences, {});
    });
    return std::move(faults_);
  }

 private:
  void add(std::string_view name, const std::function<bool(Schedule&)>& edit) {
    Stream faulty = right_;
    if (!edit(faulty.schedule)) return;
    // So that no copy outlives its block.
    if (faulty.transport == Transport::Groups) faulty.schedule.closing.push_back(Step::WaitAll);
    faults_.emplace_back(name, faulty);
  }
  static Steps& fetching(Schedule& schedule) { return schedule.producer.empty() ? schedule.loop : schedule.producer; }

  void add_faults_of_waits() {
    using enum Step;
    add("early-read", [](Schedule& each) { return read_before_wait(each.loop); });
    if (right_.stages > 1) add("early-last-read", [](Schedule& each) { return read_before_wait(each.epilogue); });
    add("loose-wait", [](Schedule& each) {
      return replace_step(each.loop, Wait, {WaitLoosely}) || replace_step(each.loop, WaitEarly, {Wait});
    });
    add("no-commit", [](Schedule& each) { return replace_step(fetching(each), Commit, {}); });
    if (right_.stages > 2)
      add("no-empty-commit", [](Schedule& each) { return replace_step(each.epilogue, Commit, {}); });
    add("plain-arrive", [](Schedule& each) { return replace_step(fetching(each), ArriveAfterCopies, {ArriveFull}); });
    // The parity flips within the loop. The leader's wait and a meeting keep the phases in step, or a GPU would fault.
    if (right_.tiles >= 2 * right_.stages && right_.schedule.loop.back() == Meet && !right_.has_copier_threads()) {
      add("wrong-parity", [](Schedule& each) {
        return replace_step(each.loop, WaitFull, {WaitForParityZero}) &&
               replace_step(each.loop, Consume, {Consume, LeaderWaitsFull});
      });
    }
  }

  void add_faults_of_meetings() {
    add("late-wait", [](Schedule& each) { return wait_after_meeting(each.loop); });
    if (right_.stages > 1) add("late-last-wait", [](Schedule& each) { return wait_after_meeting(each.epilogue); });
    add("no-barrier", [](Schedule& each) { return replace_meeting(each.loop, {}); });
    if (right_.reach() == Reach::WholeBlock)
      add("warp-barrier", [](Schedule& each) { return replace_meeting(each.loop, {Step::WarpSync}); });
    add("early-release", [](Schedule& each) { return read_after_release(each.loop); });
    // The lanes still meet, so that none misses a phase and hangs. A wgmma is over for the whole warp when it is over
    // for a lane.
    if (!right_.multiplies)
      add("lone-release", [](Schedule& each) {
        return replace_step(each.loop, Step::WarpSync, {}) &&
               replace_step(each.loop, Step::Consume, {Step::WarpSync, Step::Consume});
      });
  }

  void add_faults_of_stores() {
    add("early-reuse", [](Schedule& each) {
      each.loop.pop_back();
      return true;
    });
    add("read-wait", [](Schedule& each) {
      each.closing = {Step::WaitAllRead, Step::Meet, Step::ReadBack, Step::WaitWritten};
      return true;
    });
  }

  const Stream& right_;
  Faults faults_;
};

}  // namespace

Faults faults_of(const Stream& stream) { return StreamFaults(stream).all(); }

Faults faults_of(const Exchange& exchange) {
  using Side = Exchange::Side;
  Faults faults;
  const auto add = [&](std::string_view name, auto Exchange::* field, auto value) {
    std::get<Exchange>(faults.emplace_back(name, exchange).second).*field = value;
  };
  add("no-release", &Exchange::release, Side::Relaxed);
  if (exchange.kind == Exchange::Kind::Push || exchange.kind == Exchange::Kind::Pull) {
    add("block-barrier", &Exchange::meets_first, false);
    return faults;
  }
  add("no-acquire", &Exchange::acquire, Side::Relaxed);
  add("narrow-release", &Exchange::release, Side::BlockFenced);
  add("narrow-acquire", &Exchange::acquire, Side::BlockFenced);
  if (exchange.kind == Exchange::Kind::Lock) return faults;
  add("early-signal", &Exchange::meets_first, false);
  add("early-readers", &Exchange::meets_after, false);
  return faults;
}

}  // namespace fenceline::kernels
