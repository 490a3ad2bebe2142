#pragma once

#include <algorithm>
#include <vector>

namespace fenceline {

// One from each in turn, and then the rest of the longer.
template <typename Item>
std::vector<Item> interleaved(const std::vector<Item>& first, const std::vector<Item>& second) {
  std::vector<Item> items;
  for (std::size_t at = 0; at < std::max(first.size(), second.size()); ++at) {
    if (at < first.size()) items.push_back(first[at]);
    if (at < second.size()) items.push_back(second[at]);
  }
  return items;
}

}  // namespace fenceline
