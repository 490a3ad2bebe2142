// The kernels of kernel_source.h, in HIP.
#pragma once

#include "generator/hip/target.h"
#include "runner/host/kernel_source.h"

namespace fenceline::runner::host {

// Throws Unsupported for a launch that HIP cannot express.
KernelSource write_launched_hip_kernel(const litmus::Test& test, const litmus::Instruction& launch,
                                       const fenceline::hip::Target& target);

std::string write_hip_service_kernels(const fenceline::hip::Target& target);

}  // namespace fenceline::runner::host
