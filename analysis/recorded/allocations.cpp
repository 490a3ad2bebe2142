#include "analysis/recorded/allocations.h"

#include <iterator>

namespace fenceline::recorded {

Allocation& Allocations::add(recording::Allocate made, Caller caller) {
  Allocation& added = all_.emplace_back(Allocation{std::move(made), static_cast<int>(all_.size()), std::move(caller)});
  if (const Allocation* old = holding(added.address)) by_address_.erase(old->address);
  by_address_.erase(by_address_.lower_bound(added.address), by_address_.lower_bound(added.end()));
  by_address_[added.address] = &added;
  if (!added.name.empty()) variables_[{added.module, added.name}][added.caller.device] = &added;
  return added;
}

Allocation* Allocations::holding(Address address) const {
  const auto next = by_address_.upper_bound(address);
  return next != by_address_.begin() && address < std::prev(next)->second->end() ? std::prev(next)->second : nullptr;
}

const Allocation* Allocations::before(Address address) const {
  const auto next = by_address_.upper_bound(address);
  return next == by_address_.begin() ? nullptr : std::prev(next)->second;
}

const Allocation* Allocations::after(Address address) const {
  const auto next = by_address_.upper_bound(address);
  return next == by_address_.end() ? nullptr : next->second;
}

// A managed variable has one allocation for all devices.
const Allocation* Allocations::variable(recording::Handle module, const std::string& name, int device) const {
  const auto copies = variables_.find({module, name});
  if (copies == variables_.end()) return nullptr;
  if (const auto own = copies->second.find(device); own != copies->second.end()) return own->second;
  const Allocation* other = copies->second.begin()->second;
  return other->kind == recording::MemoryKind::Managed ? other : nullptr;
}

}  // namespace fenceline::recorded
