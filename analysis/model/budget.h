// The bounds on an enumeration. They count work, not time, so a test is refused on every machine or on none.
#pragma once

#include <cstdint>
#include <string>

#include "litmus/test.h"
#include "support/error.h"

namespace fenceline::model {

class TooLarge : public InputError {
 public:
  TooLarge(const litmus::Test& test, const std::string& limit)
      : InputError(SourcePosition{test.file.empty() ? test.name : test.file},
                   "the test is too large to enumerate: " + limit) {}

  static TooLarge with_more_than(const litmus::Test& test, int most, const std::string& things) {
    return {test, "the model's limit is " + std::to_string(most) + " " + things + "; split or shorten the test"};
  }
};

class Budget {
 public:
  Budget(const litmus::Test& test, std::uint64_t max_steps) : test_(&test), max_steps_(max_steps) {}

  void spend(std::uint64_t steps) {
    spent_ += steps;
    if (spent_ <= max_steps_) return;
    throw TooLarge(*test_, "it passed the limit of " + std::to_string(max_steps_) +
                               " steps; use fewer accesses to each location, or raise `model --max-steps`");
  }

 private:
  const litmus::Test* test_;
  std::uint64_t max_steps_;
  std::uint64_t spent_ = 0;
};

}  // namespace fenceline::model
