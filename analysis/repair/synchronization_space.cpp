#include "analysis/repair/synchronization_space.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "litmus/mnemonics.h"
#include "litmus/traits.h"

namespace fenceline::repair {
namespace {

using litmus::kNone;
using litmus::Op;
using litmus::Order;
using litmus::Scope;

bool is_among(Op op, std::initializer_list<Op> ops) { return std::ranges::count(ops, op) > 0; }

// It can be taken out without changing what the program computes. A fence goes when it neither acquires nor releases.
bool only_orders(Op op) {
  return is_group_wait(op) || only_orders_tmem(op) ||
         is_among(op, {Op::ProxyFence, Op::BarrierSync, Op::BarrierArrive, Op::WarpSync, Op::CpAsyncCommit,
                       Op::BulkCommit, Op::WgmmaCommit, Op::MbarrierWait, Op::GridWait, Op::StreamSync, Op::StreamWait,
                       Op::EventRecord, Op::EventSync, Op::DeviceSync});
}

Op commit_for(Op wait) {
  return wait == Op::BulkWaitGroup ? Op::BulkCommit : wait == Op::WgmmaWaitGroup ? Op::WgmmaCommit : Op::CpAsyncCommit;
}

std::vector<Scope> scopes_that_differ(const litmus::Test& test) {
  std::set<Scope> scopes{Scope::Cta, Scope::Gpu};
  for (const litmus::Thread& thread : test.threads) {
    if (thread.placement.cluster != kNone) scopes.insert(Scope::Cluster);
    if (thread.placement.host || thread.placement.gpu != test.threads.front().placement.gpu) scopes.insert(Scope::Sys);
    for (const litmus::Instruction& instruction : thread.code) scopes.insert(instruction.scope);
  }
  scopes.erase(Scope::None);
  return {scopes.begin(), scopes.end()};
}

bool on_host(const litmus::Test& test, const Spot& spot) { return test.threads[spot.thread].placement.host; }

// A piece is known by its first spot, and a host thread has no scope to choose.
std::vector<Spot> devices_first(const litmus::Test& test, std::vector<Spot> spots) {
  std::ranges::sort(spots, {},
                    [&](const Spot& spot) { return std::tuple(on_host(test, spot), spot.thread, spot.index); });
  return spots;
}

}  // namespace

bool is_jump(const litmus::Instruction& instruction) { return traits_of(instruction.op).jumps; }

bool is_synchronization(const litmus::Instruction& instruction) {
  // What .mmio and red.async need is not a matter of choice.
  if (instruction.mmio || instruction.op == Op::ReduceAsync) return false;
  return only_orders(instruction.op) || instruction.order != Order::Weak;
}

SynchronizationSpace::SynchronizationSpace(litmus::Test test)
    : test_(std::move(test)), scopes_(scopes_that_differ(test_)) {}

int SynchronizationSpace::add_existing(std::vector<Spot> spots, bool may_be_weak) {
  pieces_.push_back({devices_first(test_, std::move(spots))});
  add_features(may_be_weak);
  return static_cast<int>(pieces_.size()) - 1;
}

int SynchronizationSpace::add_insertion(std::vector<Spot> spots, int scope_from) {
  pieces_.push_back({devices_first(test_, std::move(spots)), true, scope_from});
  add_features(false);
  return static_cast<int>(pieces_.size()) - 1;
}

int SynchronizationSpace::add_feature(Aspect aspect, bool in_original, const std::vector<int>& builds_on, int value) {
  Piece& piece = pieces_.back();
  piece.features.push_back(static_cast<int>(features_.size()));
  features_.push_back({static_cast<int>(pieces_.size()) - 1, aspect, value, in_original && !piece.inserted, builds_on});
  return piece.features.back();
}

void SynchronizationSpace::add_features(bool may_be_weak) {
  const Piece& piece = pieces_.back();
  const litmus::Instruction& instruction = piece.spots.front().instruction;
  std::vector<int> base;
  if (piece.scope_from != kNone) {
    std::ranges::copy_if(pieces_[piece.scope_from].features, std::back_inserter(base),
                         [&](int feature) { return features_[feature].aspect == Aspect::Strong; });
  }
  if (only_orders(instruction.op) || (piece.inserted && instruction.op != Op::Fence)) {
    base = {add_feature(Aspect::Present, true, base)};
  }
  if (is_group_wait(instruction.op)) return add_wait_features(piece.spots.front(), base.front());
  if (piece.inserted && instruction.op != Op::Fence && instruction.op != Op::MbarrierWait) return;
  if (may_be_weak && litmus::form_of(instruction).orders.contains(Order::Weak)) {
    base = {add_feature(Aspect::Strong, instruction.order != Order::Weak)};
  }
  add_order_features(instruction, base);
  add_scope_features(instruction, base);
}

void SynchronizationSpace::add_order_features(const litmus::Instruction& instruction, const std::vector<int>& base) {
  const auto orders = litmus::form_of(instruction).orders;
  if (!orders.contains(Order::Relaxed) && instruction.op != Op::Fence) return;
  std::vector<int> both;
  if (orders.contains(Order::Acquire)) both.push_back(add_feature(Aspect::Acquires, acquires(instruction.order), base));
  if (orders.contains(Order::Release)) both.push_back(add_feature(Aspect::Releases, releases(instruction.order), base));
  if (orders.contains(Order::Sc)) add_feature(Aspect::Sc, instruction.order == Order::Sc, both);
}

void SynchronizationSpace::add_scope_features(const litmus::Instruction& instruction, std::vector<int> base) {
  if (on_host(test_, pieces_.back().spots.front())) return;
  for (const Scope scope : scopes_) {
    if (scope == Scope::Cta || !litmus::form_of(instruction).scopes.contains(scope)) continue;
    base = {add_feature(Aspect::Scope, instruction.scope >= scope, base, static_cast<int>(scope))};
  }
}

// The weakest wait that covers anything leaves all groups but the first in flight.
void SynchronizationSpace::add_wait_features(const Spot& spot, int present) {
  constexpr int kMostGroupsLeft = 8;
  const litmus::Instruction& wait = spot.instruction;
  const int left = wait.operands.empty() ? 0 : wait.operands.front().constant;
  const auto commits =
      std::ranges::count(test_.threads[spot.thread].code, commit_for(wait.op), &litmus::Instruction::op);
  features_[present].value = std::max(left, std::min(static_cast<int>(commits), kMostGroupsLeft + 1) - 1);
  int tightest = present;
  for (int groups = std::min(features_[present].value - 1, kMostGroupsLeft); groups >= 0; --groups) {
    tightest = add_feature(Aspect::GroupsLeft, left <= groups, {tightest}, groups);
  }
  if (wait.op == Op::BulkWaitGroup) add_feature(Aspect::CoversWrites, !wait.read_only, {present});
  if (commit_for(wait.op) == Op::CpAsyncCommit) add_feature(Aspect::Commits, wait.op == Op::CpAsyncWaitAll, {tightest});
}

Features SynchronizationSpace::of_original() const {
  Features features(size());
  for (std::size_t feature = 0; feature < size(); ++feature) features[feature] = features_[feature].in_original;
  return features;
}

Features SynchronizationSpace::with(Features features, std::size_t feature) const {
  features.set(feature);
  for (const int below : features_[feature].builds_on) features = with(std::move(features), below);
  return features;
}

bool SynchronizationSpace::is_next_step(const Features& features, std::size_t feature) const {
  return !features[feature] &&
         std::ranges::all_of(features_[feature].builds_on, [&](int below) { return features[below]; });
}

Features SynchronizationSpace::without(Features features, std::size_t feature) const {
  features.reset(feature);
  for (std::size_t later = feature + 1; later < size(); ++later) {
    if (std::ranges::any_of(features_[later].builds_on, [&](int below) { return !features[below]; }))
      features.reset(later);
  }
  return features;
}

std::optional<litmus::Instruction> SynchronizationSpace::instruction(int piece, std::size_t spot,
                                                                     const Features& features) const {
  const Piece& whole = pieces_[piece];
  litmus::Instruction result = whole.spots[spot].instruction;
  const bool is_fence = result.op == Op::Fence;
  const auto has = [&](int feature) { return features[feature]; };
  const auto orders_memory = [&](int feature) {
    return features_[feature].aspect <= Aspect::Sc && features_[feature].aspect >= Aspect::Strong;
  };
  // Start from the weakest form, and apply each feature in turn.
  if (std::ranges::any_of(whole.features, orders_memory)) result.order = Order::Relaxed;
  if (!whole.features.empty() && !litmus::form_of(whole.spots[spot].instruction).scopes.empty()) {
    result.scope = Scope::Cta;
  }
  for (const int index : whole.features) {
    const Feature& feature = features_[index];
    switch (feature.aspect) {
      case Aspect::Present:
        if (!has(index)) return std::nullopt;
        [[fallthrough]];
      case Aspect::GroupsLeft:
        if (has(index) && is_group_wait(result.op)) result.operands = {litmus::Operand::of_constant(feature.value)};
        break;
      case Aspect::Strong:
        if (has(index)) break;
        result.order = Order::Weak;
        result.scope = Scope::None;
        break;
      case Aspect::Acquires:
        if (has(index)) result.order = Order::Acquire;
        break;
      case Aspect::Releases:
        if (has(index)) result.order = result.order == Order::Acquire ? Order::AcqRel : Order::Release;
        break;
      case Aspect::Sc:
        if (has(index)) result.order = Order::Sc;
        break;
      case Aspect::Scope:
        if (has(index)) result.scope = static_cast<Scope>(feature.value);
        break;
      case Aspect::CoversWrites: result.read_only = !has(index); break;
      case Aspect::Commits:
        result.op = has(index) ? Op::CpAsyncWaitAll : Op::CpAsyncWaitGroup;
        if (has(index)) result.operands.clear();
        break;
    }
  }
  if (whole.scope_from != kNone) result.scope = instruction(whole.scope_from, 0, features)->scope;
  if (result.scope != Scope::None && on_host(test_, whole.spots[spot])) result.scope = Scope::Sys;
  if (is_fence && result.order == Order::Relaxed) return std::nullopt;
  set_order(result, result.order, result.scope);
  return result;
}

litmus::Test SynchronizationSpace::variant(const Features& features) const {
  struct Row {
    std::vector<litmus::Instruction> inserted;
    std::optional<litmus::Instruction> own;
  };
  std::vector<std::vector<Row>> rows(test_.threads.size());
  for (std::size_t thread = 0; thread < rows.size(); ++thread) {
    for (const litmus::Instruction& own : test_.threads[thread].code) rows[thread].push_back({.own = own});
    rows[thread].emplace_back();
  }
  for (int piece = 0; piece < static_cast<int>(pieces_.size()); ++piece) {
    for (std::size_t spot = 0; spot < pieces_[piece].spots.size(); ++spot) {
      Row& row = rows[pieces_[piece].spots[spot].thread][pieces_[piece].spots[spot].index];
      std::optional<litmus::Instruction> chosen = instruction(piece, spot, features);
      if (!pieces_[piece].inserted) {
        row.own = std::move(chosen);
      } else if (chosen) {
        row.inserted.push_back(std::move(*chosen));
      }
    }
  }
  litmus::Test result = test_;
  for (std::size_t thread = 0; thread < rows.size(); ++thread) {
    std::vector<litmus::Instruction>& code = result.threads[thread].code;
    code.clear();
    for (Row& row : rows[thread]) {
      std::ranges::move(row.inserted, std::back_inserter(code));
      if (row.own) code.push_back(std::move(*row.own));
    }
  }
  return result;
}

}  // namespace fenceline::repair
