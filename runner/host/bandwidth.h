#pragma once

#include "runner/host/stage.h"
#include "runner/measurement.h"

namespace fenceline::runner::host {

// Times the test's first device-to-device memcpy, if it has one, at its greatest length. The apparent bandwidth is
// what a benchmark would report that stopped its timer after the call and the waits right behind it; the true one
// runs to the end of the copy. Adds both to the figures and the notes.
void measure_copy_bandwidth(Stage& stage, Measurement& measurement);

}  // namespace fenceline::runner::host
