// Suites that need a GPU have names that start with "Gpu", and each test opens with REQUIRE_GPU().
// They go through the binary, since a process that has opened the driver cannot fork a worker that uses it.
#pragma once

#include <gtest/gtest.h>

#include "tests/helpers/cli.h"

namespace fenceline::testing {

inline bool has_gpu() {
  static const bool found = run_fenceline({"devices"}).status == 0;
  return found;
}

}  // namespace fenceline::testing

#define REQUIRE_GPU() \
  if (!::fenceline::testing::has_gpu()) GTEST_SKIP() << "needs an NVIDIA GPU"
