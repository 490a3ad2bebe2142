// A recording that a test writes call by call. Each call gets the next line of "main.cu".
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/recording/manifest.h"
#include "analysis/recording/writer.h"
#include "support/files.h"
#include "workflows/program/check_program.h"

namespace fenceline::workflows {

// Each kernel takes two pointers and a number.
inline constexpr const char* kRecordedKernels = R"(.version 8.1
.target sm_90
.address_size 64
.entry fill(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  st.global.u32 [%mine], %n;
}
.entry copy(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  ld.global.u32 %v, [%theirs];
  st.global.u32 [%mine], %v;
}
.entry bounded(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  setp.lt.u32 %p, %i, %n;
  @%p st.global.u32 [%mine], 1;
}
.entry scatter(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  ld.global.u32 %v, [%theirs];
  mad.wide.u32 %a, %v, 4, %a;
  st.global.u32 [%a], %i;
}
.entry count(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  red.relaxed.gpu.global.add.u32 [%a], 1;
}
.entry broadcast(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  multimem.st.relaxed.sys.global.u32 [%mine], %n;
}
.entry copy_after_wait(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  griddepcontrol.wait;
  ld.global.u32 %v, [%theirs];
  st.global.u32 [%mine], %v;
}
.entry send(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  st.global.u32 [%mine+4], 1;
  st.release.sys.global.u32 [%a], %n;
}
.entry send_relaxed(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  st.global.u32 [%mine+4], 1;
  st.relaxed.sys.global.u32 [%a], %n;
}
.entry receive(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
again:
  ld.acquire.sys.global.u32 %v, [%a];
  setp.lt.u32 %p, %v, %n;
  @%p bra again;
  ld.global.u32 %v, [%mine+4];
  st.global.u32 [%theirs], %v;
}
.entry meet(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  st.release.sys.global.u32 [%b], %n;
again:
  ld.acquire.sys.global.u32 %v, [%a];
  setp.lt.u32 %p, %v, %n;
  @%p bra again;
}
.entry meet_narrowly(.param .u64 a, .param .u64 b, .param .u32 n) { BEGIN
  st.release.gpu.global.u32 [%b], %n;
again:
  ld.acquire.gpu.global.u32 %v, [%a];
  setp.lt.u32 %p, %v, %n;
  @%p bra again;
}
)";

inline std::string recorded_kernels() {
  constexpr std::string_view kBegin = R"(
  .reg .u64 %a, %b, %mine, %theirs; .reg .u32 %n, %i, %v, %size; .reg .pred %p;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n];
  mov.u32 %i, %tid.x; mov.u32 %v, %ctaid.x; mov.u32 %size, %ntid.x; mad.lo.u32 %i, %v, %size, %i;
  mad.wide.u32 %mine, %i, 4, %a; mad.wide.u32 %theirs, %i, 4, %b;)";
  std::string text = kRecordedKernels;
  for (std::size_t at = 0; (at = text.find("BEGIN")) != std::string::npos;) text.replace(at, 5, kBegin);
  return text;
}

class MadeRecording {
 public:
  using Address = recording::Address;
  static constexpr recording::Handle kOne = 11;  // two non-blocking streams
  static constexpr recording::Handle kOther = 12;

  MadeRecording() {
    add(recording::Module{1, writer_.store_ptx(recorded_kernels()), "made"});
    add(recording::Module{2, "", "/lib/libblas.so"});
    add(recording::CreateStream{kOne, true});
    add(recording::CreateStream{kOther, true});
  }

  // Returns its line.
  int add(recording::Action action) {
    line += advances_line ? 1 : 0;
    writer_.write({std::move(action), "", device, 1, writer_.site({{.file = "main.cu", .line = line}})});
    return line;
  }

  Address allocate(std::uint64_t bytes = 1024, recording::MemoryKind kind = recording::MemoryKind::Device,
                   recording::Handle stream = 0) {
    add(recording::Allocate{next_ += 1 << 28, bytes, kind, stream});
    return next_;
  }

  static recording::Launch launch(const std::string& kernel, recording::Handle stream, Address a, Address b = 0,
                                  std::uint32_t n = 1, std::uint32_t threads = 32) {
    return {.module = kernel == "gemm" ? 2U : 1U,
            .kernel = kernel,
            .shape = {.block = {threads}},
            .stream = stream,
            .parameters = {bytes_of(a), bytes_of(b), bytes_of(n)}};
  }

  recording::Contents words(Address address, const std::vector<std::uint32_t>& values) {
    std::string bytes;
    for (const std::uint32_t value : values) bytes += bytes_of(value);
    return {address, writer_.store_contents(bytes)};
  }

  void order(recording::Handle from, recording::Handle to) {
    add(recording::RecordEvent{5, from});
    add(recording::WaitEvent{5, to});
  }

  const std::filesystem::path& folder() const { return folder_.path(); }
  results::CheckedProgram check() {
    recording::write_manifest(folder(), {"made", true, status});
    return check_recording(folder(), settings).checked;
  }

  int device = 0;
  int line = 0;
  bool advances_line = true;
  int status = 0;
  ProgramSettings settings;

 private:
  template <typename Value>
  static std::string bytes_of(Value value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }

  TemporaryFolder folder_;
  recording::Writer writer_{folder_.path()};
  Address next_ = 0x7f0000000000;
};

}  // namespace fenceline::workflows
