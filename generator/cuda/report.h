// The end of a reproducer: the condition, what the model allows, and a main that prints the histogram.
#pragma once

#include <string>

#include "litmus/test.h"

namespace fenceline::cuda {

std::string write_report(const litmus::Test& test);

}  // namespace fenceline::cuda
