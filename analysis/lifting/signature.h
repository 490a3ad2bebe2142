// How a kernel that plays one thread of a test reaches the test's locations and returns its registers.
// Every location is an array with a slot for each lane; lifting follows lane 0.
#pragma once

#include <string>
#include <vector>

namespace fenceline::lifting {

inline constexpr int kLanes = 256;
inline constexpr int kArrayBytes = kLanes * 4;

struct SharedArray {
  int location = 0;
  std::string name;
};

struct Signature {
  std::string kernel;
  std::vector<int> parameters;      // global locations; one more pointer, to the results, follows them
  std::vector<SharedArray> shared;  // on AMD, these lie kArrayBytes apart from the start of LDS
  std::vector<int> results;         // registers, stored kArrayBytes apart
};

}  // namespace fenceline::lifting
