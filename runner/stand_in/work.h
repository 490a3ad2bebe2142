// What a stream can be given, and a node of a graph can hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::runner::stand_in {

struct Kernel;
struct Event;
struct Graph;

struct KernelWork {
  std::shared_ptr<Kernel> kernel;
  recording::Launch launch;
};

struct CopyWork {
  recording::Copy copy;
  std::vector<std::byte> staged;  // a pageable source, as it was at the call
};

struct FillWork {
  recording::Memset memset;
  std::uint32_t value = 0;
  std::uint32_t element_bytes = 1;
};

struct HostWork {
  std::function<void()> function;
  recording::Handle number = 0;  // in the recording
};

struct RecordWork {
  std::shared_ptr<Event> event;
};

struct WaitWork {
  std::shared_ptr<Event> event;
};

struct GraphWork {
  std::shared_ptr<Graph> graph;
};

using Work = std::variant<std::monostate, KernelWork, CopyWork, FillWork, HostWork, RecordWork, WaitWork, GraphWork,
                          recording::Allocate, recording::Free>;

}  // namespace fenceline::runner::stand_in
