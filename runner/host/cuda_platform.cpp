// Names and numbers are those of cuda.h.
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "runner/cuda/cuda_device.h"
#include "runner/host/platform.h"

namespace fenceline::runner::host {
namespace {

using cuda::driver;

Calls bind_cuda_calls() {
  const SharedLibrary& library = driver().library;
  Calls api{.synchronize = driver().synchronize,
            .get_function = driver().get_function,
            .launch = driver().launch,
            .free = driver().free,
            .fill_words = driver().fill_words,
            .upload = driver().upload,
            .download = driver().download,
            .legacy_stream = memory_at(1),
            .peer_atomics_attribute = 3};
  library.bind(api.can_access_peer, "cuDeviceCanAccessPeer");
  library.bind(api.peer_attribute, "cuDeviceGetP2PAttribute");
  library.bind(api.create_stream, "cuStreamCreate");
  library.bind(api.destroy_stream, "cuStreamDestroy_v2");
  library.bind(api.synchronize_stream, "cuStreamSynchronize");
  library.bind(api.wait_for_event, "cuStreamWaitEvent");
  library.bind(api.destroy_event, "cuEventDestroy_v2");
  library.bind(api.record_event, "cuEventRecord");
  library.bind(api.synchronize_event, "cuEventSynchronize");
  library.bind(api.free_pinned, "cuMemFreeHost");
  library.bind(api.set_pointer_attribute, "cuPointerSetAttribute");
  library.bind(api.copy_on_device, "cuMemcpyDtoD_v2");
  library.bind(api.copy_on_host, "cuMemcpy");
  library.bind(api.copy_on_device_async, "cuMemcpyDtoDAsync_v2");
  library.bind(api.copy_on_host_async, "cuMemcpyAsync");
  library.bind(api.upload_async, "cuMemcpyHtoDAsync_v2");
  library.bind(api.download_async, "cuMemcpyDtoHAsync_v2");
  library.bind(api.fill_words_async, "cuMemsetD32Async");
  if (!library.has("cuMemPoolCreate")) return api;
  library.bind(api.create_pool, "cuMemPoolCreate");
  library.bind(api.destroy_pool, "cuMemPoolDestroy");
  library.bind(api.set_pool_attribute, "cuMemPoolSetAttribute");
  library.bind(api.set_pool_access, "cuMemPoolSetAccess");
  library.bind(api.allocate_async, "cuMemAllocFromPoolAsync");
  library.bind(api.free_async, "cuMemFreeAsync");
  return api;
}

void require_target(const harness::Target& target, const DeviceInfo& device) {
  if (device.arch < target.arch || (target.arch_specific && device.arch != target.arch)) {
    cannot_run(fmt::format("it needs sm_{}{}, and this GPU is sm_{}", target.arch, target.arch_specific ? "a" : "",
                           device.arch));
  }
  device.require_ptx(target.ptx_version);
}

// A CUdevice is the GPU's index.
class CudaPlatform : public Platform {
 public:
  CudaPlatform() : Platform(bind_cuda_calls()) {
    driver().library.bind(enable_peer_access_, "cuCtxEnablePeerAccess");
    driver().library.bind(create_event_, "cuEventCreate");
    driver().library.bind(allocate_pinned_, "cuMemHostAlloc");
  }

  void check(Result result, const char* doing) const override { cuda::check(result, doing); }

  int device_count() const override { return cuda::device_count(); }
  DeviceInfo describe(int gpu) const override { return cuda::describe_device(gpu); }
  bool has_memory_pools(int gpu) const override { return calls().create_pool != nullptr && has(gpu, kMemoryPools); }
  bool has_host_atomics(int gpu) const override { return has(gpu, kHostNativeAtomics); }

  Result select(int gpu) const override {
    Handle context = nullptr;
    const Result result = find_context(gpu, context);
    return result != 0 ? result : driver().set_context(context);
  }
  Result enable_peer_access(int peer) const override {
    Handle context = nullptr;
    const Result result = find_context(peer, context);
    return result != 0 ? result : enable_peer_access_(context, 0);
  }
  Result create_event(Handle* event) const override { return create_event_(event, kEventWithoutTiming); }
  Result allocate(Pointer* address, std::size_t bytes, Grain /*grain*/) const override {
    return driver().allocate(address, bytes);
  }
  Result allocate_page_locked(void** memory, std::size_t bytes, PageLocked kind, Grain /*grain*/) const override {
    return allocate_pinned_(memory, bytes, page_locking_flags(kind));
  }

  KernelSource launched_kernel(const litmus::Test& test, const litmus::Instruction& launch,
                               const DeviceInfo& device) const override {
    KernelSource source = write_launched_kernel(test, launch);
    require_target(source.target, device);
    if (launch.programmatic) require_target({.arch = kFirstArchWithDependentLaunch}, device);
    return source;
  }
  std::string service_kernels(const DeviceInfo& device) const override {
    require_target({}, device);
    return write_service_kernels();
  }
  Handle load(const std::string& source, const DeviceInfo& device, Cleanup& owner) const override {
    Handle module = cuda::load_module(source, device);
    owner.add([module] { driver().unload_module(module); });
    return module;
  }

 private:
  static constexpr int kHostNativeAtomics = 86;
  static constexpr int kMemoryPools = 115;
  static constexpr int kFirstArchWithDependentLaunch = 90;

  bool has(int gpu, int attribute) const {
    int value = 0;
    check(driver().device_attribute(&value, attribute, gpu), "cuDeviceGetAttribute");
    return value != 0;
  }

  // Kept until the process ends, because making a context takes longer than most tests.
  Result find_context(int gpu, Handle& context) const {
    const std::lock_guard guard(contexts_lock_);
    const Result result = contexts_[gpu] == nullptr ? driver().retain_context(&contexts_[gpu], gpu) : 0;
    context = contexts_[gpu];
    return result;
  }

  Result (*enable_peer_access_)(Handle context, unsigned flags) = nullptr;
  Result (*create_event_)(Handle* event, unsigned flags) = nullptr;
  Result (*allocate_pinned_)(void** memory, std::size_t bytes, unsigned flags) = nullptr;
  mutable std::mutex contexts_lock_;
  mutable std::map<int, Handle> contexts_;
};

}  // namespace

const Platform& cuda_platform() {
  static const CudaPlatform platform;
  return platform;
}

}  // namespace fenceline::runner::host
