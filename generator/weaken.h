// The tests that are one step weaker than a given one.
#pragma once

#include <string>
#include <vector>

#include "litmus/test.h"

namespace fenceline::generator {

struct Twin {
  litmus::Test test;   // named after the original and the change; its Twin line names the original
  std::string change;  // "P1: ld.acquire.gpu r0, f becomes ld.relaxed.gpu r0, f"
  // The change only takes order away, so every outcome of the original remains. A wrong parity, say, does more.
  bool monotone = true;
};

// Each is valid and differs from the original and from the others up to symmetry. No model is asked,
// so a twin may still be correct: the step was not needed.
std::vector<Twin> weaker_twins(const litmus::Test& test);

}  // namespace fenceline::generator
