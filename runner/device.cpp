#include "runner/device.h"

#include "runner/cuda/cuda_device.h"
#include "support/error.h"

namespace fenceline::runner {

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (choice.backend == Backend::Sim) throw Unavailable("this build has no simulator");
  return cuda::open_cuda_device(choice.index);
}

}  // namespace fenceline::runner
