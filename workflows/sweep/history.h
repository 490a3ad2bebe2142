// What earlier sweeps taught about each test on one model of GPU.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "results/store/store.h"

namespace fenceline::workflows {

struct Lesson {
  std::uint64_t runs = 0;
  double last_run = 0;
  double last_exposure = 0;
  std::string settings;                   // those of the last run that showed the sought outcome
  bool is_common = false;                 // it showed so often that they can be trusted to show it again
  std::vector<std::string> of_relatives;  // settings that showed the rarest outcomes among tests of its shape

  // Repeating them needs no tuning, and gives rates that compare from night to night.
  bool can_repeat() const { return is_common && last_exposure == last_run; }
};

class History {
 public:
  void learn(const results::Store& store, const results::StoredDevice& device);

  Lesson of(const results::StoredTest& test) const;

 private:
  std::unordered_map<std::uint64_t, Lesson> lessons_;
  std::unordered_map<std::string, std::set<std::pair<std::uint64_t, std::string>>>
      rarest_;  // by shape: count, settings
};

}  // namespace fenceline::workflows
