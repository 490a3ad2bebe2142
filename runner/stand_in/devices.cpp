#include "runner/stand_in/devices.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::stand_in {

Model::Model() {
  const char* const chosen = std::getenv("FENCELINE_ARCH");
  arch = chosen != nullptr && std::string_view(chosen).starts_with("sm_") ? chosen : "sm_90";
  capability = std::stoi(arch.substr(3));
  part = interpreter::largest_part_of(arch);
  if (const char* const count = std::getenv("FENCELINE_MULTIPROCESSORS"))
    part.multiprocessors = std::max(std::stoi(count), 1);
}

int checked_device(int device) {
  require(device >= 0 && device < kDevices, Status::InvalidDevice);
  if (!std::exchange(the<PerDevice<DeviceState>>()[device].is_recorded, true)) {
    const Model& model = the<Model>();
    capture::record(recording::Device{model.name(), model.arch, model.part.multiprocessors}, device);
  }
  return device;
}

DeviceState& device_state(int device) { return the<PerDevice<DeviceState>>()[checked_device(device)]; }

Handle primary_context(int device) {
  static PerDevice<Handle> contexts{};
  Handle& context = contexts[checked_device(device)];
  if (context == 0) context = hand_out(std::make_shared<Context>(Context{device}));
  return context;
}

// The main thread makes calls after its thread-local objects have been destroyed, so this is never freed.
std::vector<Handle>& context_stack() {
  thread_local auto* const stack = new std::vector<Handle>();
  return *stack;
}

void make_current(Handle context) {
  if (context != 0) held<Context>(context, Status::InvalidContext);
  if (!context_stack().empty()) context_stack().pop_back();
  if (context != 0) context_stack().push_back(context);
}

int current_device() {
  if (context_stack().empty() && is_runtime_call()) make_current(primary_context(0));
  require(!context_stack().empty(), Status::InvalidContext);
  return held<Context>(context_stack().back(), Status::InvalidContext)->device;
}

}  // namespace fenceline::runner::stand_in
