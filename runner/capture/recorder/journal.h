// This process's file of the recording. For one thread at a time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "analysis/recording/writer.h"
#include "runner/capture/recorder/call_stack.h"
#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

// A recording with a hole could look clean, so a failure to write ends the program.
class Journal {
 public:
  explicit Journal(const char* folder);

  void write(const recording::Call& call);
  std::uint32_t site_of(const CallStack& stack);
  recording::Blob store(std::string_view bytes, bool is_ptx);

  // An instruction's first access is written at once, and its others, joined, before the next call.
  // False, and nothing is kept, if the driver's own thread made it.
  bool add_access(std::uintptr_t instruction, const recording::HostAccess& access, std::uint32_t thread);
  void write_accesses();

 private:
  struct Accesses {
    std::uint32_t site = 0;
    Ranges bytes;
  };

  const recording::Frame& frame(std::uintptr_t address);

  std::optional<recording::Writer> writer_;
  std::map<std::uintptr_t, recording::Frame> frames_;
  std::map<CallStack, std::uint32_t> sites_;
  // By instruction, thread, host function and whether it writes.
  std::map<std::tuple<std::uintptr_t, std::uint32_t, recording::Handle, bool>, Accesses> accesses_;
};

}  // namespace fenceline::runner::capture
