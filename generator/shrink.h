#pragma once

#include <functional>

#include "litmus/test.h"

namespace fenceline::generator {

// A test from which no thread, instruction or pair of instructions can be taken, and none made plainer, without
// losing what `still_shows` looks for. That is asked only of valid tests.
litmus::Test shrink(litmus::Test test, const std::function<bool(const litmus::Test&)>& still_shows);

}  // namespace fenceline::generator
