#include "runner/host/kernels.h"

#include <fmt/core.h>

#include "generator/harness/tensor_maps.h"
#include "runner/device_target.h"
#include "runner/hip/runtime.h"
#include "runner/host/hip_kernel_source.h"

namespace fenceline::runner::host {
namespace {

constexpr int kProgrammaticStreamSerialization = 6;
constexpr int kFirstArchWithDependentLaunch = 90;

harness::Target require_target(const harness::Target& needed, const DeviceInfo& device) {
  if (!harness::target_on(device.arch, needed))
    cannot_run(fmt::format("it needs {}, and this GPU is sm_{}", name_of(needed), device.arch));
  return target_for(device, needed);
}

KernelSource launched_kernel(const litmus::Test& test, const litmus::Instruction& launch, const DeviceInfo& device) {
  if (device.backend == Backend::Hip) return write_launched_hip_kernel(test, launch, hip::target_of(device));
  KernelSource source = write_launched_kernel(test, launch);
  source.text = harness::with_target(source.text, require_target(source.target, device));
  if (launch.programmatic) require_target({.arch = kFirstArchWithDependentLaunch}, device);
  return source;
}

std::string service_kernels(const DeviceInfo& device) {
  if (device.backend == Backend::Hip) return write_hip_service_kernels(hip::target_of(device));
  require_target({}, device);
  return write_service_kernels();
}

}  // namespace

Kernels::Kernels(const GpuAssignment& assignment, const Gpus& gpus, const Storage& storage, std::int32_t* readback)
    : gpus_(gpus), storage_(storage), readback_(readback), holds_(gpus.count()) {
  for (int gpu = gpus.count() - 1; gpu >= 0; --gpu) {
    gpus.select(gpu);
    Handle services = load(service_kernels(gpus.info(gpu)), gpus.info(gpu));
    holds_[gpu] = function_in(services, "hold");
    sweep_ = function_in(services, "sweep");
    for (const Site site : fenceline::host::all_sites(assignment.test)) {
      const litmus::Instruction& call = fenceline::host::at(assignment.test, site);
      if (call.op == litmus::Op::Launch && assignment.gpu_of(call) == gpu)
        load_launch(assignment.test, site, gpus.info(gpu));
    }
  }
}

Handle Kernels::load(const std::string& source, const DeviceInfo& device) {
  return gpus_.api().load(gpus_.api().compile(source, device), device, cleanup_);
}

Handle Kernels::function_in(Handle module, const char* name) const {
  Handle function = nullptr;
  gpus_.check(gpus_.api().get_function(&function, module, name), "finding a kernel");
  return function;
}

void Kernels::launch_plainly(Handle function, unsigned blocks, unsigned threads, void** arguments,
                             Handle stream) const {
  gpus_.check(gpus_.api().launch(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr),
              "launching a kernel");
}

void Kernels::load_launch(const litmus::Test& test, Site site, const DeviceInfo& device) {
  const litmus::Instruction& call = fenceline::host::at(test, site);
  Loaded& kernel = launched_[site] = {launched_kernel(test, call, device)};
  if (call.programmatic) kernel.attributes.push_back({kProgrammaticStreamSerialization, {1}});
  const LaunchShape& shape = kernel.source.shape;
  if (shape.cluster.x > 1) kernel.attributes.push_back({LaunchAttribute::kClusterDimension, {shape.cluster.x, 1, 1}});
  if (!kernel.attributes.empty() && gpus_.api().launch_with == nullptr)
    cannot_run("it needs a driver for CUDA 11.8 or later");
  kernel.function = function_in(load(kernel.source.text, device), "litmus");

  kernel.values.resize(kernel.source.parameters.size());
  for (std::uint64_t& value : kernel.values) kernel.arguments.push_back(&value);
  for (const KernelParameter& parameter : kernel.source.parameters) {
    if (parameter.kind != KernelParameter::Kind::TensorMaps) continue;
    const std::size_t bytes = shape.grid.x * test.locations.size() * harness::kTensorMapBytes;
    gpus_.check(gpus_.api().allocate(&kernel.tensor_maps, bytes, Grain::AsNeeded), "allocating device memory");
    cleanup_.add([this, room = kernel.tensor_maps] { gpus_.api().free(room); });
    gpus_.check(gpus_.api().fill_words(kernel.tensor_maps, 0, bytes / sizeof(std::uint32_t)), "a memset");
  }
}

std::uint64_t Kernels::value_of(const KernelParameter& parameter, const Loaded& kernel, const Nudges& nudges) const {
  switch (parameter.kind) {
    case KernelParameter::Kind::Address: return storage_.address(parameter.location);
    case KernelParameter::Kind::Pause: return nudges[parameter.site.thread][parameter.site.index].pause_ns;
    case KernelParameter::Kind::Readback: return address_of(readback_);
    case KernelParameter::Kind::TensorMaps: return kernel.tensor_maps;
    case KernelParameter::Kind::Zero: break;
  }
  return 0;
}

void Kernels::launch(Site launch, const Nudges& nudges, Handle stream) {
  Loaded& kernel = launched_.at(launch);
  for (std::size_t i = 0; i < kernel.values.size(); ++i)
    kernel.values[i] = value_of(kernel.source.parameters[i], kernel, nudges);
  const LaunchShape& shape = kernel.source.shape;
  if (kernel.attributes.empty()) {
    return launch_plainly(kernel.function, shape.grid.x, shape.block.x, kernel.arguments.data(), stream);
  }
  // Clusters and dependent launches are CUDA's alone.
  const LaunchConfig config{.grid = {shape.grid.x, 1, 1},
                            .block = {shape.block.x, 1, 1},
                            .stream = stream,
                            .attributes = kernel.attributes.data(),
                            .attribute_count = static_cast<unsigned>(kernel.attributes.size())};
  gpus_.api().require(gpus_.api().launch_with, &config, kernel.function, kernel.arguments.data(), nullptr);
}

void Kernels::hold(int gpu, std::uint32_t nanoseconds, Handle stream) const {
  void* argument = &nanoseconds;
  launch_plainly(holds_[gpu], 1, 1, &argument, stream);
}

void Kernels::sweep(std::span<SweptWord> words, Handle stream) const {
  Pointer first = address_of(words.data());
  void* argument = &first;
  launch_plainly(sweep_, words.size(), 1, &argument, stream);
}

}  // namespace fenceline::runner::host
