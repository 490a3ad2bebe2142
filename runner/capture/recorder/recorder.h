// What the CUPTI library and the stand-in driver both do inside the program: write its calls to the recording, each
// with its thread and call site, and watch the host's own accesses to memory that queued work uses.
// Any thread may call it. It writes nothing unless FENCELINE_RECORDING names a folder.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

// Marks the thread as inside a CUDA call. What is recorded meanwhile takes the name of the outermost one, and the
// thread's accesses are the driver's, not the program's.
class InCall {
 public:
  explicit InCall(const char* name);
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall();
};

// Marks the thread as running the callback that was recorded as this HostFunction.
class InHostFunction {
 public:
  explicit InHostFunction(recording::Handle function);
  InHostFunction(const InHostFunction&) = delete;
  InHostFunction& operator=(const InHostFunction&) = delete;
  ~InHostFunction();

 private:
  int outer_calls_;
  const char* outer_name_;
  recording::Handle outer_function_;
};

// Writes a call that has succeeded. Every kind goes through here, but for those of the next two functions.
void record(recording::Action action, int device);
// For memory of the program's own that it has pinned.
void record_registration(recording::Address address, std::uint64_t bytes, int device);
// Kept until the first launch from it. Allocations of its variables may be recorded at any time before that.
void add_module(recording::Handle module, std::optional<std::string> ptx, std::string library = "");
// The PTX names of those in global and constant memory.
std::vector<std::string> variables_in_module(recording::Handle module);

// Where this thread is in the program, for a GraphNode.
std::uint32_t current_site();
// The executable or library that holds the address. Empty for none.
std::string object_holding(const void* address);

std::optional<recording::Allocate> allocation_at(recording::Address address);

// Fills the span from that address on. False if it cannot. No lock of the recorder is held meanwhile.
using ReadMemory = std::function<bool(recording::Address, std::span<char>)>;
// For Launch::contents or LateContents: the memory that can steer the kernel's branches and addresses, up to
// `most_bytes` from each pointer and eight times that in all. For most kernels nothing is read.
std::vector<recording::Contents> steering_contents(const recording::Launch& launch, const ReadMemory& read,
                                                   std::uint64_t most_bytes);

// A GPU obeys the host's protection of managed pages, so they must be open while it runs. They are watched at first.
void watch_managed_memory(bool is_watched);
bool has_work_on_managed_memory();

}  // namespace fenceline::runner::capture
