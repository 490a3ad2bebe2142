#pragma once

#include <span>
#include <vector>

#include "runner/capture/cupti/driver_call.h"

namespace fenceline::runner::capture {

// With no contents.
recording::Launch launch_of(const DriverCall& call, const KernelNodeParameters& kernel,
                            std::span<const LaunchAttribute> attributes);

// As the launch would find them if it were queued on the stream now. Empty if that cannot be told.
std::vector<recording::Contents> contents_before(const recording::Launch& launch, Handle stream);

}  // namespace fenceline::runner::capture
