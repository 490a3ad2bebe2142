// From what a call says of a launch to the work that it stands for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "analysis/interpreter/occupancy.h"
#include "runner/stand_in/code.h"
#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

// As cudaFuncAttribute and CUfunction_attribute number them.
enum class KernelAttribute : int {
  MostThreads,
  SharedBytes,
  ConstantBytes,
  LocalBytes,
  Registers,
  PtxVersion,
  BinaryVersion,
  CachesGlobalLoads,
  MostDynamicSharedBytes,
  Carveout,
  NeedsCluster,
  ClusterX,
  ClusterY,
  ClusterZ,
  AllowsLargeClusters,
  ClusterPolicy,
  Count,
};

int kernel_attribute(const Kernel& kernel, KernelAttribute attribute, int device);
void set_kernel_attribute(Kernel& kernel, KernelAttribute attribute, int value, int device);
std::uint32_t largest_cluster(const Kernel& kernel, int device);

// Registers are not counted, so a GPU may hold fewer.
interpreter::Occupancy occupancy_of(const interpreter::Program& program, const LaunchShape& shape);
// In one multiprocessor; 0 if a block does not fit.
std::uint32_t resident_blocks(const Kernel& kernel, std::uint32_t threads, std::size_t shared_bytes, int device);

// cudaLaunchAttribute and CUlaunchAttribute.
struct LaunchAttribute {
  int id;
  alignas(8) std::uint32_t value[16];
};

struct LaunchRequest {
  Handle function = 0;
  Extent grid;
  Extent block;
  std::size_t shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  std::span<const LaunchAttribute> attributes;
  bool is_cooperative = false;
};

// The attributes' cluster, or else the kernel's own, or one block.
Extent cluster_of(const Kernel& kernel, std::span<const LaunchAttribute> attributes, int device);

// Copies the arguments. Throws if the device would refuse the launch.
KernelWork work_of(const LaunchRequest& request, int device);

}  // namespace fenceline::runner::stand_in
