#include "runner/stand_in/status.h"

#include <algorithm>
#include <array>

namespace fenceline::runner::stand_in {

const StatusText* text_of(Status status) {
  using enum Status;
  static constexpr auto kTexts = std::to_array<StatusText>({
      {Success, "cudaSuccess", "CUDA_SUCCESS", "no error"},
      {InvalidValue, "cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
      {OutOfMemory, "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
      {InvalidConfiguration, "cudaErrorInvalidConfiguration", nullptr, "invalid configuration argument"},
      {InvalidPitch, "cudaErrorInvalidPitchValue", nullptr, "invalid pitch argument"},
      {InvalidSymbol, "cudaErrorInvalidSymbol", nullptr, "invalid device symbol"},
      {InvalidDirection, "cudaErrorInvalidMemcpyDirection", nullptr, "invalid direction of a copy"},
      {InvalidFunction, "cudaErrorInvalidDeviceFunction", nullptr, "invalid device function"},
      {InvalidDevice, "cudaErrorInvalidDevice", "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
      {InvalidImage, "cudaErrorInvalidKernelImage", "CUDA_ERROR_INVALID_IMAGE", "invalid kernel image"},
      {InvalidContext, "cudaErrorDeviceUninitialized", "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
      {NoImage, "cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU", "the code holds no PTX"},
      {UnsupportedLimit, "cudaErrorUnsupportedLimit", "CUDA_ERROR_UNSUPPORTED_LIMIT", "no such limit"},
      {InvalidPtx, "cudaErrorInvalidPtx", "CUDA_ERROR_INVALID_PTX", "the PTX cannot be read"},
      {FileNotFound, "cudaErrorFileNotFound", "CUDA_ERROR_FILE_NOT_FOUND", "file not found"},
      {InvalidHandle, "cudaErrorInvalidResourceHandle", "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
      {IllegalState, "cudaErrorIllegalState", "CUDA_ERROR_ILLEGAL_STATE", "not possible in this state"},
      {NotFound, "cudaErrorSymbolNotFound", "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
      {NotReady, "cudaErrorNotReady", "CUDA_ERROR_NOT_READY", "device not ready"},
      {IllegalAddress, "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel made an illegal access"},
      {LaunchTimeout, "cudaErrorLaunchTimeout", "CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel did not end"},
      {PeerAlreadyEnabled, "cudaErrorPeerAccessAlreadyEnabled", "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
       "already a peer"},
      {PeerNotEnabled, "cudaErrorPeerAccessNotEnabled", "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "not a peer"},
      {Assert, "cudaErrorAssert", "CUDA_ERROR_ASSERT", "device-side assert triggered"},
      {AlreadyRegistered, "cudaErrorHostMemoryAlreadyRegistered", "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
       "already pinned"},
      {NotRegistered, "cudaErrorHostMemoryNotRegistered", "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "not registered"},
      {LaunchFailure, "cudaErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"},
      {CooperativeTooLarge, "cudaErrorCooperativeLaunchTooLarge", "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
       "too many blocks"},
      {NotSupported, "cudaErrorNotSupported", "CUDA_ERROR_NOT_SUPPORTED", "fenceline's stand-in lacks this"},
      {CaptureUnsupported, "cudaErrorStreamCaptureUnsupported", "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
       "not allowed in a capture"},
      {CaptureInvalidated, "cudaErrorStreamCaptureInvalidated", "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
       "the capture has failed"},
      {CaptureMerge, "cudaErrorStreamCaptureMerge", "CUDA_ERROR_STREAM_CAPTURE_MERGE", "two captures would merge"},
      {CaptureUnmatched, "cudaErrorStreamCaptureUnmatched", "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED",
       "another stream began the capture"},
      {CaptureUnjoined, "cudaErrorStreamCaptureUnjoined", "CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
       "the capture has unjoined work"},
      {CaptureIsolation, "cudaErrorStreamCaptureIsolation", "CUDA_ERROR_STREAM_CAPTURE_ISOLATION",
       "a dependency leaves the capture"},
      {CaptureImplicit, "cudaErrorStreamCaptureImplicit", "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",
       "the legacy stream meets a capture"},
      {CapturedEvent, "cudaErrorCapturedEvent", "CUDA_ERROR_CAPTURED_EVENT", "the event was recorded in a capture"},
      {UpdateFailure, "cudaErrorGraphExecUpdateFailure", "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE",
       "the graphs differ in shape"},
      {InvalidClusterSize, "cudaErrorInvalidClusterSize", "CUDA_ERROR_INVALID_CLUSTER_SIZE", "invalid cluster size"},
  });
  const auto* text = std::ranges::find(kTexts, status, &StatusText::status);
  return text == kTexts.end() ? nullptr : text;
}

}  // namespace fenceline::runner::stand_in
