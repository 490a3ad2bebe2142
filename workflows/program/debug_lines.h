// The source lines of addresses in executables and libraries, by libdw, which is opened when it is first wanted.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::workflows {

class DebugLines {
 public:
  DebugLines();
  ~DebugLines();

  // With what is known of it filled in, and then the calls that it was inlined into.
  std::vector<recording::Frame> frames_at(const recording::Frame& frame);

 private:
  class Object;
  std::map<std::string, std::unique_ptr<Object>> objects_;
};

}  // namespace fenceline::workflows
