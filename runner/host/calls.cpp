#include "runner/host/calls.h"

namespace fenceline::runner::host {
namespace {

Calls bind_calls(const SharedLibrary& library) {
  Calls api{};
  library.bind(api.can_access_peer, "cuDeviceCanAccessPeer");
  library.bind(api.peer_attribute, "cuDeviceGetP2PAttribute");
  library.bind(api.enable_peer_access, "cuCtxEnablePeerAccess");
  library.bind(api.create_stream, "cuStreamCreate");
  library.bind(api.destroy_stream, "cuStreamDestroy_v2");
  library.bind(api.synchronize_stream, "cuStreamSynchronize");
  library.bind(api.wait_for_event, "cuStreamWaitEvent");
  library.bind(api.create_event, "cuEventCreate");
  library.bind(api.destroy_event, "cuEventDestroy_v2");
  library.bind(api.record_event, "cuEventRecord");
  library.bind(api.synchronize_event, "cuEventSynchronize");
  library.bind(api.allocate_pinned, "cuMemHostAlloc");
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

}  // namespace

const Calls& calls() {
  static const Calls api = bind_calls(cuda::driver().library);
  return api;
}

}  // namespace fenceline::runner::host
