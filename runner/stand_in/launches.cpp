#include "runner/stand_in/launches.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr int kAssumedRegisters = 32;  // the most with which every warp of a multiprocessor fits

// Of cudaLaunchAttributeID. Those not named here are hints.
enum LaunchAttributeId {
  kCooperative = 2,
  kClusterExtent = 4,
  kProgrammatic = 6,
  kProgrammaticEvent = 7,
  kCompletionEvent = 12,
};

const interpreter::Program& program_of(const Kernel& kernel, int device) {
  return kernel.module->program(kernel.name, device);
}

int constant_bytes(const ptx::Module& module) {
  std::size_t bytes = 0;
  for (const ptx::Variable& variable : module.variables)
    bytes += variable.space == ptx::Space::Const ? variable.bytes : 0;
  return static_cast<int>(bytes);
}

int attribute_as_compiled(const interpreter::Program& program, KernelAttribute attribute) {
  using enum KernelAttribute;
  const ptx::Function& kernel = *program.kernel;
  const Extent cluster = kernel.required_cluster.value_or(Extent{0, 0, 0});
  switch (attribute) {
    case MostThreads:
      return kernel.required_block.value_or(kernel.largest_block.value_or(Extent{kMostThreadsInBlock})).count();
    case SharedBytes: return program.static_shared_bytes;
    case ConstantBytes: return constant_bytes(*program.module);
    case LocalBytes: return program.routines[0].frame_bytes;
    case Registers:
      return std::min<std::uint64_t>(kernel.most_registers.value_or(kAssumedRegisters), kAssumedRegisters);
    case PtxVersion: return std::stoi(program.module->target.substr(program.module->target.find('_') + 1));
    case BinaryVersion: return the<Model>().capability;
    case MostDynamicSharedBytes: return kUsualSharedBytes - std::min(program.static_shared_bytes, kUsualSharedBytes);
    case Carveout: return -1;
    case NeedsCluster: return kernel.needs_cluster;
    case ClusterX: return cluster.x;
    case ClusterY: return cluster.y;
    case ClusterZ: return cluster.z;
    default: return 0;
  }
}

const LaunchAttribute* find_attribute(std::span<const LaunchAttribute> attributes, int id) {
  const auto found = std::ranges::find(attributes, id, &LaunchAttribute::id);
  return found != attributes.end() &&
                 (found->value[0] | (id == kCooperative || id == kProgrammatic ? 0 : found->value[1])) != 0
             ? &*found
             : nullptr;
}

// CU_LAUNCH_PARAM_BUFFER_POINTER and CU_LAUNCH_PARAM_BUFFER_SIZE.
std::string packed_arguments(void** extra) {
  const char* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    require(address_of(extra[0]) <= 2 && extra[1] != nullptr);
    if (address_of(extra[0]) == 1) buffer = static_cast<const char*>(extra[1]);
    if (address_of(extra[0]) == 2) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return buffer == nullptr ? "" : std::string(buffer, bytes);
}

std::vector<std::string> arguments_of(const interpreter::Program& program, const LaunchRequest& request) {
  const std::string packed = packed_arguments(request.extra);
  std::vector<std::string> arguments;
  for (const interpreter::NamedBytes& parameter : program.parameters) {
    if (request.arguments != nullptr) {
      arguments.emplace_back(&given(static_cast<const char*>(request.arguments[arguments.size()])), parameter.bytes);
    } else {
      require(parameter.offset + parameter.bytes <= packed.size());
      arguments.push_back(packed.substr(parameter.offset, parameter.bytes));
    }
  }
  return arguments;
}

void validate_extents(const Extent& grid, const Extent& block) {
  constexpr std::uint32_t kDeepestBlock = 64;
  require(block.count() != 0 && std::max(block.x, block.y) <= kMostThreadsInBlock && block.z <= kDeepestBlock &&
              block.count() <= kMostThreadsInBlock,
          Status::InvalidConfiguration);
  require(grid.count() != 0 && grid.x <= INT32_MAX && std::max(grid.y, grid.z) <= UINT16_MAX,
          Status::InvalidConfiguration);
}

void validate_fit(const Kernel& kernel, const recording::Launch& launch, int device) {
  const LaunchShape& shape = launch.shape;
  const ptx::Function& function = *program_of(kernel, device).kernel;
  const std::uint64_t resident = resident_blocks(kernel, shape.block.count(), shape.shared_bytes, device);
  require(resident != 0 && function.required_block.value_or(shape.block) == shape.block);
  require(shape.cluster.count() != 0 && shape.cluster.count() <= largest_cluster(kernel, device) &&
              function.required_cluster.value_or(shape.cluster) == shape.cluster &&
              shape.grid.x % shape.cluster.x + shape.grid.y % shape.cluster.y + shape.grid.z % shape.cluster.z == 0,
          Status::InvalidClusterSize);
  require(!launch.is_cooperative || shape.grid.count() <= resident * the<Model>().part.multiprocessors,
          Status::CooperativeTooLarge);
}

}  // namespace

int kernel_attribute(const Kernel& kernel, KernelAttribute attribute, int device) {
  require(attribute >= KernelAttribute::MostThreads && attribute < KernelAttribute::Count);
  const Kernel::Settings& settings = kernel.settings[checked_device(device)];
  const auto set = settings.find(static_cast<int>(attribute));
  return set != settings.end() ? set->second : attribute_as_compiled(program_of(kernel, device), attribute);
}

void set_kernel_attribute(Kernel& kernel, KernelAttribute attribute, int value, int device) {
  require(attribute >= KernelAttribute::MostDynamicSharedBytes && attribute < KernelAttribute::Count);
  if (attribute == KernelAttribute::MostDynamicSharedBytes)
    require(value >= 0 && program_of(kernel, device).static_shared_bytes + value <= the<Model>().most_shared_bytes());
  kernel.settings[checked_device(device)][static_cast<int>(attribute)] = value;
}

std::uint32_t largest_cluster(const Kernel& kernel, int device) {
  if (!the<Model>().has_clusters()) return 1;
  const std::uint64_t most = kernel_attribute(kernel, KernelAttribute::AllowsLargeClusters, device) != 0 ? 16 : 8;
  return std::min(most, program_of(kernel, device).kernel->largest_cluster.value_or(most));
}

interpreter::Occupancy occupancy_of(const interpreter::Program& program, const LaunchShape& shape) {
  const Model& model = the<Model>();
  return interpreter::occupancy_of(
      program, {.shared_bytes = shape.shared_bytes, .arch = model.arch, .multiprocessors = model.part.multiprocessors},
      shape);
}

std::uint32_t resident_blocks(const Kernel& kernel, std::uint32_t threads, std::size_t shared_bytes, int device) {
  require(threads != 0);
  const auto most = [&](KernelAttribute attribute) -> std::size_t {
    return kernel_attribute(kernel, attribute, device);
  };
  if (threads > most(KernelAttribute::MostThreads) || shared_bytes > most(KernelAttribute::MostDynamicSharedBytes))
    return 0;
  return occupancy_of(program_of(kernel, device),
                      {.block = {threads}, .shared_bytes = static_cast<std::uint32_t>(shared_bytes)})
      .blocks_in_each;
}

Extent cluster_of(const Kernel& kernel, std::span<const LaunchAttribute> attributes, int device) {
  using enum KernelAttribute;
  if (const LaunchAttribute* cluster = find_attribute(attributes, kClusterExtent))
    return {cluster->value[0], cluster->value[1], cluster->value[2]};
  const auto side = [&](KernelAttribute attribute) -> std::uint32_t {
    return std::max(kernel_attribute(kernel, attribute, device), 1);
  };
  return {side(ClusterX), side(ClusterY), side(ClusterZ)};
}

KernelWork work_of(const LaunchRequest& request, int device) {
  const std::shared_ptr<Kernel> kernel = kernel_named(request.function);
  validate_extents(request.grid, request.block);
  require(request.shared_bytes <= the<Model>().most_shared_bytes());
  for (const int id : {kProgrammaticEvent, kCompletionEvent}) {
    if (find_attribute(request.attributes, id) != nullptr) lacks("events that a launch records");
  }
  recording::Launch launch{
      .module = kernel->module->handle_on(device),
      .kernel = kernel->name,
      .shape = {request.grid, request.block, {}, static_cast<std::uint32_t>(request.shared_bytes)},
      .is_cooperative = request.is_cooperative || find_attribute(request.attributes, kCooperative) != nullptr,
      .is_programmatic = find_attribute(request.attributes, kProgrammatic) != nullptr};
  // It cannot run, but is counted as unchecked.
  if (!kernel->module->has_ptx()) capture::record(launch, device);
  const interpreter::Program& program = program_of(*kernel, device);
  const Extent& cluster = launch.shape.cluster = cluster_of(*kernel, request.attributes, device);
  if (Extent& grid = launch.shape.grid; program.kernel->grid_counts_clusters)
    grid = {grid.x * cluster.x, grid.y * cluster.y, grid.z * cluster.z};
  validate_fit(*kernel, launch, device);
  launch.parameters = arguments_of(program, request);
  return {kernel, std::move(launch)};
}

}  // namespace fenceline::runner::stand_in
