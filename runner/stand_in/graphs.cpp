#include "runner/stand_in/graphs.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::stand_in {
namespace {

// Of each node, the positions of those that it follows.
std::vector<std::vector<std::size_t>> edges_of(const Graph& graph) {
  std::map<Handle, std::size_t> positions;
  for (const Handle node : graph.nodes) positions.emplace(node, positions.size());
  std::vector<std::vector<std::size_t>> edges(graph.nodes.size());
  for (std::size_t at = 0; at < edges.size(); ++at) {
    for (const Handle before : held<Node>(graph.nodes[at])->after) edges[at].push_back(positions.at(before));
  }
  return edges;
}

Work copy_of_work(const Work& work) {
  const auto* child = std::get_if<GraphWork>(&work);
  return child != nullptr ? GraphWork{child->graph->copy()} : work;
}

}  // namespace

Graph::~Graph() {
  // A node's own graph may go with it, so it must outlive its entry.
  for (const Handle handle : nodes) the<Handles<Node>>().live.extract(handle);
}

Handle Graph::add(Work work, int device, std::span<const Handle> after) {
  for (const Handle before : after) node(before);
  return nodes.emplace_back(hand_out(std::make_shared<Node>(
      Node{std::move(work), device, capture::current_site(), {after.begin(), after.end()}, this})));
}

void Graph::remove(Handle handle) {
  std::erase(nodes, handle);
  for (const Handle other : nodes) std::erase(node(other).after, handle);
  the<Handles<Node>>().live.extract(handle);
}

Node& Graph::node(Handle handle) {
  Node& found = *held<Node>(handle, Status::InvalidValue);
  require(found.graph == this);
  return found;
}

Handle Graph::copy_of(Handle original) const {
  const auto found = std::ranges::find(nodes, original, [](Handle handle) { return held<Node>(handle)->original; });
  require(found != nodes.end());
  return *found;
}

std::shared_ptr<Graph> Graph::copy() const {
  auto made = std::make_shared<Graph>();
  for (const Handle handle : nodes) {
    const Node& from = *held<Node>(handle);
    made->nodes.push_back(hand_out(
        std::make_shared<Node>(Node{copy_of_work(from.work), from.device, from.site, {}, made.get(), handle})));
  }
  const std::vector<std::vector<std::size_t>> edges = edges_of(*this);
  for (std::size_t at = 0; at < edges.size(); ++at) {
    for (const std::size_t before : edges[at]) made->node(made->nodes[at]).after.push_back(made->nodes[before]);
  }
  return made;
}

std::vector<Handle> Graph::in_order() const {
  const std::vector<std::vector<std::size_t>> edges = edges_of(*this);
  std::vector<bool> is_placed(nodes.size());
  std::vector<Handle> ordered;
  while (ordered.size() < nodes.size()) {
    const std::size_t placed = ordered.size();
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (is_placed[at] ||
          !std::ranges::all_of(edges[at], [&](std::size_t before) -> bool { return is_placed[before]; }))
        continue;
      is_placed[at] = true;
      ordered.push_back(nodes[at]);
    }
    require(ordered.size() > placed);
  }
  return ordered;
}

int type_of(const Work& work) {
  constexpr std::array<int, std::variant_size_v<Work>> kTypes{5, 0, 1, 2, 3, 7, 6, 4, 10, 11};
  return kTypes[work.index()];
}

UpdateResult update(ExecutableGraph& executable, const Graph& from) {
  Graph& graph = *executable.graph;
  if (edges_of(graph) != edges_of(from)) return UpdateResult::OtherShape;
  const auto kind = [](Handle handle) { return held<Node>(handle)->work.index(); };
  if (!std::ranges::equal(graph.nodes, from.nodes, {}, kind, kind)) return UpdateResult::OtherType;
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    const Node& source = *held<Node>(from.nodes[at]);
    Node& node = graph.node(graph.nodes[at]);
    node.work = copy_of_work(source.work);
    node.site = source.site;
  }
  return UpdateResult::Done;
}

}  // namespace fenceline::runner::stand_in
