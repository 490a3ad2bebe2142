#pragma once

#include <gtest/gtest.h>

#include "runner/compilers/cuda_compiler.h"

#define REQUIRE_CUDA_COMPILER() \
  if (!::fenceline::runner::has_cuda_compiler()) GTEST_SKIP() << "needs NVRTC or nvcc"
