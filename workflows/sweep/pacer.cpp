#include "workflows/sweep/pacer.h"

#include <algorithm>
#include <numeric>

namespace fenceline::workflows {
namespace {

constexpr double kShareOfBudgetToUse = 0.97;
constexpr double kShortestUnit = 0.004;  // below it, a test's time goes to loading its kernel
// Until there is evidence, a test is taken to cost this many times its first try: both tries, and a little more.
constexpr double kAssumedCost = 5.2;
constexpr double kTestsOfAssumedCost = 4;

}  // namespace

Pacer::Pacer(const std::vector<double>& weights, double deadline)
    : weight_from_(weights.size() + 1), end_(deadline * kShareOfBudgetToUse) {
  std::partial_sum(weights.rbegin(), weights.rend(), weight_from_.rbegin() + 1);
}

double Pacer::unit_for(std::size_t test, double now) {
  if (first_begun_ < 0) first_begun_ = now;
  const double even_share = std::max((end_ - now) / weight_from_[test], kShortestUnit);
  const double assumed = kTestsOfAssumedCost * even_share / kAssumedCost;
  const double cost = (now - first_begun_ + kAssumedCost * assumed) / (granted_ + assumed);
  unit_ = std::max(even_share / std::max(cost, 1.0), kShortestUnit);
  granted_ += unit_ * (weight_from_[test] - weight_from_[test + 1]);
  return unit_;
}

bool Pacer::can_spare(std::size_t test, double seconds, double now) const {
  return now + seconds + weight_from_[test + 1] * std::max(unit_ / 2, 2 * kShortestUnit) <= end_;
}

}  // namespace fenceline::workflows
