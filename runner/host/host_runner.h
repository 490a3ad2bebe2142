// Runs a test that one kernel cannot hold, one instance at a time, through CUDA's driver API or HIP's runtime.
#pragma once

#include <vector>

#include "litmus/test.h"
#include "runner/device.h"
#include "runner/measurement.h"

namespace fenceline::runner::host {

// Whether it has a host thread, or threads on more than one GPU.
bool needs_host_runner(const litmus::Test& test);

// The test's GPU 0 is the chosen device, and further ones follow it. Throws Unavailable if there is no such
// device, Unsupported ("cannot run here: ...") if the machine lacks something else, and DeviceFault.
Measurement measure(const litmus::Test& test, const DeviceChoice& choice, const Goal& goal, const Budget& budget);

// A few instances or more, one a measurement, with no provocation and after a warm-up. Throws likewise.
std::vector<Measurement> time_instances(const litmus::Test& test, int device_index, double seconds);

}  // namespace fenceline::runner::host
