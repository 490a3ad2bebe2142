#include "runner/kernels/replicated_kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "runner/device_target.h"
#include "runner/isolation.h"
#include "support/text.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

constexpr std::size_t kDeepestGrid = 65535;
constexpr std::size_t kSimulatedReplicas = 2;  // more would only be slower

// Cooperative groups find their grid barrier through these registers, which only a cooperative launch sets.
bool needs_cooperative_launch(const ptx::Function& function) {
  return std::ranges::any_of(function.instructions, [](const ptx::Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, [](const ptx::Operand& operand) {
      return operand.kind == ptx::Operand::Kind::Special && operand.name.starts_with("%envreg");
    });
  });
}

}  // namespace

ReplicatedKernel::ReplicatedKernel(Device& device, std::string_view ptx, const ptx::Module& module,
                                   const ConcreteLaunch& launch, const instrumentation::Delays& delays)
    : device_(device), launch_(launch), has_state_(instrumentation::has_module_state(module)) {
  const ptx::Function& kernel = module.kernel(launch.kernel);
  const instrumentation::Replication replication = launch.replication();
  code_ = ptx_for(device.info(), instrumentation::instrument(ptx, module, kernel, replication, delays), module);
  // The driver remembers what it has compiled. An assembler would run again for every load.
  if (device.info().assembler) code_ = device.compile(code_);
  module_ = device.load(code_);
  heartbeat();

  const std::size_t blocks = module_->resident_blocks(launch.kernel, launch.shape);
  if (blocks == 0) return;
  std::size_t most = device.info().simulated() ? kSimulatedReplicas : kDeepestGrid / launch.shape.grid.z;
  if (!instrumentation::can_replicate(module, kernel, replication)) most = 1;
  capacity_ = std::clamp<std::size_t>(blocks / launch.shape.grid.count(), 1, most);
}

void ReplicatedKernel::launch(std::size_t replicas, const Arguments& arguments) {
  LaunchShape shape = launch_.shape;
  shape.grid.z *= replicas;
  module_->launch(launch_.kernel, shape, arguments);
  if (!has_state_) return;
  device_.synchronize();
  module_ = device_.load(code_);  // which puts its variables back
}

void require_runnable(const DeviceInfo& device, const ptx::Module& module, const ConcreteLaunch& launch) {
  if (launch.bytes_of_one_replica() > device.memory_bytes / 2) {
    throw Unsupported(fmt::format("its buffers take {} MiB, over half of the device's memory; try a smaller launch",
                                  launch.bytes_of_one_replica() >> 20));
  }
  if (needs_cooperative_launch(module.kernel(launch.kernel))) throw Unsupported("it needs a cooperative launch");
  if (device.simulated()) return;
  if (launch.shape.shared_bytes > device.shared_bytes_per_block) {
    throw Unsupported(fmt::format("it needs {} bytes of shared memory, and a block of this GPU has {}",
                                  launch.shape.shared_bytes, device.shared_bytes_per_block));
  }
}

std::size_t replicas_within(const ReplicatedKernel& kernel, const ConcreteLaunch& launch, std::uint64_t most_bytes) {
  if (kernel.capacity() == 0) throw Unsupported("one of its blocks needs more than a multiprocessor of this GPU has");
  return std::clamp<std::size_t>(most_bytes / std::max<std::uint64_t>(launch.bytes_of_one_replica(), 1), 1,
                                 kernel.capacity());
}

}  // namespace fenceline::runner
