// A device that is the PTX interpreter: warps, divergent lanes and asynchronous copies interleave at random.
// It shows some of the outcomes that the PTX model allows, and none that it forbids.
#pragma once

#include <cstdint>
#include <memory>

#include "runner/device.h"

namespace fenceline::runner {

std::unique_ptr<Device> open_simulated_device(std::uint64_t seed);

}  // namespace fenceline::runner
