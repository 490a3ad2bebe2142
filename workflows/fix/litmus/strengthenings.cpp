#include "workflows/fix/litmus/strengthenings.h"

#include <algorithm>
#include <set>
#include <utility>

#include "litmus/mnemonics.h"
#include "litmus/traits.h"
#include "workflows/fix/litmus/rearrangements.h"

namespace fenceline::workflows {
namespace strengthening {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Proxy;
using litmus::Test;

template <typename Property>
bool any_instruction(const Test& test, const Property& property) {
  return std::ranges::any_of(test.threads,
                             [&](const litmus::Thread& thread) { return std::ranges::any_of(thread.code, property); });
}

// `memcpy` and `memset` queue their work in the legacy stream without naming it.
void name_legacy_stream(Test& test) {
  const auto uses_it = [](const Instruction& call) { return call.op == Op::Memcpy || call.op == Op::Memset; };
  if (any_instruction(test, uses_it) &&
      std::ranges::count(test.streams, litmus::StreamKind::Legacy, &litmus::Stream::kind) == 0) {
    test.streams.push_back({"default", litmus::StreamKind::Legacy});
  }
}

std::set<Proxy> proxies_to_fence(const Test& test) {
  std::set<Proxy> proxies;
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& access : thread.code) {
      if (access.location != kNone) proxies.insert(access.proxy);
    }
  }
  for (const litmus::Location& location : test.locations) {
    if (location.alias_of != kNone && location.alias_proxy == Proxy::Generic) proxies.insert(Proxy::Alias);
  }
  proxies.erase(Proxy::Generic);
  return proxies;
}

class Gap {
 public:
  Gap(repair::SynchronizationSpace& space, int thread, int index)
      : space_(space), test_(space.test()), code_(test_.threads[thread].code), thread_(thread), index_(index) {}

  // In the order in which they have to run.
  void add_insertions(const std::set<Proxy>& proxies) {
    const bool on_host = test_.threads[thread_].placement.host;
    // Arithmetic may need a wgmma's result.
    if (code_[index_].op != Op::Label)
      add_group_wait(Op::WgmmaCommit, Op::WgmmaWaitGroup, [](const Instruction& each) { return each.op == Op::Wgmma; });
    if (!has_effect(code_[index_])) return;
    if (is_programmatic_dependent()) add(litmus::instruction_of(Op::GridWait));
    add_group_wait(Op::CpAsyncCommit, Op::CpAsyncWaitGroup,
                   [](const Instruction& each) { return each.op == Op::CpAsync; });
    add_group_wait(Op::BulkCommit, Op::BulkWaitGroup, [](const Instruction& each) {
      return (each.op == Op::BulkCopy || each.op == Op::BulkReduce) && each.mbarrier == kNone;
    });
    if (!follows(has_effect)) return;
    if (litmus::uses_tcgen05(test_)) add_tcgen05_order();
    if (on_host) add_host_waits();
    const auto may_synchronize = [](const Instruction& each) {
      return each.op == Op::Load || each.op == Op::Store || each.order != litmus::Order::Weak;
    };
    if (test_.threads.size() > 1 && std::ranges::any_of(code_, may_synchronize) && code_[index_].op != Op::Fence &&
        !is_after(Op::Fence)) {
      add(litmus::instruction_of(Op::Fence));
    }
    for (const Proxy proxy : on_host ? std::set<Proxy>() : proxies) {
      Instruction fence = litmus::instruction_of(Op::ProxyFence);
      fence.proxy = proxy;
      add(fence);
    }
  }

 private:
  void add(Instruction instruction) { space_.add_insertion({{thread_, index_, std::move(instruction)}}); }

  bool is_after(Op op) const { return index_ > 0 && code_[index_ - 1].op == op; }

  // In a thread with a loop, any instruction may have run before.
  template <typename Property>
  bool follows(const Property& property) const {
    return std::any_of(code_.begin(),
                       std::ranges::any_of(code_, repair::is_jump) ? code_.end() : code_.begin() + index_, property);
  }

  template <typename Property>
  void add_group_wait(Op commit, Op wait, const Property& joins_group) {
    if (!follows(joins_group)) return;
    if (!is_after(commit)) add(litmus::instruction_of(commit));
    Instruction instruction = litmus::instruction_of(wait);
    instruction.operands = {litmus::Operand::of_constant(0)};
    add(instruction);
  }

  void add_tcgen05_order() {
    const auto follows_op = [&](Op op) { return follows([&](const Instruction& each) { return each.op == op; }); };
    if (follows_op(Op::TmemLoad)) add(litmus::instruction_of(Op::TmemWaitLoad));
    if (follows_op(Op::TmemStore)) add(litmus::instruction_of(Op::TmemWaitStore));
    const Instruction& next = code_[index_];
    if (!is_tcgen05(next.op)) add(litmus::instruction_of(Op::TmemFenceBefore));
    if (is_tcgen05(next.op) && next.location != kNone) add(litmus::instruction_of(Op::TmemFenceAfter));
  }

  bool is_programmatic_dependent() const {
    return any_instruction(test_, [&](const Instruction& launch) {
      return launch.programmatic && std::ranges::count(launch.launched, thread_) > 0;
    });
  }

  void add_host_waits() {
    for (int event = 0; event < std::ssize(test_.events); ++event) {
      Instruction wait = litmus::instruction_of(code_[index_].stream == kNone ? Op::EventSync : Op::StreamWait);
      wait.event = event;
      wait.stream = code_[index_].stream;
      add(wait);
    }
    for (int stream = 0; stream < std::ssize(test_.streams); ++stream) {
      Instruction sync = litmus::instruction_of(Op::StreamSync);
      sync.stream = stream;
      add(sync);
    }
  }

  repair::SynchronizationSpace& space_;
  const Test& test_;
  const std::vector<Instruction>& code_;
  int thread_;
  int index_;
};

int cost_of_touching(const repair::Piece& piece) {
  const Instruction& instruction = piece.spots.front().instruction;
  if (piece.inserted)
    return instruction.op == Op::StreamSync || instruction.op == Op::EventSync ? EditCost::kHostWait
                                                                               : EditCost::kInsert;
  return repair::is_synchronization(instruction) ? EditCost::kReplace : EditCost::kMakeStrong;
}

}  // namespace
}  // namespace strengthening

repair::SynchronizationSpace strengthening_space(litmus::Test test) {
  strengthening::name_legacy_stream(test);
  const std::set<litmus::Proxy> proxies = strengthening::proxies_to_fence(test);
  repair::SynchronizationSpace space(std::move(test));
  for (int thread = 0; thread < std::ssize(space.test().threads); ++thread) {
    const std::vector<litmus::Instruction>& code = space.test().threads[thread].code;
    for (int index = 0; index < std::ssize(code); ++index) {
      strengthening::Gap(space, thread, index).add_insertions(proxies);
      const litmus::Instruction& own = code[index];
      const bool is_plain_access = (own.op == litmus::Op::Load || own.op == litmus::Op::Store) &&
                                   own.proxy == litmus::Proxy::Generic && !own.mmio;
      if (repair::is_synchronization(own) || is_plain_access) space.add_existing({{thread, index, own}});
    }
  }
  return space;
}

int strengthening_cost(const repair::SynchronizationSpace& space, const repair::Features& features) {
  const repair::Features added = features - space.of_original();
  int cost = 0;
  int last_piece = litmus::kNone;
  for (std::size_t feature = added.find_first(); feature != repair::Features::npos;
       feature = added.find_next(feature)) {
    const bool is_first = std::exchange(last_piece, space.piece_of(feature)) != space.piece_of(feature);
    cost += is_first ? strengthening::cost_of_touching(space.pieces()[last_piece]) : 1;
  }
  return cost;
}

}  // namespace fenceline::workflows
