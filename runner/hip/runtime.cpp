#include "runner/hip/runtime.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "runner/device.h"
#include "support/error.h"

namespace fenceline::runner::hip {
namespace {

constexpr unsigned kFineGrainedDeviceMemory = 1;

// A library that is there but does not load, as when it needs a newer libstdc++, is reported in the loader's words.
SharedLibrary open_runtime_library() {
  std::string trouble;
  for (const std::string& name : rocm_library_names("FENCELINE_HIP_RUNTIME", "amdhip64", {"7", "6", "5"})) {
    if (const std::optional<SharedLibrary> library = SharedLibrary::open({name})) return *library;
    const char* reason = dlerror();
    if (reason != nullptr && (trouble.empty() || !std::string_view(reason).starts_with(name))) trouble = reason;
  }
  throw Unavailable(fmt::format(
      "no GPU: the HIP runtime cannot be loaded ({}); install ROCm, or set ROCM_PATH or FENCELINE_HIP_RUNTIME",
      trouble));
}

Runtime open_runtime() {
  const SharedLibrary library = open_runtime_library();
  Runtime api{library};
  library.bind(api.get_version, "hipRuntimeGetVersion");
  library.bind(api.get_error_string, "hipGetErrorString");
  library.bind(api.device_count, "hipGetDeviceCount");
  library.bind(api.set_device, "hipSetDevice");
  library.bind(api.device_name, "hipDeviceGetName");
  library.bind(api.device_attribute, "hipDeviceGetAttribute");
  const char* properties = "hipGetDevicePropertiesR0600";
  library.bind(api.device_properties, library.has(properties) ? properties : "hipGetDeviceProperties");
  library.bind(api.device_memory, "hipDeviceTotalMem");
  library.bind(api.synchronize, "hipDeviceSynchronize");
  library.bind(api.load_module, "hipModuleLoadData");
  library.bind(api.unload_module, "hipModuleUnload");
  library.bind(api.get_function, "hipModuleGetFunction");
  library.bind(api.blocks_per_multiprocessor, "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
  library.bind(api.launch, "hipModuleLaunchKernel");
  library.bind(api.allocate, "hipMalloc");
  library.bind(api.allocate_with_flags, "hipExtMallocWithFlags");
  library.bind(api.free, "hipFree");
  library.bind(api.fill_words, "hipMemsetD32");
  library.bind(api.upload, "hipMemcpyHtoD");
  library.bind(api.download, "hipMemcpyDtoH");
  return api;
}

}  // namespace

std::vector<std::string> rocm_library_names(const char* variable, const std::string& name,
                                            const std::vector<std::string>& versions) {
  if (const char* chosen = std::getenv(variable)) return {chosen};
  std::vector<std::filesystem::path> folders;
  for (const char* root_variable : {"ROCM_PATH", "HIP_PATH"}) {
    if (const char* root = std::getenv(root_variable)) folders.push_back(std::filesystem::path(root) / "lib");
  }
  folders.insert(folders.end(), {"", "/opt/rocm/lib"});
  std::vector<std::string> names;
  for (const std::filesystem::path& folder : folders) {
    names.push_back(folder / fmt::format("lib{}.so", name));
    for (const std::string& version : versions) names.push_back(folder / fmt::format("lib{}.so.{}", name, version));
  }
  return names;
}

const Runtime& runtime() {
  static const Runtime api = open_runtime();
  return api;
}

std::string describe_result(Result result) {
  const char* text = runtime().get_error_string(result);
  return fmt::format("{} (HIP error {})", text != nullptr ? text : "unknown error", result);
}

void check(Result result, const char* call) {
  if (result != 0) throw DeviceFault(fmt::format("{}: {}", call, describe_result(result)));
}

Result allocate_memory(Pointer* address, std::size_t bytes, bool fine_grained) {
  return fine_grained ? runtime().allocate_with_flags(address, bytes, kFineGrainedDeviceMemory)
                      : runtime().allocate(address, bytes);
}

}  // namespace fenceline::runner::hip
