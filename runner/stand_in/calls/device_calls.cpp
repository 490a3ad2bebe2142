// Versions, errors, devices, contexts and peers.
#include <fmt/core.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/attributes.h"
#include "runner/stand_in/code.h"
#include "runner/stand_in/heap.h"
#include "runner/stand_in/streams.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr int kMajorAttribute = 75;
constexpr int kMinorAttribute = 76;

Status take_last_error(bool clears) {
  Status status = last_error();
  serve({}, [&] {
    if (the<Engine>().known_failure() != Status::Success) status = the<Engine>().known_failure();
  });
  if (clears) last_error() = Status::Success;
  return status;
}

const char* runtime_text(Status status, const char* StatusText::* part) {
  return text_of(status) != nullptr ? text_of(status)->*part : "unrecognized error code";
}

const char* driver_text(Status status, const char* StatusText::* part) {
  require(text_of(status) != nullptr && text_of(status)->driver_name != nullptr);
  return text_of(status)->*part;
}

void write_text(char* to, int capacity, const std::string& text) {
  require(capacity > 0);
  std::snprintf(&given(to), capacity, "%s", text.c_str());
}

int device_of(Handle context) {
  return context == 0 ? current_device() : held<Context>(context, Status::InvalidContext)->device;
}

void push_context(Handle context) {
  held<Context>(context, Status::InvalidContext);
  context_stack().push_back(context);
}

void create_context(Handle* context, int device) {
  push_context(given(context) = hand_out(std::make_shared<Context>(Context{checked_device(device)})));
}

// A failed kernel has left nothing to wait for.
void drain(int device) {
  if (the<Engine>().pending_on(device).empty()) return capture::record(recording::Synchronize{}, device);
  synchronize_device(device);
}

void reset_device(int device) {
  drain(checked_device(device));
  the<Engine>().forget_failure();
  for (const auto& [handle, module] : the<Handles<Module>>().live) module->unload(device);
  for (const Address address : the<Heap>().addresses_of(device)) {
    capture::record(recording::Free{address}, device);
    the<Heap>().remove(address);
  }
  device_state(device) = {.is_recorded = true};
  the<Heap>().update_reach();
}

void set_peer_access(int peer, bool is_enabled) {
  require(checked_device(peer) != current_device(), Status::InvalidDevice);
  require(std::exchange(device_state(current_device()).reaches_peer, is_enabled) != is_enabled,
          is_enabled ? Status::PeerAlreadyEnabled : Status::PeerNotEnabled);
  the<Heap>().update_reach();
}

// Of cudaDeviceP2PAttr: the rank, then access, native atomics, arrays and partial atomics.
int peer_attribute(int attribute, int from, int to) {
  require(checked_device(from) != checked_device(to), Status::InvalidDevice);
  require(attribute >= 1 && attribute <= 5);
  return attribute == 2 || attribute == 3;
}

std::size_t& limit_of(int limit) {
  std::vector<std::size_t>& limits = device_state(current_device()).limits;
  require(limit >= 0 && std::cmp_less(limit, limits.size()), Status::UnsupportedLimit);
  return limits[limit];
}

}  // namespace

FENCELINE_ENTRY Status cudaGetLastError() { return take_last_error(true); }
FENCELINE_ENTRY Status cudaPeekAtLastError() { return take_last_error(false); }
FENCELINE_ENTRY const char* cudaGetErrorName(Status status) { return runtime_text(status, &StatusText::runtime_name); }
FENCELINE_ENTRY const char* cudaGetErrorString(Status status) { return runtime_text(status, &StatusText::meaning); }

// clang-format off
FENCELINE_CALL((cuGetErrorName), (Status status, const char** text),
  given(text) = nullptr;
  *text = driver_text(status, &StatusText::driver_name))
FENCELINE_CALL((cuGetErrorString), (Status status, const char** text),
  given(text) = nullptr;
  *text = driver_text(status, &StatusText::meaning))

FENCELINE_CALL((cuInit), (unsigned flags), require(flags == 0))
FENCELINE_CALL((cudaDriverGetVersion)(cuDriverGetVersion), (int* version), given(version) = kDriverVersion)
FENCELINE_CALL((cudaRuntimeGetVersion), (int* version), given(version) = runtime_major() < 13 ? 12090 : kDriverVersion)
// There is no profiler to start, and no cache to reset.
FENCELINE_CALL((cudaProfilerStart)(cuProfilerStart)(cudaProfilerStop)(cuProfilerStop)(cudaCtxResetPersistingL2Cache)
               (cuCtxResetPersistingL2Cache), (), current_device())

FENCELINE_CALL((cudaGetDeviceCount)(cuDeviceGetCount), (int* count), given(count) = kDevices)
FENCELINE_CALL((cuDeviceGet), (int* device, int number), given(device) = checked_device(number))
FENCELINE_CALL((cudaGetDevice)(cuCtxGetDevice), (int* device), given(device) = current_device())
FENCELINE_CALL((cuCtxGetDevice_v2), (int* device, Handle context), given(device) = device_of(context))
FENCELINE_CALL((cudaSetDevice), (int device), make_current(primary_context(device)))
FENCELINE_CALL((cudaInitDevice), (int device, unsigned, unsigned), primary_context(device))
FENCELINE_CALL((cudaChooseDevice), (int* device, const void*), given(device) = 0)

FENCELINE_CALL((cudaDeviceGetAttribute)(cuDeviceGetAttribute), (int* value, int attribute, int device),
  given(value) = device_attribute(attribute, device))
FENCELINE_CALL((cudaGetDeviceProperties), (std::byte* properties, int device),
  write_properties(&given(properties), device, runtime_major()))
FENCELINE_CALL((cudaGetDeviceProperties_v2), (std::byte* properties, int device),
  write_properties(&given(properties), device, 12))
FENCELINE_CALL((cuDeviceComputeCapability), (int* major, int* minor, int device),
  given(major) = device_attribute(kMajorAttribute, device);
  given(minor) = device_attribute(kMinorAttribute, device))
FENCELINE_CALL((cuDeviceGetName), (char* name, int capacity, int device),
  checked_device(device);
  write_text(name, capacity, the<Model>().name()))
FENCELINE_CALL((cudaDeviceGetPCIBusId)(cuDeviceGetPCIBusId), (char* name, int capacity, int device),
  write_text(name, capacity, fmt::format("0000:{:02}:00.0", 1 + checked_device(device))))
FENCELINE_CALL((cuDeviceGetUuid)(cuDeviceGetUuid_v2), (std::byte* uuid, int device), write_uuid(&given(uuid), device))
FENCELINE_CALL((cuDeviceTotalMem_v2), (std::size_t* bytes, int device),
  checked_device(device);
  given(bytes) = kDeviceBytes)

FENCELINE_CALL((cudaSetDeviceFlags)(cuCtxSetFlags), (unsigned flags), device_state(current_device()).flags = flags)
FENCELINE_CALL((cudaGetDeviceFlags)(cuCtxGetFlags), (unsigned* flags),
  given(flags) = device_state(current_device()).flags)
FENCELINE_CALL((cudaDeviceSetLimit)(cuCtxSetLimit), (int limit, std::size_t value), limit_of(limit) = value)
FENCELINE_CALL((cudaDeviceGetLimit)(cuCtxGetLimit), (std::size_t* value, int limit), given(value) = limit_of(limit))
FENCELINE_CALL((cudaDeviceSetCacheConfig)(cuCtxSetCacheConfig), (int preference),
  device_state(current_device()).cache_preference = preference)
FENCELINE_CALL((cudaDeviceGetCacheConfig)(cuCtxGetCacheConfig), (int* preference),
  given(preference) = device_state(current_device()).cache_preference)
// Banks have had a fixed width since sm_50, where this does nothing.
FENCELINE_CALL((cudaDeviceSetSharedMemConfig)(cuCtxSetSharedMemConfig), (int width), require(width >= 0 && width <= 2))

FENCELINE_CALL((cudaDeviceSynchronize)(cudaThreadSynchronize)(cuCtxSynchronize), (),
  synchronize_device(current_device()))
FENCELINE_CALL((cuCtxSynchronize_v2), (Handle context), synchronize_device(device_of(context)))
FENCELINE_CALL((cudaDeviceReset)(cudaThreadExit), (), reset_device(current_device()))

FENCELINE_CALL((cuDevicePrimaryCtxRetain), (Handle* context, int device), given(context) = primary_context(device))
FENCELINE_CALL((cuDevicePrimaryCtxRelease_v2), (int device), checked_device(device))
FENCELINE_CALL((cuDevicePrimaryCtxReset_v2), (int device), reset_device(device))
FENCELINE_CALL((cuDevicePrimaryCtxSetFlags_v2), (int device, unsigned flags), device_state(device).flags = flags)
FENCELINE_CALL((cuDevicePrimaryCtxGetState), (int device, unsigned* flags, int* is_active),
  given(flags) = device_state(device).flags;
  given(is_active) = 1)
FENCELINE_CALL((cuCtxCreate_v2), (Handle* context, unsigned, int device), create_context(context, device))
FENCELINE_CALL((cuCtxCreate_v3), (Handle* context, const void*, int, unsigned, int device),
  create_context(context, device))
FENCELINE_CALL((cuCtxCreate_v4), (Handle* context, const void*, unsigned, int device), create_context(context, device))
FENCELINE_CALL((cuCtxDestroy_v2), (Handle context),
  drain(held<Context>(context, Status::InvalidContext)->device);
  take_back<Context>(context);
  std::erase(context_stack(), context))
FENCELINE_CALL((cuCtxSetCurrent), (Handle context), make_current(context))
FENCELINE_CALL((cuCtxGetCurrent), (Handle* context),
  given(context) = context_stack().empty() ? 0 : context_stack().back())
FENCELINE_CALL((cuCtxPushCurrent_v2), (Handle context), push_context(context))
FENCELINE_CALL((cuCtxPopCurrent_v2), (Handle* context),
  require(!context_stack().empty(), Status::InvalidContext);
  offer(context, context_stack().back());
  context_stack().pop_back())
FENCELINE_CALL((cuCtxGetApiVersion), (Handle context, unsigned* version),
  device_of(context);
  given(version) = 3020)
FENCELINE_CALL((cuCtxGetId), (Handle context, Handle* number),
  device_of(context);
  given(number) = context != 0 ? context : context_stack().back())

FENCELINE_CALL((cudaDeviceCanAccessPeer)(cuDeviceCanAccessPeer), (int* can, int device, int peer),
  given(can) = checked_device(device) != checked_device(peer))
FENCELINE_CALL((cudaDeviceGetP2PAttribute)(cuDeviceGetP2PAttribute), (int* value, int attribute, int from, int to),
  given(value) = peer_attribute(attribute, from, to))
FENCELINE_CALL((cudaDeviceEnablePeerAccess), (int peer, unsigned), set_peer_access(peer, true))
FENCELINE_CALL((cudaDeviceDisablePeerAccess), (int peer), set_peer_access(peer, false))
FENCELINE_CALL((cuCtxEnablePeerAccess), (Handle peer, unsigned), set_peer_access(device_of(peer), true))
FENCELINE_CALL((cuCtxDisablePeerAccess), (Handle peer), set_peer_access(device_of(peer), false))
// clang-format on

}  // namespace fenceline::runner::stand_in
