#include "analysis/race/volatile_roles.h"

#include <utility>

namespace fenceline::race {

VolatileRoles::VolatileRoles(std::vector<bool> is_volatile, std::vector<bool> polls)
    : is_data_(std::move(is_volatile)), polls_(std::move(polls)) {
  for (std::uint32_t op = 0; op < is_data_.size(); ++op) is_data_[op] = is_data_[op] && !polls_[op];
}

void VolatileRoles::note(std::uint32_t op, const MemoryAccess& access, Place place) {
  if (is_data_.empty()) return;
  if (access.reads && polls_[op]) words_[place].is_polled = true;
  if (access.writes && is_data_[op]) words_[place].stores.insert(op);
}

void VolatileRoles::note_poll(Place place) {
  if (!is_data_.empty()) words_[place].is_polled = true;
}

bool VolatileRoles::learn() {
  bool has_learnt = false;
  for (const auto& [place, word] : std::exchange(words_, {})) {
    if (!word.is_polled) continue;
    for (const std::uint32_t store : word.stores) is_data_[store] = false;
    has_learnt |= !word.stores.empty();
  }
  return has_learnt;
}

}  // namespace fenceline::race
