#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "runner/isolation.h"
#include "support/error.h"
#include "support/unsupported.h"
#include "workflows/optimize/optimize.h"

namespace fenceline::runner {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, median, lower_quartile, upper_quartile, samples, wrong_samples, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timings, latencies, description)

}  // namespace fenceline::runner

namespace fenceline::workflows {
namespace {

constexpr double kMostSilentTimingSeconds = 30;
constexpr const char* kCannotRunHere = "cannot run here: ";

runner::Timings time_in_worker(const std::vector<litmus::Test>& tests, int device_index, double seconds) {
  const auto work = [&] {
    try {
      return nlohmann::json(runner::measure_latencies(tests, device_index, seconds)).dump();
    } catch (const Unsupported& reason) {
      const std::string text = reason.what();
      throw Unavailable(text.starts_with(kCannotRunHere) ? text : kCannotRunHere + text);
    }
  };
  return nlohmann::json::parse(runner::run_isolated(work, kMostSilentTimingSeconds)).get<runner::Timings>();
}

}  // namespace

void rank_by_latency(Optimization& optimization, int device_index, double seconds) {
  std::vector<litmus::Test> tests{optimization.original};
  for (const Variant& variant : optimization.variants) tests.push_back(variant.test);
  for (const Rival& rival : optimization.rivals) {
    if (rival.terminates) tests.push_back(rival.test);
  }
  runner::Timings timings;
  try {
    timings = time_in_worker(tests, device_index, seconds);
  } catch (const Unavailable& reason) {
    optimization.timing = reason.what();
    return;
  } catch (const runner::DeviceFault& fault) {
    optimization.timing = std::string("timing failed: ") + fault.what();
    optimization.timing_failed = true;
    return;
  }
  // If the original fails too, its condition only holds for the rounds and blocks that it was written with.
  if (timings.latencies.front().wrong_samples > 0) {
    timings.description += "; outcomes were not checked, as the original's condition fails at this size";
    for (runner::Latency& latency : timings.latencies) latency.wrong_samples = 0;
  }
  optimization.timing = timings.description;
  auto next = timings.latencies.begin();
  optimization.original_latency = *next++;
  for (Variant& variant : optimization.variants) variant.latency = *next++;
  for (Rival& rival : optimization.rivals)
    rival.latency = rival.terminates ? *next++ : runner::Latency{.problem = "it may hang"};
  std::ranges::stable_sort(optimization.variants, {}, [](const Variant& variant) {
    return std::tuple(variant.latency->wrong_samples > 0, variant.latency->samples == 0, variant.latency->median);
  });
}

bool went_wrong_on_device(const Optimization& optimization) {
  return std::ranges::any_of(optimization.variants, [](const Variant& variant) {
    return variant.latency && variant.latency->wrong_samples > 0;
  });
}

}  // namespace fenceline::workflows
