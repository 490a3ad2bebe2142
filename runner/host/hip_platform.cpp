// Names and numbers are those of hip_runtime_api.h.
#include <memory>

#include "runner/hip/hip_device.h"
#include "runner/host/hip_kernel_source.h"
#include "runner/host/platform.h"

namespace fenceline::runner::host {
namespace {

using hip::runtime;

constexpr int kHostToHost = 0;

template <typename... Stream>
Result hip_copy_on_host(Pointer to, Pointer from, std::size_t bytes, Stream... stream) {
  static const auto copy = [] {
    Result (*function)(Pointer, Pointer, std::size_t, int kind, Stream...) = nullptr;
    runtime().library.bind(function, sizeof...(Stream) == 0 ? "hipMemcpy" : "hipMemcpyAsync");
    return function;
  }();
  return copy(to, from, bytes, kHostToHost, stream...);
}

Calls bind_hip_calls() {
  const SharedLibrary& library = runtime().library;
  Calls api{.synchronize = runtime().synchronize,
            .get_function = runtime().get_function,
            .launch = runtime().launch,
            .free = runtime().free,
            .fill_words = runtime().fill_words,
            .upload = runtime().upload,
            .download = runtime().download,
            .legacy_stream = nullptr,
            .peer_atomics_attribute = 2,
            .copy_on_host = hip_copy_on_host<>,
            .copy_on_host_async = hip_copy_on_host<Handle>};
  for (const auto& [call, name] : {std::pair{&api.destroy_stream, "hipStreamDestroy"},
                                   {&api.synchronize_stream, "hipStreamSynchronize"},
                                   {&api.destroy_event, "hipEventDestroy"},
                                   {&api.synchronize_event, "hipEventSynchronize"},
                                   {&api.free_pinned, "hipHostFree"},
                                   {&api.destroy_pool, "hipMemPoolDestroy"}}) {
    library.bind(*call, name);
  }
  library.bind(api.can_access_peer, "hipDeviceCanAccessPeer");
  library.bind(api.peer_attribute, "hipDeviceGetP2PAttribute");
  library.bind(api.create_stream, "hipStreamCreateWithFlags");
  library.bind(api.wait_for_event, "hipStreamWaitEvent");
  library.bind(api.record_event, "hipEventRecord");
  library.bind(api.set_pointer_attribute, "hipPointerSetAttribute");
  library.bind(api.copy_on_device, "hipMemcpyDtoD");
  library.bind(api.copy_on_device_async, "hipMemcpyDtoDAsync");
  library.bind(api.upload_async, "hipMemcpyHtoDAsync");
  library.bind(api.download_async, "hipMemcpyDtoHAsync");
  library.bind(api.fill_words_async, "hipMemsetD32Async");
  library.bind(api.create_pool, "hipMemPoolCreate");
  library.bind(api.set_pool_attribute, "hipMemPoolSetAttribute");
  library.bind(api.set_pool_access, "hipMemPoolSetAccess");
  library.bind(api.allocate_async, "hipMallocFromPoolAsync");
  library.bind(api.free_async, "hipFreeAsync");
  return api;
}

// HIP's documents disagree on the default grain of host memory and on the default scope of an event, so both are
// always given. The model takes an event to publish everything before it.
class HipPlatform : public Platform {
 public:
  HipPlatform() : Platform(bind_hip_calls()) {
    runtime().library.bind(enable_peer_access_, "hipDeviceEnablePeerAccess");
    runtime().library.bind(create_event_, "hipEventCreateWithFlags");
    runtime().library.bind(allocate_pinned_, "hipHostMalloc");
  }

  void check(Result result, const char* doing) const override { hip::check(result, doing); }

  int device_count() const override { return hip::device_count(); }
  DeviceInfo describe(int gpu) const override { return hip::describe_device(gpu); }
  bool has_memory_pools(int gpu) const override { return hip::attribute_of(gpu, hip::Attribute::MemoryPools) != 0; }
  bool has_host_atomics(int gpu) const override {
    return hip::attribute_of(gpu, hip::Attribute::HostNativeAtomics) != 0;
  }

  Result select(int gpu) const override { return runtime().set_device(gpu); }
  Result enable_peer_access(int peer) const override { return enable_peer_access_(peer, 0); }
  Result create_event(Handle* event) const override {
    return create_event_(event, kEventWithoutTiming | kReleaseToSystem);
  }
  Result allocate(Pointer* address, std::size_t bytes, Grain grain) const override {
    return hip::allocate_memory(address, bytes, grain == Grain::Fine);
  }
  Result allocate_page_locked(void** memory, std::size_t bytes, PageLocked kind, Grain grain) const override {
    return allocate_pinned_(memory, bytes,
                            page_locking_flags(kind) | (grain == Grain::Coarse ? kNonCoherent : kCoherent));
  }

  KernelSource launched_kernel(const litmus::Test& test, const litmus::Instruction& launch,
                               const DeviceInfo& device) const override {
    return write_launched_hip_kernel(test, launch, hip::target_of(device));
  }
  std::string service_kernels(const DeviceInfo& device) const override {
    return write_hip_service_kernels(hip::target_of(device));
  }
  Handle load(const std::string& source, const DeviceInfo& device, Cleanup& owner) const override {
    // The runtime may read an image as late as a kernel's first launch.
    const auto image = std::make_shared<std::string>(hip::compile_for(device, source));
    Handle module = nullptr;
    check(runtime().load_module(&module, image->c_str()), "hipModuleLoadData");
    owner.add([module, image] { runtime().unload_module(module); });
    return module;
  }

 private:
  static constexpr unsigned kReleaseToSystem = 0x80000000;
  static constexpr unsigned kCoherent = 0x40000000;
  static constexpr unsigned kNonCoherent = 0x80000000;

  Result (*enable_peer_access_)(int peer, unsigned flags) = nullptr;
  Result (*create_event_)(Handle* event, unsigned flags) = nullptr;
  Result (*allocate_pinned_)(void** memory, std::size_t bytes, unsigned flags) = nullptr;
};

}  // namespace

const Platform& hip_platform() {
  static const HipPlatform platform;
  return platform;
}

}  // namespace fenceline::runner::host
