// HIP 5's NVIDIA headers wrap calls and fields that CUDA has since dropped or changed. Nothing here uses those
// wrappers, so these stand-ins only let the headers compile. Include this first.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

template <typename... Anything>
cudaError_t removed_call(const Anything&...) {
  return cudaErrorNotSupported;
}

#if CUDA_VERSION >= 12000
struct textureReference;
template <typename, int, cudaTextureReadMode>
struct texture;
#define cudaBindTextureToArray removed_call
#define cudaUnbindTexture removed_call
#define cudaBindTexture removed_call
#define cudaBindTexture2D removed_call
#define cudaGetTextureAlignmentOffset removed_call
#endif

#if CUDA_VERSION >= 13000
struct PropertiesOfCuda12 : cudaDeviceProp {
  int clockRate{}, computeMode{}, cooperativeMultiDeviceLaunch{}, kernelExecTimeoutEnabled{}, memoryClockRate{};
};
#define cudaDeviceProp PropertiesOfCuda12
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax
#define cudaLaunchCooperativeKernelMultiDevice removed_call
#define cudaGraphAddDependencies removed_call
#define cudaGraphGetEdges removed_call
#define cudaGraphNodeGetDependencies removed_call
#define cudaGraphNodeGetDependentNodes removed_call
#define cudaGraphRemoveDependencies removed_call
#define cudaStreamGetCaptureInfo_v2 removed_call
#define cudaStreamUpdateCaptureDependencies removed_call
#define cudaMemAdvise removed_call
#define cudaMemPrefetchAsync removed_call
#define cuCtxCreate_v4(...) CUDA_ERROR_NOT_SUPPORTED
#endif
