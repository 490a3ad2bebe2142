// Launches, the attributes of kernels, and occupancy.
#include <algorithm>
#include <cstddef>
#include <tuple>

#include "runner/stand_in/launches.h"
#include "runner/stand_in/streams.h"

namespace fenceline::runner::stand_in {
namespace {

// cudaLaunchConfig_t, and with an unsigned, CUlaunchConfig.
template <typename Size>
struct LaunchConfig {
  Extent grid, block;
  Size shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned count;

  LaunchRequest request(Handle function, void** arguments = nullptr, void** extra = nullptr) const {
    return {function, grid, block, shared_bytes, arguments, extra, {attributes, count}};
  }
};
using RuntimeConfig = LaunchConfig<std::size_t>;
using DriverConfig = LaunchConfig<unsigned>;

// The start of cudaFuncAttributes.
struct KernelFacts {
  std::size_t shared_bytes, constant_bytes, local_bytes;
  int most_threads;
  int rest[12];  // in the order of their numbers, from the registers on
};

// Between <<<>>> and the kernel's host function. An argument may launch a kernel of its own.
struct Configurations {
  static constexpr std::size_t kDeepest = 16;
  RuntimeConfig pushed[kDeepest];
  std::size_t count;
};
thread_local Configurations configurations;

void launch(const LaunchRequest& request, Handle handle) {
  Stream& stream = stream_named(handle);
  submit(work_of(request, stream.device), stream);
}

KernelFacts kernel_facts(const Kernel& kernel) {
  using enum KernelAttribute;
  const auto value = [&](auto attribute) {
    return kernel_attribute(kernel, static_cast<KernelAttribute>(attribute), current_device());
  };
  KernelFacts facts{.most_threads = value(MostThreads)};
  std::tie(facts.shared_bytes, facts.constant_bytes, facts.local_bytes) =
      std::tuple(value(SharedBytes), value(ConstantBytes), value(LocalBytes));
  int number = static_cast<int>(Registers);
  for (int& field : facts.rest) field = value(number++);
  return facts;
}

int resident_clusters(const LaunchRequest& request) {
  const std::shared_ptr<Kernel> kernel = kernel_named(request.function);
  const std::uint64_t size = cluster_of(*kernel, request.attributes, current_device()).count();
  require(size != 0 && size <= largest_cluster(*kernel, current_device()), Status::InvalidClusterSize);
  return resident_blocks(*kernel, request.block.count(), request.shared_bytes, current_device()) *
         (the<Model>().part.multiprocessors / size);
}

std::size_t spare_shared_bytes(const Kernel& kernel, int blocks) {
  require(blocks > 0);
  const interpreter::LargestPart& part = the<Model>().part;
  const auto value = [&](KernelAttribute attribute) { return kernel_attribute(kernel, attribute, current_device()); };
  const int share =
      static_cast<int>(part.shared_kib * 1024 / blocks - part.reserved_bytes) - value(KernelAttribute::SharedBytes);
  return std::clamp(share, 0, value(KernelAttribute::MostDynamicSharedBytes));
}

// The block with which most threads are resident, and how many such fill the device.
void suggest_block(int* blocks, int* threads, const Kernel& kernel, const auto& shared_bytes_for, int limit) {
  const int most = kernel_attribute(kernel, KernelAttribute::MostThreads, current_device());
  int best = 0;
  given(blocks) = given(threads) = 0;
  for (int size = limit > 0 ? std::min(limit, most) : most; size > 0; size = (size - 1) / 32 * 32) {
    const int resident = static_cast<int>(resident_blocks(kernel, size, shared_bytes_for(size), current_device()));
    if (resident * size <= best) continue;
    best = resident * size;
    *blocks = resident * static_cast<int>(the<Model>().part.multiprocessors);
    *threads = size;
  }
}

void describe_parameter(const Kernel& kernel, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  const auto& parameters = kernel.module->program(kernel.name, current_device()).parameters;
  require(index < parameters.size());
  given(offset) = parameters[index].offset;
  offer(bytes, parameters[index].bytes);
}

}  // namespace

FENCELINE_ENTRY unsigned __cudaPushCallConfiguration(Extent grid, Extent block, std::size_t shared_bytes,
                                                     Handle stream) {
  configurations.pushed[configurations.count++ % Configurations::kDeepest] = {grid, block, shared_bytes, stream};
  return 0;
}

FENCELINE_ENTRY Status __cudaPopCallConfiguration(Extent* grid, Extent* block, std::size_t* shared_bytes,
                                                  Handle* stream) {
  if (configurations.count == 0) return last_error() = Status::InvalidConfiguration;
  const RuntimeConfig& top = configurations.pushed[--configurations.count % Configurations::kDeepest];
  std::tie(*grid, *block, *shared_bytes, *stream) = std::tie(top.grid, top.block, top.shared_bytes, top.stream);
  return Status::Success;
}

// clang-format off
FENCELINE_STREAM_CALL((cudaLaunchKernel)(__cudaLaunchKernel),
                      (Handle function, Extent grid, Extent block, void** arguments, std::size_t shared_bytes,
                       Handle stream),
  launch({function, grid, block, shared_bytes, arguments}, stream))
FENCELINE_STREAM_CALL((cudaLaunchCooperativeKernel),
                      (Handle function, Extent grid, Extent block, void** arguments, std::size_t shared_bytes,
                       Handle stream),
  launch({function, grid, block, shared_bytes, arguments, nullptr, {}, true}, stream))
FENCELINE_STREAM_CALL((cudaLaunchKernelExC), (const RuntimeConfig* config, Handle function, void** arguments),
  launch(given(config).request(function, arguments), given(config).stream))
FENCELINE_STREAM_CALL((cuLaunchKernel),
                      (Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                       unsigned z,
                       unsigned shared_bytes, Handle stream, void** arguments, void** extra),
  launch({function, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, arguments, extra}, stream))
FENCELINE_STREAM_CALL((cuLaunchCooperativeKernel),
                      (Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                       unsigned z,
                       unsigned shared_bytes, Handle stream, void** arguments),
  launch({function, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, arguments, nullptr, {}, true}, stream))
FENCELINE_STREAM_CALL((cuLaunchKernelEx), (const DriverConfig* config, Handle function, void** arguments, void** extra),
  launch(given(config).request(function, arguments, extra), given(config).stream))

FENCELINE_CALL((cudaFuncGetAttributes), (KernelFacts* facts, Handle function),
  given(facts) = kernel_facts(*kernel_named(function)))
FENCELINE_CALL((cuFuncGetAttribute), (int* value, KernelAttribute attribute, Handle function),
  given(value) = kernel_attribute(*kernel_named(function), attribute, current_device()))
FENCELINE_CALL((cuKernelGetAttribute), (int* value, KernelAttribute attribute, Handle function, int device),
  given(value) = kernel_attribute(*kernel_named(function), attribute, device))
FENCELINE_CALL((cudaFuncSetAttribute)(cuFuncSetAttribute), (Handle function, KernelAttribute attribute, int value),
  set_kernel_attribute(*kernel_named(function), attribute, value, current_device()))
FENCELINE_CALL((cudaKernelSetAttributeForDevice), (Handle function, KernelAttribute attribute, int value, int device),
  set_kernel_attribute(*kernel_named(function), attribute, value, device))
FENCELINE_CALL((cuKernelSetAttribute), (KernelAttribute attribute, int value, Handle function, int device),
  set_kernel_attribute(*kernel_named(function), attribute, value, device))
// Preferences for a cache that the stand-in does not have.
FENCELINE_CALL((cudaFuncSetCacheConfig)(cuFuncSetCacheConfig)(cuKernelSetCacheConfig)(cudaFuncSetSharedMemConfig)
               (cuFuncSetSharedMemConfig), (Handle function), kernel_named(function))
FENCELINE_CALL((cudaFuncGetName)(cuFuncGetName)(cuKernelGetName), (const char** name, Handle function),
  given(name) = kernel_named(function)->name.c_str())
FENCELINE_CALL((cudaFuncGetParamInfo)(cuFuncGetParamInfo)(cuKernelGetParamInfo),
               (Handle function, std::size_t index, std::size_t* offset, std::size_t* bytes),
  describe_parameter(*kernel_named(function), index, offset, bytes))

FENCELINE_CALL((cudaOccupancyMaxActiveBlocksPerMultiprocessor)(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
               (cuOccupancyMaxActiveBlocksPerMultiprocessor)(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
               (int* blocks, Handle function, int threads, std::size_t shared_bytes),
  given(blocks) = resident_blocks(*kernel_named(function), threads, shared_bytes, current_device()))
FENCELINE_CALL((cuOccupancyMaxPotentialBlockSize)(cuOccupancyMaxPotentialBlockSizeWithFlags),
               (int* blocks, int* threads, Handle function, std::size_t (*bytes_for)(int), std::size_t bytes,
                int limit),
  const auto shared_bytes = [&](int size) { return bytes_for != nullptr ? bytes_for(size) : bytes; };
  suggest_block(blocks, threads, *kernel_named(function), shared_bytes, limit))
FENCELINE_CALL((cudaOccupancyAvailableDynamicSMemPerBlock)(cuOccupancyAvailableDynamicSMemPerBlock),
               (std::size_t* bytes, Handle function, int blocks),
  given(bytes) = spare_shared_bytes(*kernel_named(function), blocks))
FENCELINE_CALL((cudaOccupancyMaxActiveClusters), (int* clusters, Handle function, const RuntimeConfig* config),
  given(clusters) = resident_clusters(given(config).request(function)))
FENCELINE_CALL((cuOccupancyMaxActiveClusters), (int* clusters, Handle function, const DriverConfig* config),
  given(clusters) = resident_clusters(given(config).request(function)))
FENCELINE_CALL((cudaOccupancyMaxPotentialClusterSize)(cuOccupancyMaxPotentialClusterSize),
               (int* blocks, Handle function),
  given(blocks) = largest_cluster(*kernel_named(function), current_device()))
// clang-format on

}  // namespace fenceline::runner::stand_in
