// Allocations as calls ask for them.
#pragma once

#include <cstddef>
#include <memory>

#include "runner/stand_in/heap.h"
#include "runner/stand_in/streams.h"

namespace fenceline::runner::stand_in {

// These give 0 for no bytes.
Address allocate(std::size_t bytes, MemoryKind kind, unsigned flags = 0);
Address allocate_in_stream(std::size_t bytes, const std::shared_ptr<Pool>& pool, Stream& stream);
// Has its address at once, and is recorded when the graph is launched.
recording::Allocate allocate_for_graph(std::size_t bytes, const std::shared_ptr<Pool>& pool);
void register_host_memory(Address address, std::size_t bytes, unsigned flags);

// Each waits for the device, but for that of stream-ordered memory.
void free_device_memory(Address address);
void free_host_memory(Address address, bool is_registered);
void free_in_stream(Address address, Stream& stream);

Handle new_pool(int device);
Handle default_pool(int device);
Handle& current_pool(int device);

}  // namespace fenceline::runner::stand_in
