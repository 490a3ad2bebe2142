// The code of an exchange between blocks. Each round has words of its own, so that only one ordering is at stake.
#include "generator/kernels/assembly.h"

namespace fenceline::kernels {
namespace {

using Side = Exchange::Side;

constexpr int kWordsBetweenFlags = 64;

class ExchangeWriter {
 public:
  ExchangeWriter(const Exchange& exchange, Assembly& assembly)
      : exchange_(exchange), assembly_(assembly), blocks_(assembly.kernel.blocks), t_(assembly.thread) {}

  Statement code() {
    switch (exchange_.kind) {
      case Exchange::Kind::Flag: return part("Each block tells the one before it that its words are ready", flag());
      case Exchange::Kind::Counter: return part("The blocks meet at a counter", counter());
      case Exchange::Kind::Ticket: return part("The block with the last ticket reads the words of all", ticket());
      case Exchange::Kind::Lock: return part("The blocks count themselves under a lock", lock());
      case Exchange::Kind::Push:
      case Exchange::Kind::Pull: break;
    }
    return part("The blocks of a cluster reach into each other's shared memory", between_peers());
  }

 private:
  // The start of so many words for each round.
  Value reserve(const std::string& array, int words) {
    return assembly_.round * words + assembly_.reserve(array, words * assembly_.kernel.rounds);
  }
  Value message() const { return assembly_.round * assembly_.threads + t_ + 1; }
  Statement by_leader(Statements body) const { return when(is_equal(t_, 0), std::move(body)); }

  static Statements fence_of(Side side) {
    if (side != Side::Fenced && side != Side::BlockFenced) return {};
    return {perform(side == Side::Fenced ? "device_fence" : "block_fence")};
  }

  Statements released_store(const Value& flag, int value) const {
    Statements all = fence_of(exchange_.release);
    all.push_back(perform(exchange_.release == Side::Ordered ? "store_release" : "store_relaxed", {flag, value}));
    return all;
  }

  Statements acquire_after_relaxed_read(const Value& flag) const {
    return exchange_.acquire == Side::PollThenAcquire ? Statements{perform("load_acquire", {flag})}
                                                      : fence_of(exchange_.acquire);
  }

  Statements await(const Value& flag, int least) const {
    Statements all{
        spin_while(is_less(call(exchange_.acquire == Side::Ordered ? "load_acquire" : "load_relaxed", {flag}), least))};
    append(all, acquire_after_relaxed_read(flag));
    return all;
  }

  // The blocks' words alternate, so reading one's own brings a stale copy of the others' into the cache.
  Value mail_of(const Value& block) const { return element("mailbox", mailbox_ + t_ * blocks_ + block); }

  Statements round_the_leader(const Statements& leader, const Statement& reading) {
    const Value own = mail_of(assembly_.block);
    Statements all{store(own, own + message())};
    if (exchange_.meets_first) all.push_back(perform("block_barrier"));
    all.push_back(by_leader(leader));
    if (exchange_.meets_after) all.push_back(perform("block_barrier"));
    all.push_back(reading);
    return all;
  }

  Statements flag() {
    mailbox_ = reserve("mailbox", blocks_ * assembly_.threads);
    const Value flags = reserve("flags", blocks_ * kWordsBetweenFlags);
    const Value next = (assembly_.block + 1) % blocks_;
    Statements leader = released_store(element("flags", flags + assembly_.block * kWordsBetweenFlags), 1);
    append(leader, await(element("flags", flags + next * kWordsBetweenFlags), 1));
    return round_the_leader(leader, expect(mail_of(next), message()));
  }

  Statement read_all_mail() const { return loop("i", 0, blocks_, {expect(mail_of(variable("i")), message())}); }

  Statements counter() {
    mailbox_ = reserve("mailbox", blocks_ * assembly_.threads);
    const Value arrivals = element("flags", reserve("flags", kWordsBetweenFlags));
    Statements leader = fence_of(exchange_.release);
    leader.push_back(perform(exchange_.release == Side::Ordered ? "add_release" : "add_relaxed", {arrivals, 1}));
    append(leader, await(arrivals, blocks_));
    return round_the_leader(leader, read_all_mail());
  }

  Statements ticket() {
    mailbox_ = reserve("mailbox", blocks_ * assembly_.threads);
    const Value tickets = element("flags", reserve("flags", kWordsBetweenFlags));
    const Value drawn = element(assembly_.add_shared("ticket", assembly_.kernel.rounds), assembly_.round);
    const bool releases = exchange_.release == Side::Ordered;
    const char* const add = exchange_.acquire == Side::Ordered ? (releases ? "add_acq_rel" : "add_acquire")
                                                               : (releases ? "add_release" : "add_relaxed");
    Statements leader = fence_of(exchange_.release);
    leader.push_back(store(drawn, call(add, {tickets, 1})));
    append(leader, acquire_after_relaxed_read(tickets));
    return round_the_leader(leader, when(is_equal(drawn, blocks_ - 1), {read_all_mail()}));
  }

  Statements lock() {
    const Value count = element("mailbox", reserve("mailbox", kWordsBetweenFlags));
    const Value flags = reserve("flags", 2 * kWordsBetweenFlags);
    const Value lock = element("flags", flags);
    // The word beside the count brings a stale copy of it into the cache.
    Statements leader{expect(element("mailbox", count->operands[0] + 1), 0),
                      spin_while(is_unequal(
                          call(exchange_.acquire == Side::Ordered ? "swap_acquire" : "swap_relaxed", {lock, 1}), 0))};
    append(leader, acquire_after_relaxed_read(lock));
    append(leader, {let("turn", call("add_relaxed", {element("flags", flags + kWordsBetweenFlags), 1})),
                    expect(count, variable("turn")), store(count, variable("turn") + 1)});
    append(leader, released_store(lock, 0));
    return {by_leader(leader)};
  }

  Statements between_peers() {
    const std::string box = assembly_.add_shared("box", assembly_.threads);
    const Value peer = (assembly_.block + 1) % assembly_.kernel.cluster;
    const bool pushes = exchange_.kind == Exchange::Kind::Push;
    const Value own = element(box, t_);
    Statements all{pushes ? perform("store_to_peer", {own, peer, message()}) : store(own, message())};
    if (exchange_.meets_first) {
      all.push_back(perform(exchange_.release == Side::Ordered ? "cluster_arrive" : "cluster_arrive_relaxed"));
    }
    all.push_back(perform(exchange_.meets_first ? "cluster_wait" : "block_barrier"));
    append(all, {expect(pushes ? own : call("load_from_peer", {own, peer}), message()), perform("cluster_arrive"),
                 perform("cluster_wait")});
    return all;
  }

  const Exchange& exchange_;
  Assembly& assembly_;
  const int blocks_;
  const Value t_;
  Value mailbox_ = 0;
};

}  // namespace

Statement code_of(const Exchange& exchange, Assembly& assembly) { return ExchangeWriter(exchange, assembly).code(); }

}  // namespace fenceline::kernels
