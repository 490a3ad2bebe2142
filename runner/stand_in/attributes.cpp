#include "runner/stand_in/attributes.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>

#include "runner/stand_in/devices.h"

namespace fenceline::runner::stand_in {
namespace {

// Those that are not 0.
enum class Attribute : int {
  Zero = 0,
  BlockThreads = 1,
  BlockX,
  BlockY,
  BlockZ,
  GridX,
  GridY,
  GridZ,
  BlockSharedBytes,
  ConstantBytes,
  WarpSize,
  Pitch,
  BlockRegisters,
  ClockKilohertz,
  TextureAlignment,
  OverlapsCopies,
  Multiprocessors,
  MapsHostMemory = 19,
  ConcurrentKernels = 31,
  PciBus = 33,
  MemoryKilohertz = 36,
  MemoryBusBits,
  L2Bytes,
  MultiprocessorThreads,
  CopyEngines,
  UnifiedAddressing,
  PitchAlignment = 51,
  Major = 75,
  Minor,
  StreamPriorities = 78,
  GlobalL1,
  LocalL1,
  MultiprocessorSharedBytes,
  MultiprocessorRegisters,
  ManagedMemory,
  SingleToDoubleRatio = 87,
  ConcurrentManagedAccess = 89,
  Preemption,
  UsesHostPointers,
  CooperativeLaunch = 95,
  MostBlockSharedBytes = 97,
  RegistersHostMemory = 99,
  MultiprocessorBlocks = 106,
  ReservedSharedBytes = 111,
  MemoryPools = 115,
  ClusterLaunch = 120,
  SyncDomains = 126,
  TensorMaps,
  Count = 148,
};

int value_of(Attribute attribute, int device) {
  using enum Attribute;
  const Model& model = the<Model>();
  switch (attribute) {
    case BlockThreads:
    case BlockX:
    case BlockY: return kMostThreadsInBlock;
    case BlockZ:
    case MemoryBusBits: return 64;
    case GridX:
    case Pitch: return INT_MAX;
    case GridY:
    case GridZ: return UINT16_MAX;
    case BlockSharedBytes: return kUsualSharedBytes;
    case ConstantBytes:
    case BlockRegisters:
    case MultiprocessorRegisters: return 1 << 16;
    case WarpSize:
    case PitchAlignment: return 32;
    case ClockKilohertz:  // %clock counts the interpreter's steps
    case MemoryKilohertz: return 10'000;
    case TextureAlignment: return 512;
    case Multiprocessors: return model.part.multiprocessors;
    case PciBus: return 1 + device;
    case L2Bytes: return 1 << 20;
    case MultiprocessorThreads: return model.part.warps * interpreter::kWarpSize;
    case CopyEngines:
    case SingleToDoubleRatio: return 2;
    case Major: return model.capability / 10;
    case Minor: return model.capability % 10;
    case MultiprocessorSharedBytes: return model.part.shared_kib * 1024;
    case MostBlockSharedBytes: return model.most_shared_bytes();
    case MultiprocessorBlocks: return model.part.blocks;
    case ReservedSharedBytes: return model.part.reserved_bytes;
    case ClusterLaunch:
    case TensorMaps: return model.has_clusters();
    case OverlapsCopies:
    case MapsHostMemory:
    case ConcurrentKernels:
    case UnifiedAddressing:
    case StreamPriorities:
    case GlobalL1:
    case LocalL1:
    case ManagedMemory:
    case ConcurrentManagedAccess:
    case Preemption:
    case UsesHostPointers:
    case CooperativeLaunch:
    case RegistersHostMemory:
    case MemoryPools:
    case SyncDomains: return 1;
    default: return 0;
  }
}

// Lays out the fields of a struct as a compiler does.
class FieldWriter {
 public:
  FieldWriter(std::byte* start, int device) : start_(start), device_(device) {}

  template <typename Field>
  void put(Field value) {
    end_ = (end_ + sizeof value - 1) / sizeof value * sizeof value;
    std::memcpy(start_ + end_, &value, sizeof value);
    end_ += sizeof value;
  }
  void ints(std::initializer_list<Attribute> attributes) {
    for (const Attribute attribute : attributes) put(value_of(attribute, device_));
  }
  void sizes(std::initializer_list<Attribute> attributes) {
    for (const Attribute attribute : attributes) put<std::size_t>(value_of(attribute, device_));
  }
  void skip_ints(std::size_t count) { end_ += count * sizeof(int); }

 private:
  std::byte* start_;
  int device_;
  std::size_t end_ = 0;
};

// From totalGlobalMem on. CUDA 13 dropped eight fields.
void write_numbers(FieldWriter fields, int major) {
  using enum Attribute;
  constexpr std::size_t kTextureAndSurfaceLimits = 39;
  const auto old_ints = [&](std::initializer_list<Attribute> attributes) {
    if (major < 13) fields.ints(attributes);
  };
  fields.put(kDeviceBytes);
  fields.sizes({BlockSharedBytes});
  fields.ints({BlockRegisters, WarpSize});
  fields.sizes({Pitch});
  fields.ints({BlockThreads, BlockX, BlockY, BlockZ, GridX, GridY, GridZ});
  old_ints({ClockKilohertz});
  fields.sizes({ConstantBytes});
  fields.ints({Major, Minor});
  fields.sizes({TextureAlignment, PitchAlignment});
  old_ints({OverlapsCopies});
  fields.ints({Multiprocessors});
  old_ints({Zero});
  fields.ints({Zero, MapsHostMemory});
  old_ints({Zero, Zero});
  fields.skip_ints(kTextureAndSurfaceLimits);
  fields.sizes({Zero});
  fields.ints({ConcurrentKernels, Zero, PciBus, Zero, Zero, Zero, CopyEngines, UnifiedAddressing});
  old_ints({MemoryKilohertz});
  fields.ints({MemoryBusBits, L2Bytes, Zero, MultiprocessorThreads, StreamPriorities, GlobalL1, LocalL1});
  fields.sizes({MultiprocessorSharedBytes});
  fields.ints({MultiprocessorRegisters, ManagedMemory, Zero, Zero, Zero});
  old_ints({SingleToDoubleRatio});
  fields.ints({Zero, ConcurrentManagedAccess, Preemption, UsesHostPointers, CooperativeLaunch});
  old_ints({Zero});
  fields.sizes({MostBlockSharedBytes});
  fields.ints({Zero, Zero, MultiprocessorBlocks, Zero});
  fields.sizes({ReservedSharedBytes});
  fields.ints({RegistersHostMemory, Zero, Zero, Zero, MemoryPools, Zero, Zero, Zero, Zero, Zero, Zero, ClusterLaunch});
}

}  // namespace

int device_attribute(int attribute, int device) {
  require(attribute > 0 && attribute < static_cast<int>(Attribute::Count));
  return value_of(static_cast<Attribute>(attribute), checked_device(device));
}

void write_uuid(std::byte* uuid, int device) {
  const std::string text = "fenceline-gpu-0" + std::to_string(checked_device(device));
  std::ranges::copy(std::as_bytes(std::span(text)), uuid);
}

void write_properties(std::byte* properties, int device, int major) {
  constexpr std::size_t kUuidOffset = 256;
  constexpr std::size_t kNumbersOffset = 288;
  std::fill_n(properties, major < 13 ? 1032 : 1008, std::byte{0});
  const std::string name = the<Model>().name().substr(0, kUuidOffset - 1);
  std::ranges::copy(std::as_bytes(std::span(name)), properties);
  write_uuid(properties + kUuidOffset, device);
  write_numbers({properties + kNumbersOffset, device}, major);
}

}  // namespace fenceline::runner::stand_in
