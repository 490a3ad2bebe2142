// Names and numbers are those of cuda.h. A CUdevice is the GPU's index.
#include "runner/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "runner/capture/cubin.h"
#include "runner/cuda/code_cache.h"
#include "runner/cuda/mirrors.h"
#include "runner/gpu/gpu_device.h"
#include "support/error.h"

namespace fenceline::runner::cuda {
namespace {

constexpr int kMultiprocessorCount = 16;
constexpr int kL2Bytes = 38;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kHostNativeAtomics = 86;
constexpr int kMostSharedBytes = 97;
constexpr int kMemoryPools = 115;
constexpr int kPeerNativeAtomics = 3;
constexpr int kJitErrorLog = 5;
constexpr int kJitErrorLogBytes = 6;
constexpr int kJitLineInfo = 13;
constexpr int kJitInputPtx = 1;

// The options that make the driver's compiler say what it disliked, and keep the lines that its code came from.
struct JitLog {
  std::array<char, 4096> text{};
  std::array<int, 3> options{kJitErrorLog, kJitErrorLogBytes, kJitLineInfo};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes numbers in a pointer's place.
  std::array<void*, 3> values{text.data(), reinterpret_cast<void*>(text.size() - 1), reinterpret_cast<void*>(1)};

  void check_call(Result result, const char* call) const {
    driver().check(result, text[0] == '\0' ? call : text.data());
  }
};

SharedLibrary open_driver_library() {
  const char* chosen = std::getenv("FENCELINE_CUDA_DRIVER");
  const std::string name = chosen != nullptr ? chosen : "libcuda.so.1";
  const std::optional<SharedLibrary> library = SharedLibrary::open({name});
  if (!library) throw Unavailable(fmt::format("no GPU: the NVIDIA driver ({}) cannot be loaded", name));
  return *library;
}

class Driver final : public GpuApi {
 public:
  Driver();

  std::string describe_result(Result result) const override {
    const char* text = nullptr;
    get_error_string_(result, &text);
    return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error", result);
  }

  int device_count() const override {
    int count = 0;
    require(count_devices, &count);
    if (count == 0) throw Unavailable("no GPU: the NVIDIA driver lists none");
    return count;
  }
  DeviceInfo describe(int gpu) const override;
  std::unique_ptr<Device> open(const DeviceChoice& choice) const override;
  bool has_memory_pools(int gpu) const override { return create_pool != nullptr && attribute(gpu, kMemoryPools) != 0; }
  bool has_host_atomics(int gpu) const override { return attribute(gpu, kHostNativeAtomics) != 0; }

  Result select(int gpu) const override {
    Handle context = nullptr;
    const Result result = find_context(gpu, context);
    return result != 0 ? result : set_context(context);
  }
  Result enable_peer_access(int peer) const override {
    Handle context = nullptr;
    const Result result = find_context(peer, context);
    return result != 0 ? result : enable_peer_access_(context, 0);
  }
  Result create_event(Handle* event) const override { return create_event_(event, kEventWithoutTiming); }
  Result allocate(Pointer* address, std::size_t bytes, Grain /*grain*/) const override {
    return allocate_plain(address, bytes);
  }
  Result allocate_page_locked(void** memory, std::size_t bytes, PageLocked kind, Grain /*grain*/) const override {
    return allocate_pinned_(memory, bytes, page_locking_flags(kind));
  }
  Result copy_on_host(Pointer to, Pointer from, std::size_t bytes) const override { return copy_(to, from, bytes); }
  Result copy_on_host_async(Pointer to, Pointer from, std::size_t bytes, Handle stream) const override {
    return copy_async_(to, from, bytes, stream);
  }
  std::string compile(const std::string& ptx, const DeviceInfo& device) const override;
  Handle load(const std::string& code, const DeviceInfo& device, Cleanup& owner) const override;

  Result (*retain_context)(Handle* context, int device){};
  Result (*release_context)(int device){};
  Result (*set_context)(Handle context){};

 private:
  int device_at(int index) const;
  std::string version_text(int cuda_version) const;

  int attribute(int device, int which) const {
    int value = 0;
    require(device_attribute, &value, which, device);
    return value;
  }

  // Kept until the process ends, because making a context takes longer than most tests.
  Result find_context(int gpu, Handle& context) const {
    const std::lock_guard guard(contexts_lock_);
    const Result result = contexts_[gpu] == nullptr ? retain_context(&contexts_[gpu], gpu) : 0;
    context = contexts_[gpu];
    return result;
  }

  Result (*init_)(unsigned flags){};
  Result (*get_error_string_)(Result result, const char** text){};
  Result (*device_get_)(int* device, int ordinal){};
  Result (*load_module_)(Handle* module, const void* image, unsigned count, int* options, void** values){};
  Result (*enable_peer_access_)(Handle context, unsigned flags){};
  Result (*copy_)(Pointer to, Pointer from, std::size_t bytes){};
  Result (*copy_async_)(Pointer to, Pointer from, std::size_t bytes, Handle stream){};
  // Null if the driver has no linker; PTX is then compiled as it is loaded.
  Result (*link_create_)(unsigned count, int* options, void** values, Handle* link){};
  Result (*link_add_)(Handle link, int kind, const void* data, std::size_t bytes, const char* name, unsigned count,
                      int* options, void** values){};
  Result (*link_complete_)(Handle link, void** image, std::size_t* bytes){};
  Result (*link_destroy_)(Handle link){};

  mutable std::mutex contexts_lock_;
  mutable std::map<int, Handle> contexts_;
};

// Holds the GPU's primary context.
class CudaDevice final : public GpuDevice {
 public:
  CudaDevice(const Driver& api, const DeviceChoice& choice, int device)
      : GpuDevice(api, choice), driver_(api), device_(device) {
    api.require(api.retain_context, &context_, device_);
    api.require(api.set_context, context_);
  }
  ~CudaDevice() override { driver_.release_context(device_); }

  std::string compile(const std::string& ptx) const override {
    const std::string maker =
        fmt::format("{} {} {}", info().arch, info().driver, info().assembler ? info().assembler->build() : "");
    return cached_code(cache_folder(), maker, ptx, [&] {
      driver_.require(driver_.set_context, context_);
      return GpuDevice::compile(ptx);
    });
  }
  std::unique_ptr<Mirrors> allocate_mirrors(int mappings) override { return cuda::allocate_mirrors(device_, mappings); }

 private:
  const Driver& driver_;
  int device_;
  Handle context_ = nullptr;
};

Driver::Driver() : GpuApi(open_driver_library()) {
  legacy_stream = memory_at(1);
  peer_atomics_attribute = kPeerNativeAtomics;
  bind(init_, "cuInit");
  bind(get_version, "cuDriverGetVersion");
  bind(get_error_string_, "cuGetErrorString");
  bind(count_devices, "cuDeviceGetCount");
  bind(device_get_, "cuDeviceGet");
  bind(device_name, "cuDeviceGetName");
  bind(device_attribute, "cuDeviceGetAttribute");
  bind(device_memory, "cuDeviceTotalMem_v2");
  bind(retain_context, "cuDevicePrimaryCtxRetain");
  bind(release_context, "cuDevicePrimaryCtxRelease_v2");
  bind(set_context, "cuCtxSetCurrent");
  bind(synchronize, "cuCtxSynchronize");
  bind(load_module_, "cuModuleLoadDataEx");
  bind(unload_module, "cuModuleUnload");
  bind(get_function, "cuModuleGetFunction");
  bind(set_function_attribute, "cuFuncSetAttribute");
  bind(blocks_per_multiprocessor, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  bind(launch, "cuLaunchKernel");
  bind(allocate_plain, "cuMemAlloc_v2");
  bind(free, "cuMemFree_v2");
  bind(fill_words, "cuMemsetD32_v2");
  bind(upload, "cuMemcpyHtoD_v2");
  bind(download, "cuMemcpyDtoH_v2");
  if (library.has("cuLinkCreate_v2")) {
    bind(link_create_, "cuLinkCreate_v2");
    bind(link_add_, "cuLinkAddData_v2");
    bind(link_complete_, "cuLinkComplete");
    bind(link_destroy_, "cuLinkDestroy");
  }
  bind_if_present(get_global, "cuModuleGetGlobal_v2");
  bind_if_present(launch_with, "cuLaunchKernelEx");
  bind_if_present(active_clusters, "cuOccupancyMaxActiveClusters");
  bind_host_call(can_access_peer, "cuDeviceCanAccessPeer");
  bind_host_call(peer_attribute, "cuDeviceGetP2PAttribute");
  bind_host_call(create_stream, "cuStreamCreate");
  bind_host_call(destroy_stream, "cuStreamDestroy_v2");
  bind_host_call(synchronize_stream, "cuStreamSynchronize");
  bind_host_call(wait_for_event, "cuStreamWaitEvent");
  bind_host_call(destroy_event, "cuEventDestroy_v2");
  bind_host_call(record_event, "cuEventRecord");
  bind_host_call(synchronize_event, "cuEventSynchronize");
  bind_host_call(free_pinned, "cuMemFreeHost");
  bind_host_call(set_pointer_attribute, "cuPointerSetAttribute");
  bind_host_call(copy_on_device, "cuMemcpyDtoD_v2");
  bind_host_call(copy_, "cuMemcpy");
  bind_host_call(copy_on_device_async, "cuMemcpyDtoDAsync_v2");
  bind_host_call(copy_async_, "cuMemcpyAsync");
  bind_host_call(upload_async, "cuMemcpyHtoDAsync_v2");
  bind_host_call(download_async, "cuMemcpyDtoHAsync_v2");
  bind_host_call(fill_words_async, "cuMemsetD32Async");
  bind_host_call(enable_peer_access_, "cuCtxEnablePeerAccess");
  bind_host_call(create_event_, "cuEventCreate");
  bind_host_call(allocate_pinned_, "cuMemHostAlloc");
  if (library.has("cuMemPoolCreate")) {
    bind_host_call(create_pool, "cuMemPoolCreate");
    bind_host_call(destroy_pool, "cuMemPoolDestroy");
    bind_host_call(set_pool_attribute, "cuMemPoolSetAttribute");
    bind_host_call(set_pool_access, "cuMemPoolSetAccess");
    bind_host_call(allocate_async, "cuMemAllocFromPoolAsync");
    bind_host_call(free_async, "cuMemFreeAsync");
  }
  if (const Result result = init_(0); result != 0) throw Unavailable("no GPU: " + describe_result(result));
}

// "580.65.06, CUDA 13.0". The API gives only the second part; the first ends the name of the driver's library.
std::string Driver::version_text(int cuda_version) const {
  std::string cuda = fmt::format("CUDA {}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
  constexpr std::string_view kStem = "libcuda.so.";
  Dl_info file{};
  if (dladdr(reinterpret_cast<const void*>(init_), &file) == 0) return cuda;
  std::error_code ignored;
  const std::string name = std::filesystem::canonical(file.dli_fname, ignored).filename();
  return name.starts_with(kStem) && name != "libcuda.so.1" ? name.substr(kStem.size()) + ", " + cuda : cuda;
}

int Driver::device_at(int index) const {
  const int count = device_count();
  if (index < 0 || index >= count) {
    throw Unavailable(fmt::format("no GPU {}: this machine has {}; 'fenceline devices' lists them", index, count));
  }
  int device = 0;
  require(device_get_, &device, index);
  return device;
}

DeviceInfo Driver::describe(int gpu) const {
  const int device = device_at(gpu);
  std::array<char, 256> name{};
  require(device_name, name.data(), name.size() - 1, device);
  int version = 0;
  require(get_version, &version);
  const int major = attribute(device, kCapabilityMajor);
  DeviceInfo info{.name = name.data(),
                  .driver = version_text(version),
                  .arch = major * 10 + attribute(device, kCapabilityMinor),
                  .ptx_version = newest_ptx_version(version / 1000, version % 1000 / 10),
                  .multiprocessors = attribute(device, kMultiprocessorCount),
                  .l2_bytes = static_cast<std::size_t>(attribute(device, kL2Bytes)),
                  .shared_bytes_per_block = static_cast<std::size_t>(attribute(device, kMostSharedBytes))};
  info.arch_name = fmt::format("sm_{}", info.arch);
  require(device_memory, &info.memory_bytes, device);
  return info;
}

std::unique_ptr<Device> Driver::open(const DeviceChoice& choice) const {
  return std::make_unique<CudaDevice>(*this, choice, device_at(choice.index));
}

// The PTX itself, if the driver can compile it only as it loads it.
std::string Driver::compile(const std::string& ptx, const DeviceInfo& device) const {
  if (device.assembler) return device.assembler->assemble(ptx, device.arch);
  if (link_create_ == nullptr) return ptx;
  JitLog log;
  Handle link = nullptr;
  require(link_create_, log.options.size(), log.options.data(), log.values.data(), &link);
  const std::unique_ptr<void, Result (*)(Handle)> owner(link, link_destroy_);
  log.check_call(link_add_(link, kJitInputPtx, ptx.c_str(), ptx.size() + 1, "harness", 0, nullptr, nullptr),
                 "cuLinkAddData");
  void* image = nullptr;
  std::size_t bytes = 0;
  log.check_call(link_complete_(link, &image, &bytes), "cuLinkComplete");
  return {static_cast<const char*>(image), bytes};
}

// Takes PTX too.
Handle Driver::load(const std::string& code, const DeviceInfo& device, Cleanup& owner) const {
  const std::string compiled = capture::is_cubin(code) ? "" : compile(code, device);
  const std::string& image = capture::is_cubin(code) ? code : compiled;
  JitLog log;
  Handle module = nullptr;
  log.check_call(load_module_(&module, image.c_str(), log.options.size(), log.options.data(), log.values.data()),
                 "cuModuleLoadDataEx");
  owner.add([this, module] { unload_module(module); });
  return module;
}

}  // namespace

const GpuApi& driver() {
  static const Driver api;
  return api;
}

}  // namespace fenceline::runner::cuda
