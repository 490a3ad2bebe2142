// The calls, structures and numbers that CUDA's driver API and HIP's runtime have in common.
#pragma once

#include <array>
#include <cstddef>

#include "runner/cuda/driver.h"

namespace fenceline::runner::host {

using cuda::Handle;
using cuda::Pointer;
using cuda::Result;

struct MemoryPlace {
  int type = 1;  // CU_MEM_LOCATION_TYPE_DEVICE
  int device = 0;
};

struct PoolProperties {
  int type = 1;  // CU_MEM_ALLOCATION_TYPE_PINNED
  int handle_types = 0;
  MemoryPlace place;
  void* security_attributes = nullptr;
  std::array<unsigned char, 64> unused{};
};

struct PoolAccess {
  MemoryPlace place;
  int flags = 3;  // CU_MEM_ACCESS_FLAGS_PROT_READWRITE
};

struct Calls {
  Result (*synchronize)();
  Result (*get_function)(Handle* function, Handle module, const char* name);
  decltype(cuda::Driver::launch) launch;
  Result (*free)(Pointer address);
  Result (*fill_words)(Pointer to, unsigned word, std::size_t words);
  Result (*upload)(Pointer to, const void* from, std::size_t bytes);
  Result (*download)(void* to, Pointer from, std::size_t bytes);
  Handle legacy_stream;
  int peer_atomics_attribute;

  Result (*can_access_peer)(int* can, int device, int peer);
  Result (*peer_attribute)(int* value, int attribute, int device, int peer);

  Result (*create_stream)(Handle* stream, unsigned flags);
  Result (*destroy_stream)(Handle stream);
  Result (*synchronize_stream)(Handle stream);
  Result (*wait_for_event)(Handle stream, Handle event, unsigned flags);
  Result (*destroy_event)(Handle event);
  Result (*record_event)(Handle event, Handle stream);
  Result (*synchronize_event)(Handle event);

  Result (*free_pinned)(void* memory);
  Result (*set_pointer_attribute)(const void* value, int attribute, Pointer address);

  Result (*copy_on_device)(Pointer to, Pointer from, std::size_t bytes);
  Result (*copy_on_host)(Pointer to, Pointer from, std::size_t bytes);
  Result (*copy_on_device_async)(Pointer to, Pointer from, std::size_t bytes, Handle stream);
  Result (*copy_on_host_async)(Pointer to, Pointer from, std::size_t bytes, Handle stream);
  Result (*upload_async)(Pointer to, const void* from, std::size_t bytes, Handle stream);
  Result (*download_async)(void* to, Pointer from, std::size_t bytes, Handle stream);
  Result (*fill_words_async)(Pointer to, unsigned word, std::size_t words, Handle stream);

  // Null before CUDA 11.2.
  Result (*create_pool)(Handle* pool, const PoolProperties* properties);
  Result (*destroy_pool)(Handle pool);
  Result (*set_pool_attribute)(Handle pool, int attribute, void* value);
  Result (*set_pool_access)(Handle pool, const PoolAccess* access, std::size_t count);
  Result (*allocate_async)(Pointer* address, std::size_t bytes, Handle pool, Handle stream);
  Result (*free_async)(Pointer address, Handle stream);
};

// Under unified addressing, host memory has one address for the host and for every GPU.
inline Pointer address_of(const void* memory) { return reinterpret_cast<Pointer>(memory); }
// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
inline void* memory_at(Pointer address) { return reinterpret_cast<void*>(address); }

inline Handle per_thread_stream() { return memory_at(2); }

}  // namespace fenceline::runner::host
