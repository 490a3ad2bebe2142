// Finding the driver's entry points by name.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "runner/stand_in/devices.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr std::uint64_t kLegacyVariant = 1;
constexpr std::uint64_t kPerThreadVariant = 2;

// The variants that came after CUDA 12.0 (cudaTypedefs.h). Of any other call, the newest is meant.
struct LateVariant {
  std::string_view name;
  int since;
};

constexpr auto kLateVariants = std::to_array<LateVariant>({
    {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2", 12020},
    {"cuGraphAddDependencies_v2", 12030},
    {"cuGraphRemoveDependencies_v2", 12030},
    {"cuGraphGetEdges_v2", 12030},
    {"cuGraphNodeGetDependencies_v2", 12030},
    {"cuGraphNodeGetDependentNodes_v2", 12030},
    {"cuStreamGetCaptureInfo_v3", 12030},
    {"cuStreamUpdateCaptureDependencies_v2", 12030},
    {"cuCtxCreate_v4", 12050},
    {"cuStreamGetCtx_v2", 12050},
    {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},
    // Programs still ask for the forms before these.
    {"cuCtxCreate_v3", 11040},
    {"cuGetProcAddress_v2", 12000},
});

void* own_entry_point(const std::string& name) {
  static void* const library = [] {
    Dl_info self{};
    dladdr(&kLateVariants, &self);
    return dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return name.starts_with("cu") && !name.starts_with("cuda") ? dlsym(library, name.c_str()) : nullptr;
}

void* entry_point(const std::string& name, int version, bool is_per_thread) {
  for (const char* variant : {"_v4", "_v3", "_v2", ""}) {
    const std::string full = name + variant;
    const auto* late = std::ranges::find(kLateVariants, full, &LateVariant::name);
    if (late != kLateVariants.end() && version < late->since) continue;
    for (const char* suffix : {"_ptsz", "_ptds", ""}) {
      void* const found = is_per_thread || *suffix == 0 ? own_entry_point(full + suffix) : nullptr;
      if (found != nullptr) return found;
    }
  }
  return nullptr;
}

// A name that is not found is no error, except to the first version of cuGetProcAddress.
void look_up(const char* name, void** function, int version, std::uint64_t flags, int* result) {
  const bool is_per_thread = flags == kPerThreadVariant || (flags != kLegacyVariant && current_call().is_per_thread);
  given(function) = entry_point(&given(name), version, is_per_thread);
  offer(result, *function == nullptr ? 1 : 0);
}

}  // namespace

// clang-format off
FENCELINE_CALL((cuGetProcAddress), (const char* name, void** function, int version, std::uint64_t flags),
  look_up(name, function, version, flags, nullptr);
  require(*function != nullptr, Status::NotFound))
FENCELINE_STREAM_CALL((cudaGetDriverEntryPointByVersion),
                      (const char* name, void** function, int version, std::uint64_t flags, int* result),
  look_up(name, function, version, flags, result))
FENCELINE_CALL((cuGetProcAddress_v2),
               (const char* name, void** function, int version, std::uint64_t flags, int* result),
  look_up(name, function, version, flags, result))
FENCELINE_STREAM_CALL((cudaGetDriverEntryPoint), (const char* name, void** function, std::uint64_t flags, int* result),
  look_up(name, function, runtime_major() * 1000, flags, result))

// The static runtime begins so, and with it libraries such as cuBLAS.
FENCELINE_CALL((cuGetExportTable)(cudaGetExportTable), (),
  report_doubt(current_call().name, "the program or a library has the static CUDA runtime, which the stand-in cannot "
                                    "replace; link with -cudart shared, or run the program on a GPU");
  throw Refusal{Status::NotSupported})
// clang-format on

}  // namespace fenceline::runner::stand_in
