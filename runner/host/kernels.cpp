#include "runner/host/kernels.h"

#include <fmt/core.h>

#include "generator/harness/tensor_maps.h"
#include "runner/cuda/cuda_device.h"

namespace fenceline::runner::host {
namespace {

using cuda::check;
using cuda::driver;

constexpr int kProgrammaticStreamSerialization = 6;
constexpr int kFirstArchWithDependentLaunch = 90;

Handle function_in(Handle module, const char* name) {
  Handle function = nullptr;
  check(driver().get_function(&function, module, name), "cuModuleGetFunction");
  return function;
}

void require_target(const harness::Target& target, const DeviceInfo& device) {
  if (device.arch < target.arch || (target.arch_specific && device.arch != target.arch)) {
    cannot_run(fmt::format("it needs sm_{}{}, and this GPU is sm_{}", target.arch, target.arch_specific ? "a" : "",
                           device.arch));
  }
  if (device.ptx_version < target.ptx_version) {
    cannot_run(fmt::format("it needs PTX {}.{}, which is too new for this driver", target.ptx_version / 10,
                           target.ptx_version % 10));
  }
}

void launch_single_threads(Handle function, unsigned blocks, void* argument, Handle stream) {
  check(driver().launch(function, blocks, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr), "cuLaunchKernel");
}

}  // namespace

Kernels::Kernels(const Plan& plan, const Gpus& gpus, const Storage& storage, litmus::Value* report)
    : storage_(storage), report_(report), holds_(gpus.count()) {
  for (int gpu = gpus.count() - 1; gpu >= 0; --gpu) {
    gpus.select(gpu);
    require_target({}, gpus.info(gpu));
    Handle services = load_module(write_service_kernels());
    holds_[gpu] = function_in(services, "hold");
    sweep_ = function_in(services, "sweep");
    for (const Place place : fenceline::host::all_places(plan.test)) {
      const litmus::Instruction& call = fenceline::host::at(plan.test, place);
      if (call.op == litmus::Op::Launch && plan.gpu_of(call) == gpu) load_launch(plan.test, place, gpus.info(gpu));
    }
  }
}

Handle Kernels::load_module(const std::string& ptx) {
  Handle module = cuda::load_ptx(ptx);
  cleanup_.add([module] { driver().unload_module(module); });
  return module;
}

void Kernels::load_launch(const litmus::Test& test, Place place, const DeviceInfo& device) {
  const litmus::Instruction& call = fenceline::host::at(test, place);
  Loaded& kernel = launched_[place] = {write_launched_kernel(test, call)};
  require_target(kernel.source.target, device);
  if (call.programmatic) {
    require_target({.arch = kFirstArchWithDependentLaunch}, device);
    kernel.attributes.push_back({kProgrammaticStreamSerialization, {1}});
  }
  const LaunchShape& shape = kernel.source.shape;
  if (shape.cluster.x > 1)
    kernel.attributes.push_back({cuda::LaunchAttribute::kClusterDimension, {shape.cluster.x, 1, 1}});
  if (!kernel.attributes.empty() && driver().launch_with == nullptr)
    cannot_run("it needs a driver for CUDA 11.8 or later");
  kernel.function = function_in(load_module(kernel.source.ptx), "litmus");

  kernel.values.resize(kernel.source.parameters.size());
  for (std::uint64_t& value : kernel.values) kernel.arguments.push_back(&value);
  for (const KernelParameter& parameter : kernel.source.parameters) {
    if (parameter.kind != KernelParameter::Kind::TensorMaps) continue;
    const std::size_t bytes = shape.grid.x * test.locations.size() * harness::kTensorMapBytes;
    check(driver().allocate(&kernel.tensor_maps, bytes), "cuMemAlloc");
    cleanup_.add([room = kernel.tensor_maps] { driver().free(room); });
    check(driver().fill_words(kernel.tensor_maps, 0, bytes / sizeof(std::uint32_t)), "cuMemsetD32");
  }
}

std::uint64_t Kernels::value_of(const KernelParameter& parameter, const Loaded& kernel, const Nudges& nudges) const {
  switch (parameter.kind) {
    case KernelParameter::Kind::Address: return storage_.address(parameter.location);
    case KernelParameter::Kind::Pause: return nudges[parameter.place.thread][parameter.place.index].pause_ns;
    case KernelParameter::Kind::Report: return address_of(report_);
    case KernelParameter::Kind::TensorMaps: return kernel.tensor_maps;
    case KernelParameter::Kind::Zero: break;
  }
  return 0;
}

void Kernels::launch(Place launch, const Nudges& nudges, Handle stream) {
  Loaded& kernel = launched_.at(launch);
  for (std::size_t i = 0; i < kernel.values.size(); ++i)
    kernel.values[i] = value_of(kernel.source.parameters[i], kernel, nudges);
  const LaunchShape& shape = kernel.source.shape;
  if (kernel.attributes.empty()) {
    check(driver().launch(kernel.function, shape.grid.x, 1, 1, shape.block.x, 1, 1, 0, stream, kernel.arguments.data(),
                          nullptr),
          "cuLaunchKernel");
    return;
  }
  const cuda::LaunchConfig config{.grid = {shape.grid.x, 1, 1},
                                  .block = {shape.block.x, 1, 1},
                                  .stream = stream,
                                  .attributes = kernel.attributes.data(),
                                  .attribute_count = static_cast<unsigned>(kernel.attributes.size())};
  check(driver().launch_with(&config, kernel.function, kernel.arguments.data(), nullptr), "cuLaunchKernelEx");
}

void Kernels::hold(int gpu, std::uint32_t nanoseconds, Handle stream) const {
  launch_single_threads(holds_[gpu], 1, &nanoseconds, stream);
}

void Kernels::sweep(std::span<SweptWord> words, Handle stream) const {
  Pointer first = address_of(words.data());
  launch_single_threads(sweep_, words.size(), &first, stream);
}

}  // namespace fenceline::runner::host
