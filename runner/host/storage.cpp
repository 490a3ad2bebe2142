#include "runner/host/storage.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace fenceline::runner::host {
namespace {

using cuda::check;
using litmus::Space;

constexpr std::size_t kMiB = 1 << 20;
constexpr std::size_t kTailBytes = 128;  // the word's cache line, and room for a bulk copy of it
constexpr std::size_t kLongestHostCopy = 4 * kMiB;
constexpr std::size_t kLongestDeviceCopy = 256 * kMiB;  // several times any L2 cache
// The driver packs smaller allocations into shared blocks; these stay apart, with attributes of their own.
constexpr std::size_t kLeastAllocation = 2 * kMiB;

constexpr unsigned kPortable = 1;
constexpr unsigned kDeviceMapped = 2;
constexpr int kSyncMemops = 6;
constexpr int kPoolReleaseThreshold = 4;

void* allocate_page_locked(std::size_t bytes, unsigned flags, Cleanup& cleanup) {
  void* memory = nullptr;
  check(calls().allocate_pinned(&memory, bytes, flags), "cuMemHostAlloc");
  cleanup.add([memory] { calls().free_pinned(memory); });
  return memory;
}

template <typename Predicate>
bool some_instruction_on(const litmus::Test& test, int location, const Predicate& is_wanted) {
  return std::ranges::any_of(fenceline::host::all_places(test), [&](Place place) {
    const litmus::Instruction& instruction = fenceline::host::at(test, place);
    return (instruction.location == location || instruction.source == location) && is_wanted(instruction);
  });
}

}  // namespace

void* allocate_mapped(std::size_t bytes, Cleanup& cleanup) {
  return std::memset(allocate_page_locked(bytes, kPortable | kDeviceMapped, cleanup), 0, bytes);
}

Storage::Storage(const Plan& plan, const Gpus& gpus, Handle own_stream)
    : plan_(plan), gpus_(gpus), own_stream_(own_stream), cells_(plan.test.locations.size()) {
  for (int location = 0; location < std::ssize(cells_); ++location) {
    const litmus::Location& declared = plan.test.locations[location];
    if (declared.space == Space::Shared) continue;
    if (some_instruction_on(plan.test, location, fenceline::host::is_allocation_call)) {
      create_pool(location);
      continue;
    }
    Cell& cell = cells_[location];
    cell.capacity = capacity_wanted(location);
    const std::size_t bytes = std::max(cell.capacity, declared.sync_memops ? kLeastAllocation : kTailBytes);
    const Pointer start = allocate(location, bytes);
    cell.word = start + bytes - kTailBytes;
    const unsigned enabled = 1;
    if (declared.sync_memops)
      check(calls().set_pointer_attribute(&enabled, kSyncMemops, start), "cuPointerSetAttribute");
  }
  gpus.select(0);
}

Pointer Storage::range_start(int location, std::size_t bytes) const {
  return bytes == sizeof(litmus::Value) ? address(location) : address(location) + kTailBytes - bytes;
}

std::size_t Storage::capacity_wanted(int location) const {
  if (!some_instruction_on(plan_.test, location, fenceline::host::is_copy) &&
      !some_instruction_on(plan_.test, location, fenceline::host::is_memset)) {
    return sizeof(litmus::Value);
  }
  const std::size_t share = gpus_.info(plan_.gpu_of_location[location]).memory_bytes / 4 / cells_.size();
  const bool on_host = fenceline::host::is_host_memory(plan_.test.locations[location]);
  return std::min(on_host ? kLongestHostCopy : kLongestDeviceCopy, std::bit_floor(share));
}

Pointer Storage::allocate(int location, std::size_t bytes) {
  switch (plan_.test.locations[location].space) {
    case Space::Pageable: return address_of(pageable_.emplace_back(bytes).data());
    case Space::Pinned: return address_of(allocate_page_locked(bytes, kPortable, cleanup_));
    case Space::Mapped: return address_of(allocate_mapped(bytes, cleanup_));
    default: break;
  }
  gpus_.select(plan_.gpu_of_location[location]);
  Pointer start = 0;
  check(cuda::driver().allocate(&start, bytes), "cuMemAlloc");
  cleanup_.add([start] { cuda::driver().free(start); });
  return start;
}

// A pool of its own that never shrinks gives the location the same address time after time, and keeps it mapped.
// A use outside the allocation then meets wrong data, as it does in production, and not a fault.
void Storage::create_pool(int location) {
  const int home = plan_.gpu_of_location[location];
  if (!gpus_.has_memory_pools(home)) cannot_run("this GPU or driver has no stream-ordered allocator");
  Cell& cell = cells_[location];
  const PoolProperties properties{.place = {.device = gpus_.device(home)}};
  gpus_.select(0);
  check(calls().create_pool(&cell.pool, &properties), "cuMemPoolCreate");
  cleanup_.add([this, &cell] {
    for (const Pointer allocation : cell.allocations) calls().free_async(allocation, own_stream_);
    calls().synchronize_stream(own_stream_);
    calls().destroy_pool(cell.pool);
  });
  std::uint64_t never = std::numeric_limits<std::uint64_t>::max();
  check(calls().set_pool_attribute(cell.pool, kPoolReleaseThreshold, &never), "cuMemPoolSetAttribute");
  for (int peer = 0; peer < gpus_.count(); ++peer) {
    const PoolAccess access{.place = {.device = gpus_.device(peer)}};
    if (peer != home) check(calls().set_pool_access(cell.pool, &access, 1), "cuMemPoolSetAccess");
  }
  cell.starts_allocated = !fenceline::host::first_allocation(plan_.test, location);
  allocate_async(location, own_stream_);
}

void Storage::allocate_async(int location, Handle stream) {
  Cell& cell = cells_[location];
  const std::lock_guard guard(cell.lock);
  Pointer allocation = 0;
  check(calls().allocate_async(&allocation, kTailBytes, cell.pool, stream), "cuMemAllocFromPoolAsync");
  cell.allocations.push_back(allocation);
  cell.word.store(allocation, std::memory_order_relaxed);
  check(calls().fill_words_async(allocation, plan_.test.locations[location].initial, 1, stream), "cuMemsetD32Async");
}

bool Storage::free_async(int location, Handle stream) {
  Cell& cell = cells_[location];
  const std::lock_guard guard(cell.lock);
  if (cell.allocations.empty() || cell.allocations.back() != address(location)) return false;
  check(calls().fill_words_async(address(location), fenceline::host::kFreedValue, 1, stream), "cuMemsetD32Async");
  check(calls().free_async(address(location), stream), "cuMemFreeAsync");
  cell.allocations.pop_back();
  return true;
}

void Storage::restore_allocations() {
  bool changed = false;
  for (int location = 0; location < std::ssize(cells_); ++location) {
    Cell& cell = cells_[location];
    const bool as_at_start =
        cell.starts_allocated ? cell.allocations == std::vector{address(location)} : cell.allocations.empty();
    if (cell.pool == nullptr || as_at_start) continue;
    for (; !cell.allocations.empty(); cell.allocations.pop_back()) {
      check(calls().free_async(cell.allocations.back(), own_stream_), "cuMemFreeAsync");
    }
    if (cell.starts_allocated) allocate_async(location, own_stream_);
    changed = true;
  }
  if (changed) check(calls().synchronize_stream(own_stream_), "cuStreamSynchronize");
}

}  // namespace fenceline::runner::host
