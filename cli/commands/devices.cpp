#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "runner/cuda/cuda_device.h"
#include "runner/hip/hip_device.h"
#include "support/error.h"

namespace fenceline::cli {
namespace {

void add_devices_options(po::options_description& options) {
  options.add_options()("backend", po::value<std::string>()->default_value("cuda")->value_name("B"), "cuda or hip");
}

Status list_devices(const Invocation& invocation) {
  const auto& backend = invocation.get<std::string>("backend");
  if (backend != "cuda" && backend != "hip") throw InputError(fmt::format("--backend {}: use cuda or hip", backend));
  const bool is_hip = backend == "hip";
  const int count = is_hip ? runner::hip::device_count() : runner::cuda::device_count();
  for (int index = 0; index < count; ++index) {
    const runner::DeviceInfo info = is_hip ? runner::hip::describe_device(index) : runner::cuda::describe_device(index);
    const std::string arch = is_hip ? info.hip_arch : fmt::format("sm_{}", info.arch);
    if (invocation.json) {
      print_record({{"device", index},
                    {"backend", backend},
                    {"name", info.name},
                    {"arch", arch},
                    {"warp_size", info.warp_size},
                    {"multiprocessors", info.multiprocessors},
                    {"memory_bytes", info.memory_bytes},
                    {"l2_bytes", info.l2_bytes},
                    {"driver", info.driver}});
    } else {
      fmt::print("{}: {}, {}, {} multiprocessors, {} MiB, {}\n", index, info.name, arch, info.multiprocessors,
                 info.memory_bytes >> 20, info.driver);
    }
  }
  return Status::Fine;
}

const Registration kDevicesCommand({"devices", "", "List the GPUs; exit 3 if there is none", add_devices_options,
                                    list_devices});

}  // namespace
}  // namespace fenceline::cli
