#include "runner/capture/cupti/streams.h"

#include <array>
#include <atomic>

#include <string>
#include <utility>
#include <variant>

#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

using recording::Synchronize;

SharedTable<int, int> architectures;
SharedTable<Handle, int> devices_of_streams;
SharedTable<Handle, Handle> numbers_of_events;
SharedTable<Handle, std::uint32_t> sites_of_nodes;
std::atomic<Handle> last_event_number = 0;

int device_attribute(int attribute, int device) {
  int value = 0;
  call_driver("cuDeviceGetAttribute", &value, attribute, device);
  return value;
}

void record_new_stream(Handle stream, unsigned flags) {
  devices_of_streams.set(stream, current_device());
  record(recording::CreateStream{stream, (flags & 1) != 0}, current_device());
}

void record_wait_for(Handle event) {
  record(Synchronize{Synchronize::With::Event, number_of_event(event)}, current_device());
}

// Stands between the driver and a callback, so that the callback's accesses are known as its own.
struct Callback {
  void* function = nullptr;
  void* data = nullptr;

  Handle number() const { return reinterpret_cast<Handle>(this); }

  static void run(const Callback* self) {
    const InHostFunction running(self->number());
    reinterpret_cast<void (*)(void*)>(self->function)(self->data);
  }
  static void run_with_status(Handle stream, int status, const Callback* self) {
    const InHostFunction running(self->number());
    reinterpret_cast<void (*)(Handle, int, void*)>(self->function)(stream, status, self->data);
  }
};

// It is recorded before the call, since it may run before that returns. It is never freed, so its number stays its own.
void wrap_callback(DriverCall& call, Handle stream, Callback given, void* runner) {
  if (is_capturing(stream)) return;
  auto* kept = new Callback(given);
  const Callback wrapped{runner, kept};
  std::memcpy(call.arguments + sizeof stream, &wrapped, sizeof wrapped);
  record(recording::HostFunction{stream, kept->number()}, device_of(stream));
}

void add_event_hooks(Hooks& hooks) {
  hooks.after({"cuEventCreate"},
              [](DriverCall&, Handle* event) { numbers_of_events.set(*event, ++last_event_number); });
  hooks.after({"cuEventRecord", "cuEventRecordWithFlags"}, [](DriverCall& call, Handle event, Handle stream) {
    record_in_stream(call, call.stream(stream), recording::RecordEvent{number_of_event(event), call.stream(stream)});
  });
  hooks.after({"cuStreamWaitEvent"}, [](DriverCall& call, Handle stream, Handle event) {
    record_in_stream(call, call.stream(stream), recording::WaitEvent{number_of_event(event), call.stream(stream)});
  });
  hooks.after({"cuEventSynchronize", "cuEventQuery"}, [](DriverCall&, Handle event) { record_wait_for(event); });
  hooks.after({"cuEventElapsedTime", "cuEventElapsedTime_v2"}, [](DriverCall&, float*, Handle start, Handle end) {
    record_wait_for(start);
    record_wait_for(end);
  });
}

void add_waiting_hooks(Hooks& hooks) {
  hooks.after({"cuStreamSynchronize", "cuStreamQuery"}, [](DriverCall& call, Handle stream) {
    record(Synchronize{Synchronize::With::Stream, call.stream(stream)}, device_of(stream));
  });
  hooks.after({"cuCtxSynchronize"}, [](DriverCall&) { record(Synchronize{}, current_device()); });
  const auto wait_for_context = [](DriverCall&, Handle context) {
    const bool is_pushed = context != 0 && call_driver("cuCtxPushCurrent_v2", context) == 0;
    record(Synchronize{}, current_device());
    if (is_pushed) call_driver("cuCtxPopCurrent_v2", &context);
  };
  hooks.after({"cuCtxSynchronize_v2"}, wait_for_context);
  hooks.before({"cuCtxDestroy_v2"}, wait_for_context);
  hooks.before({"cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxReset_v2"}, [](DriverCall&, int device) {
    if (architectures.get(device)) record(Synchronize{}, device);
  });
}

}  // namespace

int architecture_of(int device) {
  constexpr int kMultiprocessors = 16;
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  if (const std::optional<int> known = architectures.get(device)) return *known;
  const int architecture = 10 * device_attribute(kMajor, device) + device_attribute(kMinor, device);
  std::array<char, 256> name{};
  call_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  const auto multiprocessors = static_cast<std::uint32_t>(device_attribute(kMultiprocessors, device));
  record(recording::Device{name.data(), "sm_" + std::to_string(architecture), multiprocessors}, device);
  architectures.set(device, architecture);
  return architecture;
}

int current_device() {
  int device = 0;
  call_driver("cuCtxGetDevice", &device);
  architecture_of(device);
  return device;
}

int device_of(Handle stream) {
  const std::optional<int> device = devices_of_streams.get(stream);
  return device ? *device : current_device();
}

Handle number_of_event(Handle event) { return numbers_of_events.get(event).value_or(event); }

bool is_capturing(Handle stream) {
  int status = 0;
  return stream != recording::kLegacyStream && call_driver("cuStreamIsCapturing", stream, &status) == 0 && status != 0;
}

void record_in_stream(DriverCall& call, Handle stream, recording::Action action) {
  if (!is_capturing(stream)) {
    call.queued_on = stream;
    return record(std::move(action), device_of(stream));
  }
  int status = 0;
  const Handle* last_nodes = nullptr;
  std::size_t count = 0;
  if (call_driver("cuStreamGetCaptureInfo_v2", stream, &status, nullptr, nullptr, &last_nodes, &count) != 0) return;
  const bool made_a_node =
      !std::holds_alternative<recording::RecordEvent>(action) && !std::holds_alternative<recording::WaitEvent>(action);
  if (made_a_node && count == 1) set_site_of_node(*last_nodes);
}

std::uint32_t site_of_node(Handle node) { return sites_of_nodes.get(node).value_or(0); }

void set_site_of_node(Handle node) { sites_of_nodes.set(node, current_site()); }

void Hooks::unsupported(Names names, const char* reason) {
  for (const char* name : names)
    (*this)[name].after = [=](DriverCall&) { record(recording::Unsupported{name, reason}, current_device()); };
}

void add_stream_hooks(Hooks& hooks) {
  add_event_hooks(hooks);
  add_waiting_hooks(hooks);
  hooks.after({"cuStreamCreate", "cuStreamCreateWithPriority"},
              [](DriverCall&, Handle* stream, unsigned flags) { record_new_stream(*stream, flags); });
  hooks.after({"cuGreenCtxStreamCreate"},
              [](DriverCall&, Handle* stream, Handle, unsigned flags) { record_new_stream(*stream, flags); });
  hooks.before({"cuLaunchHostFunc"}, [](DriverCall& call, Handle stream, Callback callback) {
    wrap_callback(call, call.stream(stream), callback, reinterpret_cast<void*>(Callback::run));
  });
  hooks.before({"cuStreamAddCallback"}, [](DriverCall& call, Handle stream, Callback callback) {
    wrap_callback(call, call.stream(stream), callback, reinterpret_cast<void*>(Callback::run_with_status));
  });
  hooks.unsupported({"cuStreamWaitValue32", "cuStreamWaitValue64", "cuStreamWaitValue32_v2", "cuStreamWaitValue64_v2",
                     "cuStreamWriteValue32", "cuStreamWriteValue64", "cuStreamWriteValue32_v2",
                     "cuStreamWriteValue64_v2", "cuStreamBatchMemOp", "cuStreamBatchMemOp_v2"},
                    "order through a stream's own reads and writes of memory is not followed");
  hooks.unsupported({"cuCtxRecordEvent", "cuCtxWaitEvent", "cuGreenCtxRecordEvent", "cuGreenCtxWaitEvent"},
                    "events of a whole context are not followed");
  hooks.unsupported({"cuWaitExternalSemaphoresAsync", "cuIpcOpenEventHandle"},
                    "order through another process or API is not followed");
}

}  // namespace fenceline::runner::capture
