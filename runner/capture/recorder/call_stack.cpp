#include "runner/capture/recorder/call_stack.h"

#include <link.h>
#include <unwind.h>

#include <filesystem>
#include <span>
#include <string>

namespace fenceline::runner::capture {
namespace {

constexpr std::size_t kMostStackFrames = 40;

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
  CallStack& stack = *static_cast<CallStack*>(data);
  int was_interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
  if (was_interrupted != 0) stack.clear();
  if (address != 0) stack.push_back(was_interrupted != 0 ? address : address - 1);
  return stack.size() < kMostStackFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int place_frame(dl_phdr_info* object, std::size_t, void* data) {
  recording::Frame& frame = *static_cast<recording::Frame*>(data);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || frame.offset - object->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
    frame.object = *object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe";
    frame.offset -= object->dlpi_addr;
    return 1;
  }
  return 0;
}

}  // namespace

CallStack call_stack() {
  CallStack stack;
  _Unwind_Backtrace(add_frame, &stack);
  return stack;
}

// dladdr would wait for a thread whose dlopen is registering kernels, and so waiting for us.
recording::Frame frame_at(std::uintptr_t address) {
  recording::Frame frame{.offset = address};
  if (dl_iterate_phdr(place_frame, &frame) == 0) return frame;
  std::error_code missing;
  const std::filesystem::path real = std::filesystem::canonical(frame.object, missing);
  if (!missing) frame.object = real;
  return frame;
}

bool is_of_cuda(const recording::Frame& frame) {
  const std::string name = std::filesystem::path(frame.object).filename();
  return name.starts_with("libfenceline_") || name.starts_with("libcuda.so") || name.starts_with("libcupti.so") ||
         name.starts_with("libcudart.so");
}

}  // namespace fenceline::runner::capture
