#include "runner/capture/recorder/allocations.h"

#include <unistd.h>

#include <cstring>
#include <iterator>

namespace fenceline::runner::capture {

using recording::Address;
using recording::Allocate;

void Allocations::add(const Allocate& allocation, bool is_registered) {
  // A reset of the device frees with no word of each.
  if (const Allocate* stale = at(allocation.address)) remove(stale->address);
  live_.erase(live_.lower_bound(allocation.address), live_.lower_bound(allocation.address + allocation.bytes));
  live_[allocation.address] = allocation;
  if (!is_registered) return;
  const Address page = getpagesize();
  const Address end = allocation.address + allocation.bytes;
  edges_ +=
      Ranges(Range(allocation.address, end)) - Range((allocation.address + page - 1) / page * page, end / page * page);
}

void Allocations::remove(Address address) {
  if (const auto removed = live_.extract(address)) edges_ -= Range(address, address + removed.mapped().bytes);
}

const Allocate* Allocations::at(Address address) const {
  const auto after = live_.upper_bound(address);
  if (after == live_.begin()) return nullptr;
  const Allocate& allocation = std::prev(after)->second;
  return address - allocation.address < allocation.bytes ? &allocation : nullptr;
}

std::vector<Address> Allocations::pointers_in(std::string_view bytes) const {
  if (live_.empty()) return {};
  const Address least = live_.begin()->first;
  const Address end = live_.rbegin()->first + live_.rbegin()->second.bytes;
  std::vector<Address> pointers;
  for (std::size_t offset = 0; offset + sizeof(Address) <= bytes.size(); offset += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    if (word >= least && word < end && at(word) != nullptr) pointers.push_back(word);
  }
  return pointers;
}

std::vector<Address> Allocations::variables_of(recording::Handle module) const {
  std::vector<Address> variables;
  for (const auto& [address, allocation] : live_) {
    if (!allocation.name.empty() && allocation.module == module) variables.push_back(address);
  }
  return variables;
}

}  // namespace fenceline::runner::capture
