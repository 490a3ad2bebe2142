#include "runner/capture/cupti/launches.h"

#include <string>
#include <utility>

#include "runner/capture/cupti/modules.h"
#include "runner/capture/cupti/streams.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

constexpr std::uint64_t kMostBytesOfPointer = std::uint64_t{4} << 20;
constexpr std::size_t kTensorMapBytes = 128;

SharedTable<std::string, recording::TensorMap> tensor_maps;

// The runtime passes a CUkernel where the driver API has a CUfunction.
std::string name_of_kernel(Handle kernel) {
  const char* name = "";
  if (call_driver("cuFuncGetName", &name, kernel) != 0) call_driver("cuKernelGetName", &name, kernel);
  return name;
}

std::vector<std::string> parameters_of(Handle kernel, void** pointers) {
  std::vector<std::string> parameters;
  for (const char* query : {"cuFuncGetParamInfo", "cuKernelGetParamInfo"}) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    while (call_driver(query, kernel, parameters.size(), &offset, &bytes) == 0)
      parameters.emplace_back(static_cast<const char*>(pointers[parameters.size()]), bytes);
    if (!parameters.empty()) break;
  }
  return parameters;
}

std::string parameter_buffer(void** extra) {
  constexpr std::uintptr_t kBuffer = 1;
  constexpr std::uintptr_t kSize = 2;
  const char* buffer = nullptr;
  std::size_t bytes = 0;
  for (; *extra != nullptr; extra += 2) {
    if (reinterpret_cast<std::uintptr_t>(extra[0]) == kBuffer) buffer = static_cast<const char*>(extra[1]);
    if (reinterpret_cast<std::uintptr_t>(extra[0]) == kSize) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return buffer != nullptr ? std::string(buffer, bytes) : "";
}

void prepare_launch(DriverCall& call, Handle kernel, const LaunchConfig& config, void** parameters, void** extra) {
  const Handle stream = call.stream(config.stream);
  call.launch.emplace().stream = stream;
  if (is_capturing(stream)) return;
  const std::span attributes(config.attributes, config.attribute_count);
  call.launch =
      launch_of(call, {kernel, config.grid, config.block, config.shared_bytes, parameters, extra}, attributes);
  call.launch->stream = stream;
  call.launch->contents = contents_before(*call.launch, stream);
}

void record_tensor_map(recording::TensorMap map, const char* encoded) {
  constexpr std::size_t kByteOfPatch = 10;
  constexpr int kBitOfPatch = 0x20;
  map.encoded.assign(encoded, kTensorMapBytes);
  // CUTLASS and Triton clear this bit for a small tensor, to avoid a fault of some drivers.
  for (const int patch : {0, kBitOfPatch}) {
    map.encoded[kByteOfPatch] = static_cast<char>(map.encoded[kByteOfPatch] & ~patch);
    if (tensor_maps.get(map.encoded)) continue;
    tensor_maps.set(map.encoded, map);
    record(map, current_device());
  }
}

void add_tensor_map_hooks(Hooks& hooks) {
  hooks.after({"cuTensorMapEncodeTiled"}, [](DriverCall&, const char* encoded, int type, std::uint32_t rank,
                                             Address address, const std::uint64_t* sizes, const std::uint64_t* strides,
                                             const std::uint32_t* box, const std::uint32_t* steps, int interleave,
                                             int swizzle, int, int fill) {
    record_tensor_map(
        recording::map_of({type, rank, address, sizes, strides, steps, interleave, swizzle, fill}, {box, box + rank}),
        encoded);
  });
  hooks.after(
      {"cuTensorMapEncodeIm2col"},
      [](DriverCall&, const char* encoded, int type, std::uint32_t rank, Address address, const std::uint64_t* sizes,
         const std::uint64_t* strides, const int* lower, const int* upper, std::uint32_t channels, std::uint32_t pixels,
         const std::uint32_t* steps, int interleave, int swizzle, int, int fill) {
        record_tensor_map(recording::map_of({type, rank, address, sizes, strides, steps, interleave, swizzle, fill},
                                            {channels, pixels}, {lower, lower + rank - 2}, {upper, upper + rank - 2}),
                          encoded);
      });
  hooks.after({"cuTensorMapEncodeIm2colWide"},
              [](DriverCall&, const char* encoded, int type, std::uint32_t rank, Address address,
                 const std::uint64_t* sizes, const std::uint64_t* strides, int lower, int upper, std::uint32_t channels,
                 std::uint32_t pixels, const std::uint32_t* steps, int interleave, int, int swizzle, int, int fill) {
                record_tensor_map(
                    recording::map_of({type, rank, address, sizes, strides, steps, interleave, swizzle, fill},
                                      {channels, pixels}, {lower}, {upper}),
                    encoded);
              });
  hooks.before({"cuTensorMapReplaceAddress"}, [](DriverCall& call, const char* encoded) {
    if (encoded != nullptr) call.tensor_map = tensor_maps.get({encoded, kTensorMapBytes});
  });
  hooks.after({"cuTensorMapReplaceAddress"}, [](DriverCall& call, const char* encoded, Address address) {
    if (!call.tensor_map) return;
    call.tensor_map->address = address;
    record_tensor_map(*call.tensor_map, encoded);
  });
}

}  // namespace

recording::Launch launch_of(const DriverCall& call, const KernelNodeParameters& kernel,
                            std::span<const LaunchAttribute> attributes) {
  const Handle handle = kernel.function != 0 ? kernel.function : kernel.kernel;
  recording::Launch launch{.kernel = name_of_kernel(handle),
                           .shape = {kernel.grid, kernel.block, {}, kernel.shared_bytes}};
  launch.module = module_of_kernel(call, handle, launch.kernel);
  if (kernel.parameters != nullptr)
    launch.parameters = parameters_of(handle, kernel.parameters);
  else if (kernel.extra != nullptr)
    launch.parameters = {parameter_buffer(kernel.extra)};
  for (const auto& [id, value] : attributes) {
    if (id == LaunchAttribute::Cooperative) launch.is_cooperative = value[0] != 0;
    if (id == LaunchAttribute::Programmatic) launch.is_programmatic = value[0] != 0;
    if (id == LaunchAttribute::Cluster && value[0] != 0) launch.shape.cluster = {value[0], value[1], value[2]};
    if (id == LaunchAttribute::ProgrammaticEvent || id == LaunchAttribute::CompletionEvent)
      record(recording::Unsupported{call.name, "an event that a kernel signals early is not followed"},
             current_device());
  }
  return launch;
}

std::vector<recording::Contents> contents_before(const recording::Launch& launch, Handle stream) {
  std::optional<bool> has_turn;
  const auto read = [&](Address address, std::span<char> bytes) {
    if (!has_turn) has_turn = wait_for_turn(stream);
    return *has_turn && read_from_gpu(address, bytes.data(), bytes.size());
  };
  return steering_contents(launch, read, kMostBytesOfPointer);
}

void add_launch_hooks(Hooks& hooks) {
  add_tensor_map_hooks(hooks);
  hooks.before({"cuLaunchKernel"}, [](DriverCall& call, Handle kernel, Extent grid, Extent block, unsigned shared_bytes,
                                      Handle stream, void** parameters, void** extra) {
    prepare_launch(call, kernel, {grid, block, shared_bytes, stream}, parameters, extra);
  });
  hooks.before({"cuLaunchCooperativeKernel"}, [](DriverCall& call, Handle kernel, Extent grid, Extent block,
                                                 unsigned shared_bytes, Handle stream, void** parameters) {
    const LaunchAttribute cooperative{LaunchAttribute::Cooperative, {1}};
    prepare_launch(call, kernel, {grid, block, shared_bytes, stream, &cooperative, 1}, parameters, nullptr);
  });
  hooks.before({"cuLaunchKernelEx"},
               [](DriverCall& call, const LaunchConfig* config, Handle kernel, void** parameters, void** extra) {
                 if (config != nullptr) prepare_launch(call, kernel, *config, parameters, extra);
               });
  hooks.queued({"cuLaunchKernel", "cuLaunchCooperativeKernel", "cuLaunchKernelEx"}, [](DriverCall& call) {
    if (call.launch) record_in_stream(call, call.launch->stream, *call.launch);
  });
  hooks.unsupported({"cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync", "cuLaunchCooperativeKernelMultiDevice"},
                    "this way to launch is not followed; use cuLaunchKernel");
}

}  // namespace fenceline::runner::capture
