// `emit --as hip`: a litmus test as one .hip file with a main, which needs nothing but HIP.
#pragma once

#include <string>

#include "generator/hip/target.h"

namespace fenceline::hip {

// Throws Unsupported, with the reason, for a test that HIP cannot express on `target`.
std::string emit_reproducer(const litmus::Test& test, const Target& target);

}  // namespace fenceline::hip
