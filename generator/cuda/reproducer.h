// `emit --as cuda`: a litmus test as one .cu file with a main, which needs nothing but the CUDA toolkit.
#pragma once

#include <string>

#include "litmus/test.h"

namespace fenceline::cuda {

// Throws Unsupported, with the reason, for a test that CUDA cannot express.
std::string emit_reproducer(const litmus::Test& test);

}  // namespace fenceline::cuda
