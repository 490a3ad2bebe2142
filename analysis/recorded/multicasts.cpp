#include "analysis/recorded/multicasts.h"

#include <algorithm>

namespace fenceline::recorded {

// An imported handle is first met when it is used.
Multicasts::Object& Multicasts::object_of(recording::Handle handle) {
  Object*& object = by_handle_[handle];
  if (object == nullptr) object = &objects_.emplace_back();
  return *object;
}

void Multicasts::note(const recording::Action& action) {
  if (const auto* create = std::get_if<recording::CreateMemory>(&action)) {
    by_handle_[create->handle] = &objects_.emplace_back(Object{create->multicast_gpus});
  } else if (const auto* map = std::get_if<recording::MapMemory>(&action)) {
    object_of(map->handle).last_mapping = *map;
    mappings_[map->address] = {*map, &object_of(map->handle)};
  } else if (const auto* bind = std::get_if<recording::BindMulticast>(&action)) {
    object_of(bind->multicast).bindings.push_back({*bind, bind->memory == 0 ? nullptr : &object_of(bind->memory)});
  } else if (const auto* allocate = std::get_if<recording::Allocate>(&action)) {
    mappings_.erase(mappings_.lower_bound(allocate->address),
                    mappings_.lower_bound(allocate->address + allocate->bytes));
  }
}

std::optional<std::vector<Address>> Multicasts::copies_of(const Allocation& allocation) const {
  const auto first = mappings_.lower_bound(allocation.address);
  const auto end = mappings_.lower_bound(allocation.end());
  const auto is_multicast = [](const auto& entry) {
    return entry.second.object->gpus != 0 || !entry.second.object->bindings.empty();
  };
  if (std::none_of(first, end, is_multicast)) return std::nullopt;
  const auto& [map, object] = first->second;
  std::vector<Address> copies;
  if (std::next(first) != end || map.address != allocation.address) return copies;
  for (const auto& [bind, memory] : object->bindings) {
    if (map.offset < bind.offset || map.offset + map.bytes > bind.offset + bind.bytes) continue;
    const std::uint64_t start = bind.memory_offset + map.offset - bind.offset;
    if (memory == nullptr) {
      copies.push_back(start);
    } else if (const auto& own = memory->last_mapping;
               own && own->offset <= start && start + map.bytes <= own->offset + own->bytes) {
      copies.push_back(own->address + start - own->offset);
    }
  }
  if (copies.size() != object->gpus) copies.clear();
  return copies;
}

}  // namespace fenceline::recorded
