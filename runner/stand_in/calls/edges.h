// The calls that speak of a graph's edges gained an array of cudaGraphEdgeData before their count: in the variants
// named _v2, and under the plain names of the runtime of CUDA 13.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "runner/stand_in/handles.h"

namespace fenceline::runner::stand_in {

inline bool takes_edges() {
  return std::string_view(current_call().name).ends_with("_v2") || (is_runtime_call() && runtime_major() >= 13);
}

// From the two arguments that start where that array would be.
inline std::pair<std::uint64_t*, std::uint64_t> edges_and_count(std::uint64_t first, std::uint64_t second) {
  if (takes_edges()) return {std::bit_cast<std::uint64_t*>(first), second};
  return {nullptr, first};
}

inline void require_plain_edges(const std::uint64_t* edges, std::size_t count) {
  if (edges != nullptr && std::any_of(edges, edges + count, [](std::uint64_t edge) { return edge != 0; }))
    lacks("edges with data; a captured launch may be programmatic");
}

}  // namespace fenceline::runner::stand_in
