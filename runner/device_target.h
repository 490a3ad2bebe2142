// Whether a device can run a kernel, and under which .version and .target.
#pragma once

#include <string>

#include "analysis/ptx/module.h"
#include "generator/harness/target.h"
#include "runner/device.h"

namespace fenceline::runner {

// Throws Unsupported if the device lacks an instruction, or its driver reads no PTX version that has them all.
harness::Target target_for(const DeviceInfo& device, const harness::Target& needed);

// A compiler's PTX, as the device can load it. Code for sm_90a moves on to a later GPU unless it has wgmma, and a
// version that is too new for the driver gives way to the driver's. Throws Unsupported.
std::string ptx_for(const DeviceInfo& device, const std::string& text, const ptx::Module& module);

}  // namespace fenceline::runner
