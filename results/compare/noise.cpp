#include "results/compare/noise.h"

#include <algorithm>
#include <cmath>

namespace fenceline::results {
namespace {

// A night compares tens of thousands of rates, so a test for one of them has to be strict.
constexpr double kStandardErrors = 5;
constexpr double kLeastRateFactor = 2;

// The variance of a measured rate, over the square of the true one.
double relative_variance(const Noise& noise, double rate, const Sighting& sighting) {
  const auto launches = static_cast<double>(std::max<std::uint64_t>(sighting.launches, 1));
  // A kernel or a host test has one instance in a launch, which shares its fate with none.
  const double each = static_cast<double>(sighting.instances) / launches;
  const double clump = std::max(std::clamp(each, 1.0, noise.clump), noise.burst * each);
  return clump / (rate * static_cast<double>(sighting.instances)) +
         noise.launch_spread * noise.launch_spread / launches;
}

}  // namespace

bool Noise::differ(const Sighting& before, const Sighting& after) const {
  const auto [low, high] = std::minmax({before.rate(), after.rate()});
  if (before.instances == 0 || after.instances == 0 || high == 0 || high < kLeastRateFactor * low) return false;
  // If nothing changed, both sides have the pooled rate.
  const double pooled = Sighting{before.count + after.count, before.instances + after.instances}.rate();
  const double variance = relative_variance(*this, pooled, before) + relative_variance(*this, pooled, after);
  // Against the mean of the two rates the gap is at most 2, so a handful of sightings never passes.
  return 2 * (high - low) / (high + low) > kStandardErrors * std::sqrt(variance);
}

}  // namespace fenceline::results
