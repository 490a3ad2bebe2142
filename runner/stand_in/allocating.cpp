#include "runner/stand_in/allocating.h"

#include <algorithm>

#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::stand_in {
namespace {

Allocation& starting_at(Address address, Status otherwise = Status::InvalidValue) {
  Allocation* const allocation = the<Heap>().find(address);
  require(allocation != nullptr && allocation->description.address == address && !allocation->is_freed, otherwise);
  return *allocation;
}

void leave_pool(Allocation& allocation) {
  if (allocation.pool)
    allocation.pool->used_bytes -= std::min(allocation.description.bytes, allocation.pool->used_bytes);
}

void wait_and_remove(Address address, int device) {
  refuse_during_capture();
  the<Engine>().wait_for(the<Engine>().pending_on(device));
  capture::record(recording::Free{address}, device);
  the<Heap>().remove(address);
}

}  // namespace

Address allocate(std::size_t bytes, MemoryKind kind, unsigned flags) {
  const int device = current_device();
  refuse_during_capture();
  require(bytes != 0 || is_runtime_call());
  if (bytes == 0) return 0;
  const Allocation& allocation =
      the<Heap>().add({.description = {.bytes = bytes, .kind = kind}, .device = device, .flags = flags});
  capture::record(allocation.description, device);
  return allocation.description.address;
}

recording::Allocate allocate_for_graph(std::size_t bytes, const std::shared_ptr<Pool>& pool) {
  require(bytes != 0);
  return the<Heap>()
      .add({.description = {.bytes = bytes, .kind = MemoryKind::StreamOrdered},
            .device = pool->device,
            .pool = pool,
            .is_of_graph = true})
      .description;
}

Address allocate_in_stream(std::size_t bytes, const std::shared_ptr<Pool>& pool, Stream& stream) {
  if (bytes == 0) return 0;
  Allocation& allocation = the<Heap>().add({.description = {.bytes = bytes, .kind = MemoryKind::StreamOrdered},
                                            .device = pool->device,
                                            .pool = pool,
                                            .is_of_graph = stream.is_captured()});
  pool->most_used_bytes = std::max(pool->most_used_bytes, pool->used_bytes += bytes);
  const recording::Allocate description = allocation.description;
  submit(description, stream);
  return description.address;
}

void register_host_memory(Address address, std::size_t bytes, unsigned flags) {
  require(address != 0 && bytes != 0);
  require(!the<Heap>().overlaps(address, bytes), Status::AlreadyRegistered);
  const int device = current_device();
  the<Heap>().add(
      {.description = {address, bytes, MemoryKind::Pinned}, .device = device, .flags = flags, .is_registered = true});
  capture::record_registration(address, bytes, device);
}

void free_device_memory(Address address) {
  const int device = current_device();
  if (address == 0) return;
  Allocation& allocation = starting_at(address);
  const MemoryKind kind = allocation.description.kind;
  require(kind != MemoryKind::Pinned && allocation.description.module == 0);
  if (kind != MemoryKind::StreamOrdered)
    return wait_and_remove(address, allocation.is_on_device() ? allocation.device : device);
  leave_pool(allocation);
  capture::record(recording::Free{address}, allocation.device);
  the<Heap>().retire(address);
}

void free_host_memory(Address address, bool is_registered) {
  if (address == 0 && !is_registered) return;
  const Status otherwise = is_registered ? Status::NotRegistered : Status::InvalidValue;
  const Allocation& allocation = starting_at(address, otherwise);
  require(allocation.description.kind == MemoryKind::Pinned && allocation.is_registered == is_registered, otherwise);
  wait_and_remove(address, current_device());
}

void free_in_stream(Address address, Stream& stream) {
  if (address == 0) return;
  Allocation& allocation = starting_at(address);
  require(allocation.is_on_device() && allocation.description.module == 0);
  leave_pool(allocation);
  submit(recording::Free{address}, stream);
}

Handle new_pool(int device) { return hand_out(std::make_shared<Pool>(Pool{checked_device(device)})); }

Handle default_pool(int device) {
  static PerDevice<Handle> pools{};
  Handle& pool = pools[checked_device(device)];
  if (pool == 0) pool = new_pool(device);
  return pool;
}

Handle& current_pool(int device) {
  static PerDevice<Handle> pools{};
  Handle& pool = pools[checked_device(device)];
  if (!the<Handles<Pool>>().live.contains(pool)) pool = default_pool(device);
  return pool;
}

}  // namespace fenceline::runner::stand_in
