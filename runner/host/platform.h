// What tests with host threads need of a vendor's API: CUDA's driver, or HIP's runtime. GPUs go by their index.
#pragma once

#include <string>

#include "runner/device.h"
#include "runner/host/calls.h"
#include "runner/host/cleanup.h"
#include "runner/host/kernel_source.h"

namespace fenceline::runner::host {

enum class PageLocked { Pinned, Mapped };

class Platform {
 public:
  virtual ~Platform() = default;

  // The calls that the two APIs have in common.
  const Calls& calls() const { return calls_; }
  // Throws DeviceFault, saying what was being done, unless `result` is success.
  virtual void check(Result result, const char* doing) const = 0;

  // These two throw Unavailable if there is no such GPU.
  virtual int device_count() const = 0;
  virtual DeviceInfo describe(int gpu) const = 0;
  virtual bool has_memory_pools(int gpu) const = 0;
  virtual bool has_host_atomics(int gpu) const = 0;

  // Makes the GPU current on the calling thread. The rest act on the current GPU.
  virtual Result select(int gpu) const = 0;
  virtual Result enable_peer_access(int peer) const = 0;
  virtual Result create_event(Handle* event) const = 0;
  // CUDA has memory of one grain only.
  virtual Result allocate(Pointer* address, std::size_t bytes, Grain grain) const = 0;
  virtual Result allocate_page_locked(void** memory, std::size_t bytes, PageLocked kind, Grain grain) const = 0;

  // Both throw Unsupported for what `device` cannot run.
  virtual KernelSource launched_kernel(const litmus::Test& test, const litmus::Instruction& launch,
                                       const DeviceInfo& device) const = 0;
  // `hold(nanoseconds)` idles. `sweep(words)` saves the final value of each SweptWord and restores the initial one.
  virtual std::string service_kernels(const DeviceInfo& device) const = 0;
  // The module lasts as long as `owner`.
  virtual Handle load(const std::string& source, const DeviceInfo& device, Cleanup& owner) const = 0;

 protected:
  explicit Platform(const Calls& calls) : calls_(calls) {}

  // Flags that both APIs number alike. Page-locked memory is portable, so that every GPU can use it.
  static constexpr unsigned kEventWithoutTiming = 2;
  static unsigned page_locking_flags(PageLocked kind) { return kind == PageLocked::Mapped ? 3 : 1; }

 private:
  Calls calls_;
};

// Each throws Unavailable if its library cannot be loaded.
const Platform& cuda_platform();
const Platform& hip_platform();

}  // namespace fenceline::runner::host
