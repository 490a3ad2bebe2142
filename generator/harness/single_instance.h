// A test as the smallest kernel that runs it once, with no provocation and no bound on spins: what the checker reads.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "litmus/test.h"
#include "support/launch_shape.h"

namespace fenceline::harness {

struct SingleInstance {
  // One for each parameter, in order, and named like it.
  struct Buffer {
    std::string name;
    std::vector<std::byte> contents;
  };

  std::string ptx;  // one kernel, `litmus`, whose .loc lines point into the test's file
  LaunchShape shape;
  std::vector<Buffer> buffers;
};

// Throws Unsupported for a test that one kernel cannot express. A test with wgmma runs 32 instances.
SingleInstance emit_single_instance(const litmus::Test& test);

}  // namespace fenceline::harness
