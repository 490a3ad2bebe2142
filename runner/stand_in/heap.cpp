#include "runner/stand_in/heap.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <new>
#include <utility>
#include <vector>

namespace fenceline::runner::stand_in {
namespace {

constexpr std::uint64_t kArenaBytes = 2 * kDeviceBytes;
constexpr std::uint64_t kDeviceAlignment = 512;
constexpr std::uint64_t kGapBytes = 4096;  // so that an overrun meets no neighbour
constexpr std::uint64_t kMostRetiredBytes = 256 << 20;
constexpr std::uint64_t kSpareBytes = 8;  // the interpreter watches whole words

std::byte* map_pages(std::uint64_t bytes, int protection, int flags, int file) {
  void* const start = mmap(nullptr, bytes, protection, flags, file, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(start);
}

// The same pages twice: for the program, and for the stand-in.
void map_for_host(Allocation& allocation) {
  const std::uint64_t bytes = allocation.description.bytes;
  const int file = memfd_create("fenceline", MFD_CLOEXEC);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&file, [](const int* open) { close(*open); });
  if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0) throw std::bad_alloc();
  std::byte* const view = map_pages(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file);
  allocation.description.address = address_of(view);
  allocation.storage.reset(map_pages(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file), [=](std::byte* storage) {
    munmap(storage, bytes);
    munmap(view, bytes);
  });
}

std::shared_ptr<std::byte> zeroed_bytes(std::uint64_t bytes) {
  void* const storage = std::calloc(bytes + kSpareBytes, 1);
  if (storage == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(storage), std::free};
}

}  // namespace

// No address is given out twice, and the host cannot touch any.
Address Heap::reserve_device_addresses(std::uint64_t bytes) {
  const std::uint64_t taken = (bytes + kGapBytes) / kDeviceAlignment * kDeviceAlignment;
  if (last_arena_ == 0 || arenas_[last_arena_] + taken > last_arena_ + kArenaBytes) {
    last_arena_ = address_of(map_pages(kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
    arenas_[last_arena_] = last_arena_;
  }
  return std::exchange(arenas_[last_arena_], arenas_[last_arena_] + taken);
}

Allocation& Heap::add(Allocation allocation) {
  recording::Allocate& description = allocation.description;
  if (allocation.is_registered) {
    allocation.storage.reset(std::bit_cast<std::byte*>(description.address), [](std::byte*) {});
  } else if (allocation.is_on_device()) {
    require(description.bytes <= kDeviceBytes - used_bytes_[allocation.device], Status::OutOfMemory);
    allocation.storage = zeroed_bytes(description.bytes);
    description.address = reserve_device_addresses(description.bytes);
    used_bytes_[allocation.device] += description.bytes;
  } else {
    require(description.bytes <= kDeviceBytes, Status::OutOfMemory);
    map_for_host(allocation);
  }
  const Address address = description.address;
  Allocation& added = allocations_[address] = std::move(allocation);
  update_reach(added);
  return added;
}

void Heap::remove(Address address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return;
  Allocation& allocation = found->second;
  for (int device = 0; device < kDevices; ++device) set_reach(allocation, device, false);
  if (allocation.is_freed) retired_bytes_ -= allocation.description.bytes + kGapBytes;
  if (allocation.is_on_device() && !allocation.is_freed) used_bytes_[allocation.device] -= allocation.description.bytes;
  allocations_.erase(found);
}

void Heap::retire(Address address) {
  for (; retired_bytes_ > kMostRetiredBytes; retired_.pop_front()) remove(retired_.front());
  Allocation* const allocation = find(address);
  if (allocation == nullptr || allocation->is_of_graph || std::exchange(allocation->is_freed, true)) return;
  used_bytes_[allocation->device] -= allocation->description.bytes;
  retired_.push_back(address);
  retired_bytes_ += allocation->description.bytes + kGapBytes;
}

std::vector<Address> Heap::addresses_of(int device) const {
  std::vector<Address> addresses;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.device == device && allocation.description.module == 0 && !allocation.is_freed)
      addresses.push_back(address);
  }
  return addresses;
}

Allocation* Heap::find(Address address) {
  const auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return nullptr;
  auto& [start, allocation] = *std::prev(next);
  return address - start < allocation.description.bytes ? &allocation : nullptr;
}

bool Heap::overlaps(Address address, std::uint64_t bytes) const {
  const auto next = allocations_.lower_bound(address + bytes);
  return next != allocations_.begin() && std::prev(next)->first + std::prev(next)->second.description.bytes > address;
}

bool Heap::is_freed_device_memory(Address address) {
  return find(address) == nullptr && std::ranges::any_of(arenas_, [&](const auto& arena) {
           return address >= arena.first && address < arena.second;
         });
}

std::byte* Heap::bytes_at(Address address, std::uint64_t bytes) {
  require(address != 0 && !is_freed_device_memory(address));
  const Allocation* const allocation = find(address);
  if (allocation == nullptr) return std::bit_cast<std::byte*>(address);
  const std::uint64_t offset = address - allocation->description.address;
  require(bytes <= allocation->description.bytes - offset);
  return allocation->storage.get() + offset;
}

void Heap::set_reach(Allocation& allocation, int device, bool is_reached) {
  interpreter::Memory& memory = memories_[device];
  interpreter::Place& place = allocation.places[device];
  const recording::Allocate& description = allocation.description;
  if (is_reached && place == 0) {
    place = memory.add_region({.name = description.name.empty() ? "its allocation" : description.name,
                               .bytes = description.bytes,
                               .is_constant = allocation.is_constant,
                               .storage = allocation.storage.get()});
    memory.map(description.address, place);
  } else if (!is_reached && place != 0) {
    memory.unmap(description.address);
    memory.remove_region(interpreter::region_of(std::exchange(place, 0)));
  }
}

void Heap::update_reach(Allocation& allocation) {
  for (int device = 0; device < kDevices; ++device) {
    const bool is_granted =
        allocation.pool ? allocation.pool->is_reached[device] : the<PerDevice<DeviceState>>()[device].reaches_peer;
    set_reach(allocation, device, !allocation.is_on_device() || allocation.device == device || is_granted);
  }
}

void Heap::update_reach() {
  for (auto& [address, allocation] : allocations_) update_reach(allocation);
}

}  // namespace fenceline::runner::stand_in
