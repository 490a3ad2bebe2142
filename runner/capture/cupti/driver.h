// The driver's functions and structures that the recorder uses itself. Names and layouts are those of cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

using recording::Address;
using recording::Handle;

inline constexpr int kNotReady = 600;
inline constexpr int kNotFound = 500;

// Null if this driver is too old to have it.
void* driver_function(const char* name);

// Returns its CUresult. The arguments must have the sizes that it takes.
template <typename... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver_function(name));
  return function != nullptr ? function(arguments...) : kNotFound;
}

struct LaunchAttribute {
  enum Id : int { Cooperative = 2, Cluster = 4, Programmatic = 6, ProgrammaticEvent = 7, CompletionEvent = 12 };

  Id id;
  alignas(8) std::array<std::uint32_t, 16> value;
};

struct LaunchConfig {
  Extent grid;
  Extent block;
  std::uint32_t shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  std::uint32_t attribute_count;
};

struct KernelNodeParameters {
  Handle function;
  Extent grid;
  Extent block;
  std::uint32_t shared_bytes;
  void** parameters;
  void** extra;
  Handle kernel;
  Handle context;
};

struct MemsetNodeParameters {
  Address to;
  std::size_t pitch;
  std::uint32_t value;
  std::uint32_t element_bytes;
  std::size_t width;
  std::size_t height;
};

struct AllocationNodeParameters {
  std::array<std::uint64_t, 13> pool_and_access;
  std::size_t bytes;
  Address address;
};

struct GraphEdge {
  std::uint8_t from_port;  // 0 for the end of the node
  std::uint8_t to_port;
  std::uint8_t type;  // 1 for a programmatic one
  std::array<std::uint8_t, 5> reserved;
};

struct CopyMemory {
  enum Type : int { Host = 1, Array = 3 };

  Type type;
  Address host;
  Address device;
  Handle array;
};

struct Copy2d {
  struct Side {
    std::size_t x, y;
    CopyMemory memory;
    std::size_t pitch;
  };

  Side from, to;
  std::size_t bytes, rows;
};

// Also CUDA_MEMCPY3D_PEER.
struct Copy3d {
  struct Side {
    std::size_t x, y, z, level;
    CopyMemory memory;
    Handle context;
    std::size_t pitch, height;
  };

  Side from, to;
  std::size_t bytes, rows, slices;
};

static_assert(sizeof(LaunchAttribute) == 72 && sizeof(LaunchConfig) == 56 && sizeof(KernelNodeParameters) == 72 &&
              sizeof(MemsetNodeParameters) == 40 && sizeof(AllocationNodeParameters) == 120 && sizeof(GraphEdge) == 8 &&
              sizeof(Copy2d) == 128 && sizeof(Copy3d) == 200);

recording::Copy copy_of(const Copy2d& copy);
recording::Copy copy_of(const Copy3d& copy);

// Waits until work queued now could start. False if that takes long, as when it waits for something still to be queued.
bool wait_for_turn(Handle stream);

// Reads through a stream of its own, so that it waits for no other work.
bool read_from_gpu(Address address, char* bytes, std::size_t count);

}  // namespace fenceline::runner::capture
