// Graphs. An executable graph is a copy that remembers which node each of its own came from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runner/stand_in/handles.h"
#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

struct Node {
  Work work;
  int device = 0;
  std::uint32_t site = 0;
  std::vector<Handle> after;  // nodes of the same graph
  Graph* graph = nullptr;
  Handle original = 0;
  bool is_enabled = true;
  std::vector<void*> arguments;  // as a kernel's were last described to the program
};

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  Handle add(Work work, int device, std::span<const Handle> after);
  void remove(Handle node);
  // Throws unless it is of this graph.
  Node& node(Handle handle);
  // The one that was copied from `original`.
  Handle copy_of(Handle original) const;
  std::shared_ptr<Graph> copy() const;
  // Each comes after those that it follows. Throws if there is a cycle.
  std::vector<Handle> in_order() const;

  std::vector<Handle> nodes;  // as they were made
};

struct ExecutableGraph {
  std::shared_ptr<Graph> graph;
  std::uint64_t flags = 0;
  std::shared_ptr<Event> last_launch;
};

// As cudaGraphNodeType numbers it.
int type_of(const Work& work);

// As cudaGraphExecUpdateResult numbers it.
enum class UpdateResult : int { Done = 0, OtherShape = 2, OtherType = 3 };
UpdateResult update(ExecutableGraph& executable, const Graph& from);

}  // namespace fenceline::runner::stand_in
