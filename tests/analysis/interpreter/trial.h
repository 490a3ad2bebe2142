// Runs a few lines of PTX as a kernel. %out points at a buffer, %t is the thread, and %s is the address of `tile`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/interpreter/binding.h"
#include "analysis/interpreter/run.h"
#include "analysis/ptx/reader.h"

namespace fenceline::interpreter::testing {

inline std::string kernel_around(const std::string& body, const std::string& preamble = "") {
  return ".version 8.6\n.target sm_90a\n.address_size 64\n" + preamble +
         ".entry k(.param .u64 out) { .shared .align 1024 .b8 tile[16384]; .shared .align 8 .b64 full;"
         " .reg .b32 %r<20>, %t, %s; .reg .b64 %d<9>, %out, %mine; .reg .b16 %h<4>; .reg .pred %p<4>;"
         " ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %s, tile; mad.wide.u32 %mine, %t, 4, %out;\n" +
         body + "\n}\n";
}

inline Launch block_of(std::uint32_t threads) { return {.block = Extent{threads}}; }

class Trial {
 public:
  Trial(const std::string& text, const Launch& launch, const Schedule& schedule = {},
        const Limits& limits = {1'000'000, 1 << 28})
      : module_(ptx::read_module(text, "k.ptx")), buffers_(memory_) {
    const Program program = link(module_, module_.kernel(launch.kernel), load_variables(module_, memory_));
    buffers_.fill(launch.buffers);
    buffers_.set_parameters(program, bind_arguments(*program.kernel, launch));
    outcome = run(program, shape_of(program, launch), memory_, schedule, limits);
  }

  template <typename Element = std::uint32_t>
  std::vector<Element> read(std::size_t count, const std::string& buffer = "arg 0") {
    std::vector<Element> elements(count);
    read_unknown = is_unknown(memory_.read(buffers_.address_of({buffer}), std::as_writable_bytes(std::span(elements))));
    return elements;
  }

  // Empty after a run that ended well.
  std::string trouble() const {
    std::string text;
    for (const Fault& fault : outcome.faults) text += fault.detail + "\n";
    for (const Halt& halt : outcome.halts) text += halt.message + "\n";
    return text;
  }

  Outcome outcome;
  bool read_unknown = false;

 private:
  ptx::Module module_;
  Memory memory_;
  Buffers buffers_;
};

template <typename Element>
BufferContents buffer_holding(const std::string& name, const std::vector<Element>& elements) {
  const auto bytes = std::as_bytes(std::span(elements));
  return {name, {bytes.begin(), bytes.end()}};
}

}  // namespace fenceline::interpreter::testing
