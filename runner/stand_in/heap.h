// The memory that the program has from CUDA. Its bytes live in the program's process, where kernels work on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "analysis/interpreter/memory.h"
#include "runner/stand_in/devices.h"

namespace fenceline::runner::stand_in {

using recording::MemoryKind;

struct Pool {
  int device = 0;
  PerDevice<bool> is_reached{};
  std::map<int, std::uint64_t> settings;  // by cudaMemPoolAttr
  std::uint64_t used_bytes = 0;
  std::uint64_t most_used_bytes = 0;
};

struct Allocation {
  recording::Allocate description;
  int device = 0;
  // Never the program's own view unless it is registered: the recorder may have protected that.
  std::shared_ptr<std::byte> storage;
  std::shared_ptr<Pool> pool;
  unsigned flags = 0;
  bool is_registered = false;
  bool is_constant = false;
  bool is_of_graph = false;  // each launch of its graph allocates it anew
  bool is_freed = false;
  PerDevice<interpreter::Place> places{};  // 0 where the device cannot reach it

  bool is_on_device() const {
    return description.kind != MemoryKind::Pinned && description.kind != MemoryKind::Managed;
  }
};

class Heap {
 public:
  // Gives it storage and an address, unless it is registered.
  Allocation& add(Allocation allocation);
  void remove(Address address);
  // As a pool does, it keeps the memory for a while, so a use after the free runs and can be judged.
  void retire(Address address);
  std::vector<Address> addresses_of(int device) const;

  // The one that holds the address, or null.
  Allocation* find(Address address);
  bool overlaps(Address address, std::uint64_t bytes) const;
  // Where the stand-in finds the bytes, be they pageable. Throws if they leave their allocation, or are freed.
  std::byte* bytes_at(Address address, std::uint64_t bytes);
  bool is_freed_device_memory(Address address);
  std::uint64_t used_bytes(int device) const { return used_bytes_[device]; }

  // Holds what the device can reach.
  interpreter::Memory& memory_of(int device) { return memories_[device]; }
  // After peer access or a pool's access has changed.
  void update_reach();

 private:
  Address reserve_device_addresses(std::uint64_t bytes);
  void set_reach(Allocation& allocation, int device, bool is_reached);
  void update_reach(Allocation& allocation);

  std::map<Address, Allocation> allocations_;
  PerDevice<interpreter::Memory> memories_;
  PerDevice<std::uint64_t> used_bytes_{};
  std::map<Address, Address> arenas_;  // from each one's start to the end of what has been given out
  Address last_arena_ = 0;
  std::deque<Address> retired_;
  std::uint64_t retired_bytes_ = 0;
};

}  // namespace fenceline::runner::stand_in
