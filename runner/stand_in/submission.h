// Work as the engine takes it, and as the recording tells it.
#pragma once

#include <memory>

#include "runner/stand_in/engine.h"
#include "runner/stand_in/handles.h"

namespace fenceline::runner::stand_in {

// Records the work and gives it to the engine. The task is done when all of it is.
std::shared_ptr<Task> enqueue(Work work, Handle stream, int device, Tasks after);

}  // namespace fenceline::runner::stand_in
