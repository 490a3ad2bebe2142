// A graph is read back from the driver when it is instantiated, however it was built.
#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "runner/capture/cupti/launches.h"
#include "runner/capture/cupti/streams.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

using recording::GraphNode;
using NodeWork = decltype(GraphNode::work);
using Positions = std::vector<std::uint32_t>;

enum class NodeType : int { Kernel, Copy, Memset, Host, Child, Empty, Wait, Record, Allocate = 10, Free };

struct ExecutableGraph {
  std::vector<GraphNode> nodes;
  std::map<Handle, std::uint32_t> positions;  // by the handles of the graph that it was instantiated from
  std::map<std::uint32_t, bool> is_disabled;
};

SharedTable<Handle, std::shared_ptr<ExecutableGraph>> executable_graphs;

void doubt_graph(const DriverCall& call, const char* reason) {
  record(recording::Unsupported{call.name, reason}, current_device());
}

template <typename Value>
Value of_node(const char* query, Handle node) {
  Value value{};
  call_driver(query, node, &value);
  return value;
}

recording::Memset memset_of(const MemsetNodeParameters& set) {
  return {{set.to, set.pitch}, set.width * set.element_bytes, std::max<std::size_t>(set.height, 1)};
}

recording::Launch launch_of_node(const DriverCall& call, Handle node) {
  std::array attributes{LaunchAttribute{LaunchAttribute::Cooperative}, LaunchAttribute{LaunchAttribute::Cluster}};
  for (LaunchAttribute& each : attributes)
    call_driver("cuGraphKernelNodeGetAttribute", node, each.id, each.value.data());
  return launch_of(call, of_node<KernelNodeParameters>("cuGraphKernelNodeGetParams_v2", node), attributes);
}

NodeWork work_of(const DriverCall& call, Handle node, NodeType type) {
  switch (type) {
    case NodeType::Kernel: return launch_of_node(call, node);
    case NodeType::Copy: return copy_of(of_node<Copy3d>("cuGraphMemcpyNodeGetParams", node));
    case NodeType::Memset: return memset_of(of_node<MemsetNodeParameters>("cuGraphMemsetNodeGetParams", node));
    case NodeType::Host: return recording::HostFunction{.function = node};
    case NodeType::Wait:
      return recording::WaitEvent{number_of_event(of_node<Handle>("cuGraphEventWaitNodeGetEvent", node))};
    case NodeType::Record:
      return recording::RecordEvent{number_of_event(of_node<Handle>("cuGraphEventRecordNodeGetEvent", node))};
    case NodeType::Allocate: {
      const auto allocation = of_node<AllocationNodeParameters>("cuGraphMemAllocNodeGetParams", node);
      return recording::Allocate{allocation.address, allocation.bytes, recording::MemoryKind::StreamOrdered};
    }
    case NodeType::Free: return recording::Free{of_node<Address>("cuGraphMemFreeNodeGetParams", node)};
    case NodeType::Child:
    case NodeType::Empty: return {};
  }
  doubt_graph(call, "a conditional, semaphore or memory-operation node of a graph is not followed");
  return {};
}

class GraphReader {
 public:
  GraphReader(const DriverCall& call, ExecutableGraph& graph) : call_(call), graph_(graph) {}

  // Returns the positions of its nodes, each of which comes after those of `first`.
  Positions add_graph(Handle graph, const Positions& first) {
    std::size_t count = 0;
    call_driver("cuGraphGetNodes", graph, nullptr, &count);
    std::vector<Handle> pending(count);
    if (count != 0) call_driver("cuGraphGetNodes", graph, pending.data(), &count);
    std::ranges::reverse(pending);
    Positions added;
    while (!pending.empty()) {
      const Handle node = pending.back();
      const std::size_t before = pending.size();
      const auto [earlier, edges] = edges_into(node);
      for (const Handle each : earlier) {
        if (!graph_.positions.contains(each)) pending.push_back(each);
      }
      if (pending.size() != before) continue;
      pending.pop_back();
      if (!graph_.positions.contains(node)) added.push_back(add_node(node, first, earlier, edges));
    }
    return added;
  }

 private:
  static std::pair<std::vector<Handle>, std::vector<GraphEdge>> edges_into(Handle node) {
    std::size_t count = 0;
    call_driver("cuGraphNodeGetDependencies_v2", node, nullptr, nullptr, &count);
    std::pair result{std::vector<Handle>(count), std::vector<GraphEdge>(count)};
    if (count != 0)
      call_driver("cuGraphNodeGetDependencies_v2", node, result.first.data(), result.second.data(), &count);
    return result;
  }

  std::uint32_t append(GraphNode node) {
    graph_.nodes.push_back(std::move(node));
    return graph_.nodes.size() - 1;
  }

  std::uint32_t add_node(Handle handle, Positions whole, const std::vector<Handle>& earlier,
                         const std::vector<GraphEdge>& edges) {
    Positions overlapped;
    for (std::size_t index = 0; index < earlier.size(); ++index) {
      (edges[index].type != 0 ? overlapped : whole).push_back(graph_.positions[earlier[index]]);
      if (edges[index].type == 0 && edges[index].from_port != 0)
        doubt_graph(call_, "an edge of a graph from the start of a kernel is not followed");
    }
    const auto type = of_node<NodeType>("cuGraphNodeGetType", handle);
    if (type == NodeType::Child)
      std::ranges::copy(add_graph(of_node<Handle>("cuGraphChildGraphNodeGetGraph", handle), whole),
                        std::back_inserter(whole));
    GraphNode node{work_of(call_, handle, type), whole, site_of_node(handle), current_device()};
    if (auto* launch = std::get_if<recording::Launch>(&node.work); launch != nullptr && !overlapped.empty()) {
      launch->is_programmatic = true;
      // It does not overlap what an empty node waits for.
      if (!whole.empty()) overlapped.push_back(append({.after = whole, .device = node.device}));
      node.after = overlapped;
    }
    return graph_.positions[handle] = append(std::move(node));
  }

  const DriverCall& call_;
  ExecutableGraph& graph_;
};

std::shared_ptr<ExecutableGraph> read_graph(const DriverCall& call, Handle graph) {
  auto read = std::make_shared<ExecutableGraph>();
  GraphReader(call, *read).add_graph(graph, {});
  return read;
}

// Null, with the doubt recorded, if it is not known.
std::shared_ptr<ExecutableGraph> known_graph(const DriverCall& call, Handle executable, Handle node = 0) {
  std::shared_ptr<ExecutableGraph> graph = executable_graphs.get(executable).value_or(nullptr);
  if (graph && (node == 0 || graph->positions.contains(node))) return graph;
  doubt_graph(call, "the making of this graph was not seen");
  return nullptr;
}

void replace_work(const DriverCall& call, Handle executable, Handle node, NodeWork work) {
  const std::shared_ptr<ExecutableGraph> graph = known_graph(call, executable, node);
  if (!graph) return;
  NodeWork& old = graph->nodes[graph->positions[node]].work;
  auto* launch = std::get_if<recording::Launch>(&work);
  if (const auto* before = std::get_if<recording::Launch>(&old); before != nullptr && launch != nullptr) {
    launch->shape.cluster = before->shape.cluster;
    launch->is_cooperative = before->is_cooperative;
    launch->is_programmatic = before->is_programmatic;
  }
  old = std::move(work);
}

// Only a node that waits for none finds memory as it is now.
void prepare_graph(DriverCall& call, Handle executable, Handle stream) {
  call.graph = {call.stream(stream)};
  const std::shared_ptr<ExecutableGraph> graph = executable_graphs.get(executable).value_or(nullptr);
  if (!graph || is_capturing(call.graph->stream)) return;
  call.graph->nodes = graph->nodes;
  for (const auto& [position, is_disabled] : graph->is_disabled) {
    if (is_disabled) call.graph->nodes[position].work = {};
  }
  for (GraphNode& node : call.graph->nodes) {
    auto* launch = std::get_if<recording::Launch>(&node.work);
    if (launch != nullptr && node.after.empty()) launch->contents = contents_before(*launch, call.graph->stream);
  }
}

void add_update_hooks(Hooks& hooks) {
  hooks.after({"cuGraphExecUpdate", "cuGraphExecUpdate_v2"}, [](DriverCall& call, Handle executable, Handle graph) {
    if (const auto known = known_graph(call, executable)) known->nodes = read_graph(call, graph)->nodes;
  });
  hooks.after({"cuGraphExecKernelNodeSetParams_v2"},
              [](DriverCall& call, Handle executable, Handle node, const KernelNodeParameters* kernel) {
                replace_work(call, executable, node, launch_of(call, *kernel, {}));
              });
  hooks.after({"cuGraphExecMemcpyNodeSetParams"},
              [](DriverCall& call, Handle executable, Handle node, const Copy3d* copy) {
                replace_work(call, executable, node, copy_of(*copy));
              });
  hooks.after({"cuGraphExecMemsetNodeSetParams"},
              [](DriverCall& call, Handle executable, Handle node, const MemsetNodeParameters* set) {
                replace_work(call, executable, node, memset_of(*set));
              });
  hooks.after({"cuGraphNodeSetEnabled"}, [](DriverCall& call, Handle executable, Handle node, unsigned is_enabled) {
    if (const auto known = known_graph(call, executable, node))
      known->is_disabled[known->positions[node]] = is_enabled == 0;
  });
  hooks.unsupported({"cuGraphExecNodeSetParams", "cuGraphExecKernelNodeSetParams", "cuGraphExecChildGraphNodeSetParams",
                     "cuGraphExecEventRecordNodeSetEvent", "cuGraphExecEventWaitNodeSetEvent"},
                    "this change to an instantiated graph is not followed; use cudaGraphExecUpdate");
}

}  // namespace

void add_graph_hooks(Hooks& hooks) {
  add_update_hooks(hooks);
  hooks.after(
      {"cuGraphAddKernelNode", "cuGraphAddKernelNode_v2", "cuGraphAddMemcpyNode", "cuGraphAddMemsetNode",
       "cuGraphAddHostNode", "cuGraphAddMemAllocNode", "cuGraphAddMemFreeNode", "cuGraphAddNode", "cuGraphAddNode_v2"},
      [](DriverCall&, Handle* node) { set_site_of_node(*node); });
  hooks.after(
      {"cuGraphInstantiate", "cuGraphInstantiate_v2", "cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams"},
      [](DriverCall& call, Handle* executable, Handle graph) {
        executable_graphs.set(*executable, read_graph(call, graph));
      });
  hooks.before({"cuGraphExecDestroy"}, [](DriverCall&, Handle executable) { executable_graphs.erase(executable); });
  hooks.before({"cuGraphLaunch"}, prepare_graph);
  hooks.queued({"cuGraphLaunch"}, [](DriverCall& call, Handle executable) {
    if (known_graph(call, executable)) record_in_stream(call, call.graph->stream, *call.graph);
  });
}

}  // namespace fenceline::runner::capture
