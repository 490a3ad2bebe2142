// Settings that provoked earlier tests of a run. Tests that differ only in orders, scopes and fences tend to yield to
// the same ones, which a short budget could not find again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "litmus/test.h"

namespace fenceline::runner {

// What relatives have in common: where each thread runs, and which locations it touches in which order.
std::string shape_key(const litmus::Test& test);

class Experience {
 public:
  // `share` is the part of the test's instances that showed the sought outcome.
  void remember(const litmus::Test& test, const std::string& settings, double share);
  // Newest first.
  std::vector<std::string> suggestions(const litmus::Test& test) const;

 private:
  struct Success {
    std::string settings;
    double share = 0;
  };

  std::map<std::string, std::vector<Success>> by_shape_;
};

}  // namespace fenceline::runner
