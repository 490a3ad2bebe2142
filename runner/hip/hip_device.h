#pragma once

#include <memory>
#include <string>

#include "generator/hip/target.h"
#include "runner/device.h"
#include "runner/hip/runtime.h"

namespace fenceline::runner::hip {

// These three throw Unavailable if there is no such GPU.
int device_count();
DeviceInfo describe_device(int index);
// Makes the GPU current on this thread. Its Device::compile takes HIP source, and Device::load only what that made.
std::unique_ptr<Device> open_hip_device(const DeviceChoice& choice);

// 0 for one that the runtime does not know.
int attribute_of(int index, Attribute attribute);

fenceline::hip::Target target_of(const DeviceInfo& device);

// For source that we wrote, so a failure is a DeviceFault and no fault of the user's.
std::string compile_for(const DeviceInfo& device, const std::string& source);

}  // namespace fenceline::runner::hip
