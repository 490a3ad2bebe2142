#include "runner/capture/recorder/page_edges.h"

#include <utility>

// NOLINTBEGIN(performance-no-int-to-ptr)
namespace fenceline::runner::capture {

void PageEdges::remember(const Ranges& bytes) {
  copies_.clear();
  for (const Range& range : bytes)
    copies_[range.lower()].assign(reinterpret_cast<const char*>(range.lower()), range.upper() - range.lower());
}

Ranges PageEdges::changed() {
  Ranges bytes;
  for (auto& [address, copy] : copies_) {
    for (std::size_t at = 0; at < copy.size(); ++at) {
      const char now = *reinterpret_cast<const char*>(address + at);
      if (std::exchange(copy[at], now) != now) bytes += Range(address + at, address + at + 1);
    }
  }
  return bytes;
}

}  // namespace fenceline::runner::capture
// NOLINTEND(performance-no-int-to-ptr)
