// How long one round or pass of a test takes, for a test and its variants side by side.
#pragma once

#include <string>
#include <vector>

#include "litmus/test.h"
#include "runner/device.h"

namespace fenceline::runner {

// In microseconds. With no samples it was not timed, and `problem` says why.
struct Latency {
  double median = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  int samples = 0;
  int wrong_samples = 0;  // launches that ended in an outcome that the condition asks about
  std::string problem;
};

Latency summarize_latency(std::vector<double> microseconds);

struct Timings {
  std::vector<Latency> latencies;  // by test
  std::string description;         // the device, and what one figure covers
};

// The first test is the original, and the others differ from it in synchronization alone. Throws Unavailable if there
// is no such device, Unsupported if it cannot run the original, and DeviceFault.
Timings measure_latencies(const std::vector<litmus::Test>& tests, int device_index, double seconds);

// Its two halves: tests that are one kernel, and those with a host thread or two GPUs.
Timings measure_kernel_latencies(const std::vector<litmus::Test>& tests, Device& device, double seconds);
Timings measure_host_latencies(const std::vector<litmus::Test>& tests, int device_index, double seconds);

}  // namespace fenceline::runner
