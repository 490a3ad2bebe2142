// Which volatile accesses serve as flags. The model calls them all relaxed, but kernels use volatile for data, and
// there it races like a plain access. A flag is a load that decides whether a loop goes on or the thread leaves, and a
// store that such a load looks for.
#pragma once

#include <boost/container/flat_set.hpp>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analysis/race/clock.h"

namespace fenceline::race {

class VolatileRoles {
 public:
  // Every volatile access is a flag.
  VolatileRoles() = default;
  // For each op: whether it is volatile, and whether its result keeps a thread in a loop or in the kernel.
  VolatileRoles(std::vector<bool> is_volatile, std::vector<bool> polls);

  bool empty() const { return is_data_.empty(); }
  bool is_data(std::uint32_t op) const { return !is_data_.empty() && is_data_[op]; }
  // For each word of a strong or volatile access.
  void note(std::uint32_t op, const MemoryAccess& access, Place place);
  // For a strong read by another kernel.
  void note_poll(Place place);
  // Ends a run. If it showed that some store is a flag, that run took it for data and must be repeated.
  bool learn();

 private:
  struct Word {
    bool is_polled = false;
    boost::container::flat_set<std::uint32_t> stores;
  };

  std::vector<bool> is_data_;
  std::vector<bool> polls_;
  std::unordered_map<Place, Word> words_;
};

}  // namespace fenceline::race
