// Shares the time that is left among the tests that are left. Times are seconds since the sweep began.
#pragma once

#include <vector>

namespace fenceline::workflows {

class Pacer {
 public:
  // Test N gets weights[N] units of time for its first try.
  Pacer(const std::vector<double>& weights, double deadline);

  // Call it as each test begins. It allows for what second tries and overheads have cost so far.
  double unit_for(std::size_t test, double now);

  // Whether `test` may take this much longer, and leave later tests at least half of their time.
  bool can_spare(std::size_t test, double seconds, double now) const;

 private:
  std::vector<double> weight_from_;  // of test N and all later ones
  double end_;
  double unit_ = 0;
  double first_begun_ = -1;
  double granted_ = 0;  // for the first tries of earlier tests
};

}  // namespace fenceline::workflows
