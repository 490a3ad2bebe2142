#include "runner/device.h"

#include "runner/cuda/cuda_device.h"
#include "runner/sim/sim_device.h"

namespace fenceline::runner {

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (choice.backend == Backend::Sim) return open_simulated_device(choice.seed);
  return cuda::open_cuda_device(choice.index);
}

}  // namespace fenceline::runner
