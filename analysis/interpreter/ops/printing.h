// printf, for the simulator.
#pragma once

#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

// Takes the arguments of vprintf, adds to the outcome's text, and returns how many values it printed.
Word print_formatted(Step& step, int lane, Word format, Word values);

}  // namespace fenceline::interpreter
