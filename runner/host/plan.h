// The plan is the generator's, since a stand-alone reproducer places a test as the runner does.
#pragma once

#include "generator/host/plan.h"

namespace fenceline::runner::host {

using fenceline::host::cannot_run;
using fenceline::host::make_plan;
using fenceline::host::Place;
using fenceline::host::Plan;

}  // namespace fenceline::runner::host
