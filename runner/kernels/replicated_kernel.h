// A user's kernel, instrumented and loaded, of which one launch runs many replicas.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "generator/instrumentation/instrument.h"
#include "runner/device.h"
#include "runner/kernels/concrete_launch.h"

namespace fenceline::runner {

class ReplicatedKernel {
 public:
  // `module` is what `ptx` reads as. The device and the launch must outlive it.
  ReplicatedKernel(Device& device, std::string_view ptx, const ptx::Module& module, const ConcreteLaunch& launch,
                   const instrumentation::Delays& delays = {});

  // How many replicas the device holds at once, so that blocks may wait for each other; 0 if no block fits.
  std::size_t capacity() const { return capacity_; }

  void launch(std::size_t replicas, const Arguments& arguments);

 private:
  Device& device_;
  const ConcreteLaunch& launch_;
  std::string code_;
  std::unique_ptr<Module> module_;
  bool has_state_ = false;
  std::size_t capacity_ = 0;
};

// Throws Unsupported, with the reason, if this device cannot make the launch or hold the launch's buffers.
void require_runnable(const DeviceInfo& device, const ptx::Module& module, const ConcreteLaunch& launch);

// The kernel's capacity, cut down to what fits in `most_bytes`; at least 1. Throws Unsupported if no block fits.
std::size_t replicas_within(const ReplicatedKernel& kernel, const ConcreteLaunch& launch, std::uint64_t most_bytes);

}  // namespace fenceline::runner
