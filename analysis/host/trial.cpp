#include "analysis/host/trial.h"

#include <algorithm>
#include <map>
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Order;
using litmus::Scope;

bool is_strong_operation(const Instruction& instruction) {
  return (is_access_or_fence(instruction.op) || traits_of(instruction.op).group == litmus::Group::Mbarrier) &&
         instruction.order != Order::Weak;
}

// From the weakest to the strongest, starting with its own.
std::vector<Order> orders_from(const Instruction& instruction) {
  const Order own = instruction.order;
  if (own == Order::AcqRel || own == Order::Sc) return {own};
  if (instruction.op == Op::Load || instruction.op == Op::MbarrierWait) return {own, Order::Acquire};
  if (instruction.op == Op::Store || instruction.op == Op::Reduction || instruction.op == Op::MbarrierArrive)
    return {own, Order::Release};
  if (own == Order::Relaxed) return {own, Order::Acquire, Order::Release, Order::AcqRel};
  return {own, Order::AcqRel};
}

std::vector<Scope> scopes_from(const Instruction& instruction) {
  if (instruction.mbarrier != litmus::kNone) return {instruction.scope, Scope::Cluster};
  if (instruction.scope == Scope::Sys) return {Scope::Sys};
  return {instruction.scope, Scope::Gpu, Scope::Sys};
}

}  // namespace

bool Trials::is_gone(const Conflict& conflict, const litmus::Test& edited) {
  const Exploration after = explore(edited, limits_);
  limits_.states -= std::min(limits_.states, after.states);
  return after.is_complete() && !after.races.contains(conflict) && !after.tolerated.contains(conflict) &&
         !after.unallocated.contains(conflict) && !after.shared_handles.contains(conflict) &&
         after.executed.contains(conflict.first.site) && after.executed.contains(conflict.second.site) &&
         (after.hangs.empty() || !original_.hangs.empty());
}

bool Trials::removes(const Conflict& conflict, const std::vector<Change>& changes) {
  litmus::Test edited = test_;
  Conflict moved = conflict;
  for (const Change& change : changes) {
    std::vector<Instruction>& code = edited.threads[change.site.thread].code;
    if (!change.inserts) {
      code[change.site.index] = change.instruction;
      continue;
    }
    code.insert(code.begin() + change.site.index, change.instruction);
    for (Site* site : {&moved.first.site, &moved.second.site}) {
      if (site->thread == change.site.thread && site->index >= change.site.index) ++site->index;
    }
  }
  return is_gone(moved, edited);
}

bool Trials::removes_with_private_handles(const Conflict& conflict) {
  litmus::Test edited = test_;
  std::map<int, int> owners;
  std::map<std::pair<int, int>, int> copies;  // by handle and thread
  for (const Site site : all_sites(test_)) {
    int& handle = edited.threads[site.thread].code[site.index].handle;
    if (handle == litmus::kNone || owners.emplace(handle, site.thread).first->second == site.thread) continue;
    const auto [copy, is_new] = copies.emplace(std::pair(handle, site.thread), edited.handles.size());
    if (is_new) edited.handles.push_back(test_.handles[handle]);
    handle = copy->second;
  }
  return !copies.empty() && is_gone(conflict, edited);
}

std::vector<Change> Trials::fewest_upgrades(const Conflict& conflict) {
  std::vector<Change> changes;
  for (const Site site : all_sites(test_)) {
    Instruction strongest = at(test_, site);
    if (!is_strong_operation(strongest)) continue;
    strongest.order = orders_from(strongest).back();
    strongest.scope = scopes_from(strongest).back();
    if (strongest != at(test_, site)) changes.push_back({site, strongest});
  }
  if (changes.empty() || !removes(conflict, changes)) return {};

  const auto weaken = [&](auto& field, const auto& ladder) {
    const auto strongest = field;
    for (const auto step : ladder) {
      field = step;
      if (step == strongest || removes(conflict, changes)) return;
    }
  };
  for (Change& change : changes) {
    weaken(change.instruction.order, orders_from(at(test_, change.site)));
    weaken(change.instruction.scope, scopes_from(at(test_, change.site)));
  }
  for (Change& change : changes) set_order(change.instruction, change.instruction.order, change.instruction.scope);
  std::erase_if(changes, [&](const Change& change) { return change.instruction == at(test_, change.site); });
  return changes;
}

}  // namespace fenceline::host
