// The two devices, and which of them each thread uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/interpreter/largest_part.h"
#include "runner/stand_in/handles.h"

namespace fenceline::runner::stand_in {

inline constexpr int kDevices = 2;
inline constexpr int kDriverVersion = 13000;
inline constexpr std::uint64_t kDeviceBytes = std::uint64_t{16} << 30;
inline constexpr std::uint32_t kMostThreadsInBlock = 1024;
inline constexpr std::uint32_t kUsualSharedBytes = 48 * 1024;  // what a block may have without asking

template <typename Value>
using PerDevice = std::array<Value, kDevices>;

// What both devices are, from FENCELINE_ARCH and FENCELINE_MULTIPROCESSORS.
struct Model {
  Model();

  std::string arch;
  int capability = 0;  // 90 for sm_90
  interpreter::LargestPart part;

  std::string name() const { return "fenceline stand-in " + arch; }
  std::uint32_t most_shared_bytes() const { return part.shared_kib * 1024 - part.reserved_bytes; }
  bool has_clusters() const { return capability >= 90; }
};

struct DeviceState {
  bool is_recorded = false;
  bool reaches_peer = false;
  unsigned flags = 0;
  int cache_preference = 0;
  // By cudaLimit. They are kept, and bind nothing.
  std::vector<std::size_t> limits{1024, 8 << 20, 8 << 20, 2, 2048, 64, 0};
};

// Each throws if there is no such device.
DeviceState& device_state(int device);
int checked_device(int device);

// All the contexts of a device share its memory and its default stream.
struct Context {
  int device = 0;
};

Handle primary_context(int device);
// Of this thread; the last is current.
std::vector<Handle>& context_stack();
void make_current(Handle context);
// For the runtime, the first device if the thread has chosen none.
int current_device();

}  // namespace fenceline::runner::stand_in
