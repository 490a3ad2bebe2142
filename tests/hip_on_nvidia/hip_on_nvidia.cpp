// HIP's NVIDIA platform is a header of inline functions. This makes a library of it, with the names and flags of AMD's
// libamdhip64, so that `run --backend hip` can be tried on an NVIDIA GPU.
#include "removed_from_cuda.h"
// It must come after the stand-ins.
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstdlib>

// The header's functions are static, so each is exported through a resolver that the loader calls.
#define EXPORT_AS(name, function)                                                                         \
  extern "C" void* resolve_##name() { return reinterpret_cast<void*>(+(function)); }                      \
  asm(".globl exported_" #name "\n.type exported_" #name ", @gnu_indirect_function\n.set exported_" #name \
      ", resolve_" #name "\n.symver exported_" #name ", " #name "@@HIP_ON_NVIDIA");
#define EXPORT(name) EXPORT_AS(name, name)

namespace {

// CUDA's memory is all of one grain, and its events all release to the system.
constexpr unsigned kFlagsOfAmdAlone = 0xC0000000;

hipError_t allocate(void** memory, size_t bytes) { return hipMalloc(memory, bytes); }
hipError_t allocate_with_flags(void** memory, size_t bytes, unsigned /*flags*/) { return hipMalloc(memory, bytes); }
hipError_t allocate_on_host(void** memory, size_t bytes, unsigned flags) {
  return hipHostMalloc(memory, bytes, flags & ~kFlagsOfAmdAlone);
}
hipError_t allocate_from_pool(void** memory, size_t bytes, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync(memory, bytes, pool, stream);
}
hipError_t create_event(hipEvent_t* event, unsigned flags) {
  return hipEventCreateWithFlags(event, flags & ~kFlagsOfAmdAlone);
}

// HIP 5.2 has no hipPointerSetAttribute, and numbers peer attributes as CUDA does, which is one higher than on AMD.
hipError_t set_pointer_attribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return hipCUResultTohipError(cuPointerSetAttribute(value, attribute, address));
}
hipError_t peer_attribute(int* value, int attribute, int device, int peer) {
  return hipDeviceGetP2PAttribute(value, static_cast<hipDeviceP2PAttr>(attribute + 1), device, peer);
}

// With HIP_ON_NVIDIA_WAVEFRONT=64, two warps pass for one wavefront. That tries the seating of 64 lanes, and is right
// for any test that does not rely on bar.warp.sync.
hipError_t device_attribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const char* wavefront = std::getenv("HIP_ON_NVIDIA_WAVEFRONT");
  if (attribute != hipDeviceAttributeWarpSize || wavefront == nullptr)
    return hipDeviceGetAttribute(value, attribute, device);
  *value = std::atoi(wavefront);
  return hipSuccess;
}

}  // namespace

EXPORT_AS(hipMalloc, allocate)
EXPORT_AS(hipExtMallocWithFlags, allocate_with_flags)
EXPORT_AS(hipHostMalloc, allocate_on_host)
EXPORT_AS(hipMallocFromPoolAsync, allocate_from_pool)
EXPORT_AS(hipEventCreateWithFlags, create_event)
EXPORT_AS(hipPointerSetAttribute, set_pointer_attribute)
EXPORT_AS(hipDeviceGetP2PAttribute, peer_attribute)
EXPORT_AS(hipDeviceGetAttribute, device_attribute)

EXPORT(hipRuntimeGetVersion)
EXPORT(hipGetErrorString)
EXPORT(hipGetDeviceCount)
EXPORT(hipSetDevice)
EXPORT(hipDeviceGetName)
EXPORT(hipGetDeviceProperties)
EXPORT(hipDeviceTotalMem)
EXPORT(hipDeviceSynchronize)
EXPORT(hipDeviceCanAccessPeer)
EXPORT(hipDeviceEnablePeerAccess)
EXPORT(hipModuleLoadData)
EXPORT(hipModuleUnload)
EXPORT(hipModuleGetFunction)
EXPORT(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)
EXPORT(hipModuleLaunchKernel)
EXPORT(hipFree)
EXPORT(hipHostFree)
EXPORT(hipFreeAsync)
EXPORT(hipMemsetD32)
EXPORT(hipMemsetD32Async)
EXPORT(hipMemcpy)
EXPORT(hipMemcpyAsync)
EXPORT(hipMemcpyHtoD)
EXPORT(hipMemcpyHtoDAsync)
EXPORT(hipMemcpyDtoH)
EXPORT(hipMemcpyDtoHAsync)
EXPORT(hipMemcpyDtoD)
EXPORT(hipMemcpyDtoDAsync)
EXPORT(hipStreamCreateWithFlags)
EXPORT(hipStreamDestroy)
EXPORT(hipStreamSynchronize)
EXPORT(hipStreamWaitEvent)
EXPORT(hipEventDestroy)
EXPORT(hipEventRecord)
EXPORT(hipEventSynchronize)
EXPORT(hipMemPoolCreate)
EXPORT(hipMemPoolDestroy)
EXPORT(hipMemPoolSetAttribute)
EXPORT(hipMemPoolSetAccess)
EXPORT(hiprtcCreateProgram)
EXPORT(hiprtcDestroyProgram)
EXPORT(hiprtcCompileProgram)
EXPORT(hiprtcGetProgramLog)
EXPORT(hiprtcGetProgramLogSize)
EXPORT(hiprtcGetCode)
EXPORT(hiprtcGetCodeSize)
