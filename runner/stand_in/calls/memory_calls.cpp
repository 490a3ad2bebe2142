// Allocations, pools, and what is known of a pointer.
#include <algorithm>
#include <cstring>
#include <span>

#include "runner/stand_in/allocating.h"
#include "runner/stand_in/calls/structs.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr std::size_t kPitchUnit = 512;

// The start of cudaPointerAttributes.
struct PointerFacts {
  int type, device;
  Address on_device, on_host;
};

// Of CUpointer_attribute.
enum class PointerAttribute : int {
  Context = 1,
  Type,
  OnDevice,
  OnHost,
  Buffer = 7,
  IsManaged,
  Device,
  Start = 11,
  Bytes,
  IsMapped,
};

// Of cudaMemPoolAttr. Those before the threshold are ints.
enum PoolAttribute { kReleaseThreshold = 4, kReservedNow, kReservedMost, kUsedNow, kUsedMost };

Address allocate_rows(std::size_t* pitch, std::size_t row_bytes, std::size_t rows) {
  given(pitch) = (row_bytes + kPitchUnit - 1) / kPitchUnit * kPitchUnit;
  require(rows == 0 || *pitch <= kDeviceBytes / rows, Status::OutOfMemory);
  return allocate(*pitch * rows, MemoryKind::Device);
}

const Allocation& holding(Address address) { return given(the<Heap>().find(address)); }

const Allocation& host_memory_at(Address address) {
  require(!holding(address).is_on_device());
  return holding(address);
}

// The stand-in's memory has one home, so advice and prefetches change nothing.
void accept_hint(Address address, std::size_t bytes) {
  require(holding(address).description.kind == MemoryKind::Managed);
  the<Heap>().bytes_at(address, bytes);
}

PointerFacts facts_of(Address address) {
  const Allocation* const allocation = the<Heap>().find(address);
  if (allocation == nullptr) return {0, -2, 0, address};
  const MemoryKind kind = allocation->description.kind;
  return {kind == MemoryKind::Pinned    ? 1
          : kind == MemoryKind::Managed ? 3
                                        : 2,
          allocation->device, address, allocation->is_on_device() ? 0 : address};
}

void write_pointer_attribute(void* result, PointerAttribute attribute, Address address) {
  using enum PointerAttribute;
  const auto put = [&](auto value) { std::memcpy(&given(static_cast<char*>(result)), &value, sizeof value); };
  const Allocation* const found = the<Heap>().find(address);
  const Allocation& allocation = found != nullptr ? *found : Allocation{};
  const PointerFacts facts = found != nullptr ? facts_of(address) : PointerFacts{0, -2};
  switch (attribute) {
    case Context: return put(found != nullptr ? primary_context(facts.device) : 0);
    case Type: return put(std::min(facts.type, 2));
    case OnDevice: return put(facts.on_device);
    case OnHost: return put(facts.on_host);
    case IsManaged: return put(allocation.description.kind == MemoryKind::Managed ? 1 : 0);
    case Device: return put(facts.device);
    case Buffer:
    case Start: return put(allocation.description.address);
    case Bytes: return put(allocation.description.bytes);
    case IsMapped: return put(found != nullptr);
  }
  lacks("pointer attribute " + std::to_string(static_cast<int>(attribute)));
}

void set_pool_attribute(Pool& pool, int attribute, const void* value) {
  require(value != nullptr && attribute >= 1 && attribute <= kUsedMost && attribute != kReservedNow &&
          attribute != kUsedNow);
  if (attribute > kReleaseThreshold) pool.most_used_bytes = pool.used_bytes;
  std::memcpy(&pool.settings[attribute], value, attribute < kReleaseThreshold ? sizeof(int) : sizeof(std::uint64_t));
}

void write_pool_attribute(Pool& pool, int attribute, void* result) {
  require(result != nullptr && attribute >= 1 && attribute <= kUsedMost);
  const std::uint64_t value = attribute == kReservedNow || attribute == kUsedNow ? pool.used_bytes
                              : attribute > kReleaseThreshold
                                  ? pool.most_used_bytes
                                  : pool.settings.try_emplace(attribute, attribute < kReleaseThreshold).first->second;
  std::memcpy(result, &value, attribute < kReleaseThreshold ? sizeof(int) : sizeof value);
}

void grant_access(Pool& pool, std::span<const AccessGrant> grants) {
  for (const AccessGrant& grant : grants) pool.is_reached[device_at(grant.location)] = grant.flags != 0;
  the<Heap>().update_reach();
}

}  // namespace

// cudaChannelFormatDesc, which programs make before the texture calls that fail.
struct ChannelFormat {
  int x, y, z, w, kind;
};
FENCELINE_ENTRY ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return {x, y, z, w, kind}; }

// clang-format off
FENCELINE_CALL((cudaMalloc)(cuMemAlloc_v2), (Address* address, std::size_t bytes),
  given(address) = allocate(bytes, MemoryKind::Device))
FENCELINE_CALL((cudaMallocPitch)(cuMemAllocPitch_v2),
               (Address* address, std::size_t* pitch, std::size_t bytes, std::size_t rows),
  given(address) = allocate_rows(pitch, bytes, rows))
FENCELINE_CALL((cudaMalloc3D), (PitchedPointer* pointer, Size3 size),
  given(pointer) = {0, 0, size.bytes, size.rows};
  pointer->address = allocate_rows(&pointer->pitch, size.bytes, size.rows * size.slices))
FENCELINE_CALL((cudaMallocHost)(cuMemAllocHost_v2), (Address* address, std::size_t bytes),
  given(address) = allocate(bytes, MemoryKind::Pinned))
FENCELINE_CALL((cudaHostAlloc)(cuMemHostAlloc), (Address* address, std::size_t bytes, unsigned flags),
  given(address) = allocate(bytes, MemoryKind::Pinned, flags))
FENCELINE_CALL((cudaMallocManaged)(cuMemAllocManaged), (Address* address, std::size_t bytes, unsigned flags),
  given(address) = allocate(bytes, MemoryKind::Managed, flags))
FENCELINE_CALL((cudaHostRegister)(cuMemHostRegister_v2), (Address address, std::size_t bytes, unsigned flags),
  register_host_memory(address, bytes, flags))
FENCELINE_CALL((cudaFree)(cuMemFree_v2), (Address address), free_device_memory(address))
FENCELINE_CALL((cudaFreeHost)(cuMemFreeHost), (Address address), free_host_memory(address, false))
FENCELINE_CALL((cudaHostUnregister)(cuMemHostUnregister), (Address address), free_host_memory(address, true))
FENCELINE_CALL((cudaMemGetInfo)(cuMemGetInfo_v2), (std::size_t* unused, std::size_t* total),
  offer(unused, kDeviceBytes - the<Heap>().used_bytes(current_device()));
  offer(total, kDeviceBytes))

FENCELINE_CALL((cudaHostGetDevicePointer)(cuMemHostGetDevicePointer_v2),
               (Address* on_device, Address address, unsigned),
  host_memory_at(address);
  given(on_device) = address)
FENCELINE_CALL((cudaHostGetFlags)(cuMemHostGetFlags), (unsigned* flags, Address address),
  given(flags) = host_memory_at(address).flags)
FENCELINE_CALL((cudaPointerGetAttributes), (PointerFacts* facts, Address address), given(facts) = facts_of(address))
FENCELINE_CALL((cuPointerGetAttribute), (void* result, PointerAttribute attribute, Address address),
  holding(address);
  write_pointer_attribute(result, attribute, address))
FENCELINE_CALL((cuPointerGetAttributes),
               (unsigned count, PointerAttribute* attributes, void** results, Address address),
  for (unsigned at = 0; at < count; ++at) write_pointer_attribute(results[at], attributes[at], address))
FENCELINE_CALL((cuMemGetAddressRange_v2), (Address* start, std::size_t* bytes, Address address),
  offer(start, holding(address).description.address);
  offer(bytes, holding(address).description.bytes))

// The arguments that follow differ between versions.
FENCELINE_CALL((cudaMemAdvise)(cudaMemAdvise_v2)(cuMemAdvise)(cuMemAdvise_v2), (Address address, std::size_t bytes),
  accept_hint(address, bytes))
FENCELINE_STREAM_CALL((cudaMemPrefetchAsync)(cudaMemPrefetchAsync_v2)(cuMemPrefetchAsync)(cuMemPrefetchAsync_v2),
                      (Address address, std::size_t bytes),
  accept_hint(address, bytes))
FENCELINE_STREAM_CALL((cudaStreamAttachMemAsync)(cuStreamAttachMemAsync),
                      (Handle stream, Address address, std::size_t bytes),
  stream_named(stream);
  accept_hint(address, bytes))

FENCELINE_STREAM_CALL((cudaMallocAsync)(cuMemAllocAsync), (Address* address, std::size_t bytes, Handle stream),
  given(address) =
      allocate_in_stream(bytes, held<Pool>(current_pool(stream_named(stream).device)), stream_named(stream)))
FENCELINE_STREAM_CALL((cudaMallocFromPoolAsync)(cuMemAllocFromPoolAsync),
                      (Address* address, std::size_t bytes, Handle pool, Handle stream),
  given(address) = allocate_in_stream(bytes, held<Pool>(pool), stream_named(stream)))
FENCELINE_STREAM_CALL((cudaFreeAsync)(cuMemFreeAsync), (Address address, Handle stream),
  free_in_stream(address, stream_named(stream)))

FENCELINE_CALL((cudaDeviceGetDefaultMemPool)(cuDeviceGetDefaultMemPool), (Handle* pool, int device),
  given(pool) = default_pool(device))
FENCELINE_CALL((cudaDeviceGetMemPool)(cuDeviceGetMemPool), (Handle* pool, int device),
  given(pool) = current_pool(device))
FENCELINE_CALL((cudaDeviceSetMemPool)(cuDeviceSetMemPool), (int device, Handle pool),
  require(held<Pool>(pool)->device == device);
  current_pool(device) = pool)
FENCELINE_CALL((cudaMemPoolCreate)(cuMemPoolCreate), (Handle* pool, const PoolProperties* properties),
  given(pool) = new_pool(device_at(given(properties).location)))
FENCELINE_CALL((cudaMemPoolDestroy)(cuMemPoolDestroy), (Handle pool),
  require(pool != default_pool(held<Pool>(pool)->device));
  take_back<Pool>(pool))
FENCELINE_CALL((cudaMemPoolSetAttribute)(cuMemPoolSetAttribute), (Handle pool, int attribute, const void* value),
  set_pool_attribute(*held<Pool>(pool), attribute, value))
FENCELINE_CALL((cudaMemPoolGetAttribute)(cuMemPoolGetAttribute), (Handle pool, int attribute, void* value),
  write_pool_attribute(*held<Pool>(pool), attribute, value))
FENCELINE_CALL((cudaMemPoolSetAccess)(cuMemPoolSetAccess), (Handle pool, const AccessGrant* grants, std::size_t count),
  grant_access(*held<Pool>(pool), {grants, count}))
// A pool counts as reserved only what is in use, so there is nothing to trim.
FENCELINE_CALL((cudaMemPoolTrimTo)(cuMemPoolTrimTo), (Handle pool, std::size_t), held<Pool>(pool))
FENCELINE_CALL((cudaDeviceGraphMemTrim)(cuDeviceGraphMemTrim), (int device), checked_device(device))
// clang-format on

}  // namespace fenceline::runner::stand_in
