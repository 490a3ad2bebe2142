#include "generator/weaken.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "litmus/canonical.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"
#include "litmus/validate.h"

namespace fenceline::generator {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Order;
using litmus::Scope;

std::vector<Order> next_weaker_orders(Order order) {
  switch (order) {
    case Order::Sc: return {Order::AcqRel};
    case Order::AcqRel: return {Order::Acquire, Order::Release};
    case Order::Acquire:
    case Order::Release: return {Order::Relaxed};
    case Order::Relaxed: return {Order::Weak};
    default: return {};
  }
}

bool is_one_of(Op op, std::initializer_list<Op> ops) { return std::ranges::count(ops, op) > 0; }

bool is_block_barrier(Op op) { return op == Op::BarrierSync || op == Op::BarrierArrive; }

bool signals_others(const Instruction& instruction) {
  const bool writes = is_access(instruction.op) && traits_of(instruction.op).writes;
  return is_block_barrier(instruction.op) || (writes && instruction.order != Order::Weak) ||
         is_one_of(instruction.op, {Op::WarpSync, Op::ClusterArrive, Op::MbarrierArrive, Op::MbarrierArriveExpectTx});
}

class Weakener {
 public:
  explicit Weakener(const litmus::Test& test) : test_(test), seen_{litmus::canonical_hash(test)} {}

  std::vector<Twin> twins() && {
    for (thread_ = 0; thread_ < test_.threads.size(); ++thread_) {
      for (row_ = 0; row_ < code().size(); ++row_) {
        weaken_order();
        narrow_scope();
        weaken_operation();
        remove_alone();
        remove_barrier();
        delay_past_signal();
      }
    }
    drop_sync_memops();
    split_wide_scalars();
    return std::move(twins_);
  }

 private:
  const std::vector<Instruction>& code() const { return test_.threads[thread_].code; }
  const Instruction& current() const { return code()[row_]; }

  void offer(litmus::Test twin, const std::string& tag, std::string change, bool monotone) {
    if (!litmus::is_valid(twin) || !seen_.insert(litmus::canonical_hash(twin)).second) return;
    twin.name = test_.name.substr(0, litmus::kLongestName - 40) + "+" + tag;
    twin.description = change + ".";
    twin.info["Twin"] = test_.name;
    twins_.push_back({std::move(twin), std::move(change), monotone});
  }

  void offer_here(litmus::Test twin, std::string_view tag, const std::string& fate, bool monotone) {
    offer(std::move(twin), fmt::format("P{}.{}-{}", thread_, row_ + 1, tag),
          fmt::format("P{}: {} {}", thread_, print(test_, current()), fate), monotone);
  }

  template <typename Edit>
  void offer_edited(std::string_view tag, const Edit& edit, bool monotone = true) {
    litmus::Test twin = test_;
    Instruction& edited = twin.threads[thread_].code[row_];
    edit(edited);
    const std::string fate = "becomes " + print(twin, edited);
    offer_here(std::move(twin), tag, fate, monotone);
  }

  void weaken_order() {
    for (const Order order : next_weaker_orders(current().order)) {
      if (!form_of(current()).orders.contains(order)) continue;
      offer_edited(name_of(order), [&](Instruction& edited) {
        set_order(edited, order, order == Order::Weak ? Scope::None : edited.scope);
      });
    }
  }

  void narrow_scope() {
    if (current().scope <= Scope::Cta || !form_of(current()).scopes.contains(Scope::Cta)) return;
    auto scope = static_cast<Scope>(static_cast<int>(current().scope) - 1);
    // A block with no cluster is one of its own, so there the two scopes are the same.
    if (scope == Scope::Cluster && test_.threads[thread_].placement.cluster == litmus::kNone) scope = Scope::Cta;
    offer_edited(name_of(scope), [&](Instruction& edited) { set_order(edited, edited.order, scope); });
  }

  void weaken_operation() {
    const Op op = current().op;
    const bool constant = !current().operands.empty() && !current().operands[0].is_register();
    if (op == Op::CpAsyncWaitAll) {
      offer_edited("wait_group", [](Instruction& edited) {
        edited.op = Op::CpAsyncWaitGroup;
        edited.operands = {litmus::Operand::of_constant(0)};
      });
    } else if (is_group_wait(op) && current().operands[0].constant < litmus::kLargestNumber) {
      offer_edited("one-more", [](Instruction& edited) { ++edited.operands[0].constant; });
    }
    if (op == Op::BulkWaitGroup) offer_edited("read", [](Instruction& edited) { edited.read_only = true; });
    if (current().narrow) offer_edited("wide", [](Instruction& edited) { edited.narrow = false; });
    if (op == Op::TmemCommit && current().in_other_blocks.empty()) {
      offer_edited(
          "arrive",
          [](Instruction& edited) {
            edited.op = Op::MbarrierArrive;
            edited.in_pair = false;
            set_order(edited, Order::Release, Scope::Cluster);
          },
          false);
    }
    if (op == Op::Launch) offer_edited("programmatic", [](Instruction& edited) { edited.programmatic = true; });
    if (op == Op::BarrierSync)
      offer_edited("arrive", [](Instruction& edited) { edited.op = Op::BarrierArrive; }, false);
    if (op == Op::MbarrierWait && constant) {
      offer_edited("parity", [](Instruction& edited) { edited.operands[0].constant ^= 1; }, false);
    }
    if (is_one_of(op, {Op::MbarrierArriveExpectTx, Op::MbarrierExpectTx}) && current().operands[0].constant > 0) {
      offer_edited("one-fewer", [](Instruction& edited) { --edited.operands[0].constant; }, false);
    }
  }

  void remove_alone() {
    const bool orders_only = is_group_wait(current().op) || only_orders_tmem(current().op) ||
                             is_one_of(current().op, {Op::Fence, Op::ProxyFence, Op::CpAsyncCommit, Op::BulkCommit,
                                                      Op::WgmmaCommit, Op::MbarrierWait, Op::GridWait, Op::StreamSync,
                                                      Op::StreamWait, Op::EventSync, Op::DeviceSync});
    if (!orders_only) return;
    litmus::Test twin = test_;
    twin.threads[thread_].code.erase(twin.threads[thread_].code.begin() + row_);
    offer_here(std::move(twin), "removed", "is removed", true);
  }

  bool is_same_barrier(const litmus::Thread& thread, const Instruction& other, Op op) const {
    const litmus::Placement& here = test_.threads[thread_].placement;
    const litmus::Placement& there = thread.placement;
    const bool same_block = there.gpu == here.gpu && there.cta == here.cta;
    if (is_block_barrier(op))
      return same_block && is_block_barrier(other.op) && other.operands[0] == current().operands[0];
    if (other.op != op) return false;
    if (op == Op::WarpSync) return same_block && there.warp == here.warp;
    return same_block || (there.gpu == here.gpu && here.cluster != litmus::kNone && there.cluster == here.cluster);
  }

  // A barrier goes from every thread at once: from each, the use that matches this one in number.
  void remove_barrier() {
    const Op op = current().op;
    if (!is_one_of(op, {Op::BarrierSync, Op::WarpSync, Op::ClusterArrive})) return;
    const auto earlier = std::count_if(code().begin(), code().begin() + row_, [&](const Instruction& other) {
      return is_same_barrier(test_.threads[thread_], other, op);
    });
    litmus::Test twin = test_;
    for (litmus::Thread& thread : twin.threads) {
      for (const Op part : op == Op::ClusterArrive ? std::vector{op, Op::ClusterWait} : std::vector{op}) {
        const auto match = std::ranges::find_if(thread.code, [&, left = earlier](const Instruction& other) mutable {
          return is_same_barrier(thread, other, part) && left-- == 0;
        });
        if (match != thread.code.end()) thread.code.erase(match);
      }
    }
    offer_here(std::move(twin), "removed", "is removed, with its partners", false);
  }

  void delay_past_signal() {
    if (!is_group_wait(current().op) &&
        !is_one_of(current().op, {Op::MbarrierWait, Op::TmemWaitLoad, Op::TmemWaitStore}))
      return;
    const auto signal = std::find_if(code().begin() + row_ + 1, code().end(), [](const Instruction& later) {
      return signals_others(later) || later.op == Op::Label || traits_of(later.op).jumps;
    });
    if (signal == code().end() || !signals_others(*signal)) return;
    litmus::Test twin = test_;
    const auto first = twin.threads[thread_].code.begin();
    std::rotate(first + row_, first + row_ + 1, first + (signal - code().begin()) + 1);
    offer_here(std::move(twin), "late", "moves below " + print(test_, *signal), false);
  }

  void drop_sync_memops() {
    litmus::Test twin = test_;
    for (litmus::Location& location : twin.locations) location.sync_memops = false;
    if (twin.locations != test_.locations) offer(std::move(twin), "no-sync_memops", "sync_memops is removed", true);
  }

  // All at once, since a vector would race with a scalar in another size.
  void split_wide_scalars() {
    litmus::Test twin = test_;
    for (litmus::Thread& thread : twin.threads) {
      for (Instruction& access : thread.code) {
        if (access.bytes < 16) continue;
        if (is_update(access.op)) return;
        access.bytes = 8;
        access.elements = 2;
      }
    }
    if (twin.threads != test_.threads) offer(std::move(twin), "v2.b64", "each .b128 becomes .v2.b64", true);
  }

  const litmus::Test& test_;
  std::set<std::string> seen_;
  std::vector<Twin> twins_;
  std::size_t thread_ = 0;
  std::size_t row_ = 0;
};

}  // namespace

std::vector<Twin> weaker_twins(const litmus::Test& test) { return Weakener(test).twins(); }

}  // namespace fenceline::generator
