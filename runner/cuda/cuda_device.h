#pragma once

#include <memory>
#include <string>

#include "runner/cuda/driver.h"
#include "runner/device.h"

namespace fenceline::runner::cuda {

// These three throw Unavailable if there is no such GPU.
int device_count();
DeviceInfo describe_device(int index);
// Makes the GPU's primary context current on this thread.
std::unique_ptr<Device> open_cuda_device(const DeviceChoice& choice);

// Loads PTX or machine code into the current context. The caller unloads it. A DeviceFault carries the assembler's
// message.
Handle load_module(const std::string& code, const DeviceInfo& device);

}  // namespace fenceline::runner::cuda
