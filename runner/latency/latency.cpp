#include "runner/latency/latency.h"

#include <algorithm>
#include <cmath>

#include "runner/host/host_runner.h"

namespace fenceline::runner {

Latency summarize_latency(std::vector<double> microseconds) {
  if (microseconds.empty()) return {.problem = "every launch gave up a spin"};
  std::ranges::sort(microseconds);
  const auto quantile = [&](double share) {
    const double rank = share * static_cast<double>(microseconds.size() - 1);
    return std::lerp(microseconds[static_cast<std::size_t>(rank)],
                     microseconds[static_cast<std::size_t>(std::ceil(rank))], rank - std::floor(rank));
  };
  return {quantile(0.5), quantile(0.25), quantile(0.75), static_cast<int>(microseconds.size())};
}

Timings measure_latencies(const std::vector<litmus::Test>& tests, int device_index, double seconds) {
  if (host::needs_host_runner(tests.front())) return measure_host_latencies(tests, device_index, seconds);
  return measure_kernel_latencies(tests, *open_device({.index = device_index}), seconds);
}

}  // namespace fenceline::runner
