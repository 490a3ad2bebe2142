#include "runner/device.h"

#include "runner/cuda/cuda_device.h"
#include "runner/hip/hip_device.h"
#include "runner/sim/sim_device.h"

namespace fenceline::runner {

const char* name_of(Backend backend) {
  return backend == Backend::Cuda ? "cuda" : backend == Backend::Hip ? "hip" : "sim";
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (choice.backend == Backend::Sim) return open_simulated_device(choice.seed);
  if (choice.backend == Backend::Hip) return hip::open_hip_device(choice);
  return cuda::open_cuda_device(choice.index);
}

}  // namespace fenceline::runner
