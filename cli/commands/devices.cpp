#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "runner/cuda/cuda_device.h"

namespace fenceline::cli {
namespace {

Status list_devices(const Invocation& invocation) {
  for (int index = 0; index < runner::cuda::device_count(); ++index) {
    const runner::DeviceInfo info = runner::cuda::describe_device(index);
    if (invocation.json) {
      print_record({{"device", index},
                    {"backend", "cuda"},
                    {"name", info.name},
                    {"arch", fmt::format("sm_{}", info.arch)},
                    {"multiprocessors", info.multiprocessors},
                    {"memory_bytes", info.memory_bytes},
                    {"l2_bytes", info.l2_bytes},
                    {"driver", info.driver}});
    } else {
      fmt::print("{}: {}, sm_{}, {} multiprocessors, {} MiB, {}\n", index, info.name, info.arch, info.multiprocessors,
                 info.memory_bytes >> 20, info.driver);
    }
  }
  return Status::Fine;
}

const Registration kDevicesCommand({"devices", "", "List the GPUs; exit 3 if there is none",
                                    [](po::options_description&) {}, list_devices});

}  // namespace
}  // namespace fenceline::cli
