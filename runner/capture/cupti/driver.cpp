#include "runner/capture/cupti/driver.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "support/stopwatch.h"

namespace fenceline::runner::capture {
namespace {

constexpr unsigned kWithoutTiming = 2;
constexpr unsigned kNonBlockingStream = 1;

// A query or a wait would otherwise spoil a capture that another stream is making.
class DespiteCaptures {
 public:
  DespiteCaptures() { call_driver("cuThreadExchangeStreamCaptureMode", &mode_); }
  DespiteCaptures(const DespiteCaptures&) = delete;
  DespiteCaptures& operator=(const DespiteCaptures&) = delete;
  ~DespiteCaptures() { call_driver("cuThreadExchangeStreamCaptureMode", &mode_); }

 private:
  int mode_ = 2;  // relaxed
};

recording::Pitched side_of(const CopyMemory& memory, std::size_t offset, std::size_t pitch, std::size_t slice_pitch) {
  if (memory.type == CopyMemory::Array) return {};
  return {(memory.type == CopyMemory::Host ? memory.host : memory.device) + offset, pitch, slice_pitch};
}

}  // namespace

// dlsym is not called under the lock, since it waits for any thread that is loading a library.
void* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  static std::mutex mutex;
  static auto& known = *new std::map<const char*, void*>;
  if (const std::lock_guard lock(mutex); known.contains(name)) return known[name];
  void* function = dlsym(library, name);
  const std::lock_guard lock(mutex);
  return known[name] = function;
}

recording::Copy copy_of(const Copy2d& copy) {
  const auto side = [](const Copy2d::Side& of) { return side_of(of.memory, of.y * of.pitch + of.x, of.pitch, 0); };
  return {side(copy.to), side(copy.from), copy.bytes, copy.rows};
}

recording::Copy copy_of(const Copy3d& copy) {
  const auto side = [](const Copy3d::Side& of) {
    return side_of(of.memory, (of.z * of.height + of.y) * of.pitch + of.x, of.pitch, of.pitch * of.height);
  };
  return {side(copy.to), side(copy.from), copy.bytes, copy.rows, copy.slices};
}

bool wait_for_turn(Handle stream) {
  constexpr double kLeastSeconds = 0.01;
  static std::atomic<double> most_seconds = 10;  // a program that has kept us waiting will do so again
  const DespiteCaptures relaxed;
  Handle event = 0;
  if (call_driver("cuEventCreate", &event, kWithoutTiming) != 0) return false;
  int result = call_driver("cuEventRecord", event, stream);
  for (const Stopwatch watch; (result == 0 || result == kNotReady) && watch.seconds() < most_seconds;) {
    if (result = call_driver("cuEventQuery", event); result != kNotReady) break;
    if (watch.seconds() > kLeastSeconds) usleep(500);
  }
  call_driver("cuEventDestroy_v2", event);
  if (result == kNotReady) most_seconds = std::max(kLeastSeconds, most_seconds / 10);
  return result == 0;
}

bool read_from_gpu(Address address, char* bytes, std::size_t count) {
  const DespiteCaptures relaxed;
  Handle stream = 0;
  if (call_driver("cuStreamCreate", &stream, kNonBlockingStream) != 0) return false;
  const bool is_read = call_driver("cuMemcpyAsync", bytes, address, count, stream) == 0 &&
                       call_driver("cuStreamSynchronize", stream) == 0;
  call_driver("cuStreamDestroy_v2", stream);
  return is_read;
}

}  // namespace fenceline::runner::capture
