// Keeps the memory that can steer a launch.
#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "runner/capture/recorder/process_state.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

using recording::Address;

constexpr std::uint64_t kPointersInFull = 8;
constexpr std::size_t kLeastRetriedBytes = 64 << 10;
constexpr std::uint64_t kShareBeforePointer = 64;  // of the bound, for a halo or a header

Steering steering_of(const recording::Launch& launch) {
  const Process process;
  const auto module = process->modules.find(launch.module);
  return module != process->modules.end() ? module->second.steering(launch, process->allocations) : Steering();
}

// Parts of a reserved range may have no memory behind them.
std::string readable_start_of(Address address, std::uint64_t most_bytes, const ReadMemory& read) {
  std::string bytes(most_bytes, '\0');
  while (!bytes.empty() && !read(address, bytes))
    bytes.resize(bytes.size() > kLeastRetriedBytes ? bytes.size() / 2 : 0);
  return bytes;
}

Range window_at(Address pointer, const recording::Allocate& allocation, std::uint64_t most_bytes) {
  const Address before = std::min(pointer - allocation.address, most_bytes / kShareBeforePointer);
  return {std::max(allocation.address, (pointer - before) / sizeof(Address) * sizeof(Address)),
          std::min(pointer + most_bytes, allocation.address + allocation.bytes)};
}

}  // namespace

std::vector<recording::Contents> steering_contents(const recording::Launch& launch, const ReadMemory& read,
                                                   std::uint64_t most_bytes) {
  if (!is_recording()) return {};
  std::vector<recording::Contents> contents;
  Ranges taken;
  std::uint64_t left = kPointersInFull * most_bytes;
  const Steering steering = steering_of(launch);
  for (std::deque pointers(steering.pointers.begin(), steering.pointers.end()); !pointers.empty() && left != 0;
       pointers.pop_front()) {
    const std::optional<recording::Allocate> allocation = allocation_at(pointers.front());
    if (!allocation) continue;
    for (const Range& part : Ranges(window_at(pointers.front(), *allocation, most_bytes)) - taken) {
      const std::string bytes = readable_start_of(part.lower(), std::min(part.upper() - part.lower(), left), read);
      taken += part;
      left -= bytes.size();
      const Process process;
      // Memory that the host can touch is named in any case, so that it is watched.
      for (const Address pointer : process->allocations.pointers_in(bytes)) {
        if (steering.is_indirect || host_can_touch(*process->allocations.at(pointer))) pointers.push_back(pointer);
      }
      if (recording::Blob blob = process->journal().store(bytes, false); !blob.empty())
        contents.push_back({part.lower(), std::move(blob)});
    }
  }
  return contents;
}

}  // namespace fenceline::runner::capture
