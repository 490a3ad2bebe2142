// Building, changing and launching graphs.
#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runner/stand_in/allocating.h"
#include "runner/stand_in/calls/edges.h"
#include "runner/stand_in/calls/structs.h"
#include "runner/stand_in/launches.h"
#include "runner/stand_in/transfers.h"

namespace fenceline::runner::stand_in {
namespace {

// cudaKernelNodeParams, and the start of CUDA_KERNEL_NODE_PARAMS.
struct KernelNode {
  Handle function;
  Extent grid, block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

// The driver's second version may name a CUkernel instead.
struct DriverKernelNode : KernelNode {
  Handle kernel;
};

// cudaMemsetParams.
struct FillNode {
  Address to;
  std::size_t pitch;
  unsigned value, element_bytes;
  std::size_t count, rows;
};

// cudaHostNodeParams.
struct HostNode {
  void (*function)(void*);
  void* data;
};

// cudaMemAllocNodeParams.
struct AllocationNode {
  PoolProperties pool;
  const AccessGrant* grants;
  std::size_t grant_count, bytes;
  Address address;
};

// cudaGraphNodeParams.
struct AnyNode {
  struct CopyNode {
    int reserved[4];
    BoxCopy box;
  };

  int type, reserved[3];
  union {
    KernelNode kernel;
    CopyNode copy;
    FillNode fill;
    HostNode host;
    AllocationNode allocation;
    Handle handle;  // of a graph, an event or the memory to free
  };
};

// cudaGraphInstantiateParams.
struct Instantiation {
  std::uint64_t flags;
  Handle stream, faulty_node;
  int result;
};

// cudaGraphExecUpdateResultInfo.
struct UpdateReport {
  UpdateResult result;
  Handle node, from;
};

Work node_work(const KernelNode& node) {
  return work_of({node.function, node.grid, node.block, node.shared_bytes, node.arguments, node.extra},
                 current_device());
}

Work node_work(DriverKernelNode node) {
  if (node.function == 0) node.function = node.kernel;
  return node_work(static_cast<const KernelNode&>(node));
}

Work node_work(recording::Copy copy) {
  copy.is_async = true;
  validate(copy);
  return CopyWork{copy};
}

Work node_work(const BoxCopy& box) { return node_work(copy_of(box)); }
Work node_work(const DriverBoxCopy& box) { return node_work(copy_of(box)); }

Work node_work(const FillNode& node) {
  const FillWork fill{
      {.to = {node.to, node.pitch}, .bytes = node.count * node.element_bytes, .rows = node.rows, .is_async = true},
      node.value,
      node.element_bytes};
  validate(fill);
  return fill;
}

Work node_work(const HostNode& node) {
  require(node.function != nullptr);
  return HostWork{[node] { node.function(node.data); }};
}

Work node_work(AllocationNode& node) {
  const int device = device_at(node.pool.location);
  const auto pool = std::make_shared<Pool>(Pool{device});
  for (const AccessGrant& grant : std::span(node.grants, node.grant_count))
    pool->is_reached[device_at(grant.location)] = grant.flags != 0;
  recording::Allocate allocation = allocate_for_graph(node.bytes, pool);
  node.address = allocation.address;
  return allocation;
}

Work child_work(Handle graph) { return GraphWork{held<Graph>(graph)->copy()}; }

Work free_work(Address address) {
  require(given(the<Heap>().find(address)).is_of_graph);
  return recording::Free{address};
}

// By cudaGraphNodeType.
Work node_work(AnyNode& node) {
  switch (node.type) {
    case 0: return node_work(node.kernel);
    case 1: return node_work(node.copy.box);
    case 2: return node_work(node.fill);
    case 3: return node_work(node.host);
    case 4: return child_work(node.handle);
    case 5: return {};
    case 6: return WaitWork{held<Event>(node.handle)};
    case 7: return RecordWork{held<Event>(node.handle)};
    case 10: return node_work(node.allocation);
    case 11: return free_work(node.handle);
    default: lacks("conditional and semaphore nodes");
  }
}

void add_node(Handle* node, Handle graph, std::span<const Handle> after, Work work) {
  given(node) = held<Graph>(graph)->add(std::move(work), current_device(), after);
}

void set_work(Handle handle, Work work) {
  Node& node = *held<Node>(handle, Status::InvalidValue);
  require(node.work.index() == work.index());
  node.work = std::move(work);
}

Handle executable_node(Handle executable, Handle original) {
  return held<ExecutableGraph>(executable)->graph->copy_of(original);
}

void change_edges(Graph& graph, const Handle* from, const Handle* to, std::pair<std::uint64_t*, std::uint64_t> edges,
                  bool adds) {
  require_plain_edges(edges.first, edges.second);
  for (std::size_t at = 0; at < edges.second; ++at) {
    graph.node(from[at]);
    std::vector<Handle>& after = graph.node(to[at]).after;
    require((std::erase(after, from[at]) == 0) == adds);
    if (adds) after.push_back(from[at]);
  }
}

// With no array, only the count is wanted.
void write_list(const std::vector<Handle>& list, Handle* to, std::size_t* count, std::uint64_t* edges = nullptr) {
  if (to != nullptr) {
    std::fill_n(to, given(count), 0);
    std::copy_n(list.begin(), std::min(*count, list.size()), to);
    if (edges != nullptr) std::fill_n(edges, *count, 0);
  }
  given(count) = to != nullptr ? std::min(*count, list.size()) : list.size();
}

void write_nodes(const std::vector<Handle>& list, Handle* to, std::pair<std::uint64_t*, std::uint64_t> rest) {
  write_list(list, to, std::bit_cast<std::size_t*>(rest.second), rest.first);
}

std::vector<Handle> nodes_where(const Graph& graph, const auto& is_wanted) {
  std::vector<Handle> nodes = graph.nodes;
  std::erase_if(nodes, [&](Handle node) { return !is_wanted(held<Node>(node)->after); });
  return nodes;
}

void write_edges(const Graph& graph, Handle* from, Handle* to, std::pair<std::uint64_t*, std::uint64_t> rest) {
  std::vector<Handle> starts;
  std::vector<Handle> ends;
  for (const Handle node : graph.nodes) {
    const std::vector<Handle>& after = held<Node>(node)->after;
    starts.insert(starts.end(), after.begin(), after.end());
    ends.resize(starts.size(), node);
  }
  write_nodes(starts, from, rest);
  write_nodes(ends, to, rest);
}

template <typename Kind>
Kind& work_in(Handle node) {
  return given(std::get_if<Kind>(&held<Node>(node, Status::InvalidValue)->work));
}

// The arguments stay the node's own.
KernelNode describe_kernel_node(Handle node) {
  auto& [kernel, launch] = work_in<KernelWork>(node);
  std::vector<void*>& arguments = held<Node>(node)->arguments;
  arguments.clear();
  for (std::string& parameter : launch.parameters) arguments.push_back(parameter.data());
  const Handle function =
      is_runtime_call() && kernel->host_function != 0 ? kernel->host_function : address_of(kernel.get());
  return {function, launch.shape.grid, launch.shape.block, launch.shape.shared_bytes, arguments.data(), nullptr};
}

Handle instantiate(Handle graph, std::uint64_t flags) {
  held<Graph>(graph)->in_order();
  return hand_out(std::make_shared<ExecutableGraph>(ExecutableGraph{held<Graph>(graph)->copy(), flags}));
}

}  // namespace

// clang-format off
// The three calls that give a node its work: as it is added, later, and in an executable graph.
#define FENCELINE_NODE_CALLS(adders, setters, executable_setters, parameters, work)                                    \
  FENCELINE_CALL(adders,                                                                                               \
                 (Handle* node, Handle graph, const Handle* after, std::size_t count, FENCELINE_UNWRAP parameters),    \
    add_node(node, graph, {after, count}, work))                                                                       \
  FENCELINE_CALL(setters, (Handle node, FENCELINE_UNWRAP parameters), set_work(node, work))                            \
  FENCELINE_CALL(executable_setters, (Handle executable, Handle node, FENCELINE_UNWRAP parameters),                    \
    set_work(executable_node(executable, node), work))

FENCELINE_NODE_CALLS((cudaGraphAddKernelNode)(cuGraphAddKernelNode),
                     (cudaGraphKernelNodeSetParams)(cuGraphKernelNodeSetParams),
                     (cudaGraphExecKernelNodeSetParams)(cuGraphExecKernelNodeSetParams),
                     (const KernelNode* kernel), node_work(given(kernel)))
FENCELINE_NODE_CALLS((cuGraphAddKernelNode_v2), (cuGraphKernelNodeSetParams_v2), (cuGraphExecKernelNodeSetParams_v2),
                     (const DriverKernelNode* kernel), node_work(given(kernel)))
FENCELINE_NODE_CALLS((cudaGraphAddMemcpyNode), (cudaGraphMemcpyNodeSetParams), (cudaGraphExecMemcpyNodeSetParams),
                     (const BoxCopy* box), node_work(given(box)))
FENCELINE_NODE_CALLS((cuGraphAddMemcpyNode), (cuGraphMemcpyNodeSetParams), (cuGraphExecMemcpyNodeSetParams),
                     (const DriverBoxCopy* box), node_work(given(box)))
FENCELINE_NODE_CALLS((cudaGraphAddMemcpyNode1D), (cudaGraphMemcpyNodeSetParams1D), (cudaGraphExecMemcpyNodeSetParams1D),
                     (Address to, Address from, std::size_t bytes, int direction),
                     node_work(copy_of(to, from, bytes, direction)))
FENCELINE_NODE_CALLS((cudaGraphAddMemcpyNodeToSymbol), (cudaGraphMemcpyNodeSetParamsToSymbol),
                     (cudaGraphExecMemcpyNodeSetParamsToSymbol),
                     (Address symbol, Address from, std::size_t bytes, std::size_t offset, int direction),
                     node_work(copy_of(address_in_symbol(symbol, offset, bytes), from, bytes, direction)))
FENCELINE_NODE_CALLS((cudaGraphAddMemcpyNodeFromSymbol), (cudaGraphMemcpyNodeSetParamsFromSymbol),
                     (cudaGraphExecMemcpyNodeSetParamsFromSymbol),
                     (Address to, Address symbol, std::size_t bytes, std::size_t offset, int direction),
                     node_work(copy_of(to, address_in_symbol(symbol, offset, bytes), bytes, direction)))
FENCELINE_NODE_CALLS((cudaGraphAddMemsetNode)(cuGraphAddMemsetNode),
                     (cudaGraphMemsetNodeSetParams)(cuGraphMemsetNodeSetParams),
                     (cudaGraphExecMemsetNodeSetParams)(cuGraphExecMemsetNodeSetParams),
                     (const FillNode* fill), node_work(given(fill)))
FENCELINE_NODE_CALLS((cudaGraphAddHostNode)(cuGraphAddHostNode), (cudaGraphHostNodeSetParams)(cuGraphHostNodeSetParams),
                     (cudaGraphExecHostNodeSetParams)(cuGraphExecHostNodeSetParams),
                     (const HostNode* host), node_work(given(host)))
FENCELINE_NODE_CALLS((cudaGraphAddEventRecordNode)(cuGraphAddEventRecordNode),
                     (cudaGraphEventRecordNodeSetEvent)(cuGraphEventRecordNodeSetEvent),
                     (cudaGraphExecEventRecordNodeSetEvent)(cuGraphExecEventRecordNodeSetEvent),
                     (Handle event), RecordWork{held<Event>(event)})
FENCELINE_NODE_CALLS((cudaGraphAddEventWaitNode)(cuGraphAddEventWaitNode),
                     (cudaGraphEventWaitNodeSetEvent)(cuGraphEventWaitNodeSetEvent),
                     (cudaGraphExecEventWaitNodeSetEvent)(cuGraphExecEventWaitNodeSetEvent),
                     (Handle event), WaitWork{held<Event>(event)})

FENCELINE_CALL((cudaGraphAddEmptyNode)(cuGraphAddEmptyNode),
               (Handle* node, Handle graph, const Handle* after, std::size_t count),
  add_node(node, graph, {after, count}, {}))
FENCELINE_CALL((cudaGraphAddChildGraphNode)(cuGraphAddChildGraphNode),
               (Handle* node, Handle graph, const Handle* after, std::size_t count, Handle child),
  add_node(node, graph, {after, count}, child_work(child)))
FENCELINE_CALL((cudaGraphExecChildGraphNodeSetParams)(cuGraphExecChildGraphNodeSetParams),
               (Handle executable, Handle node, Handle child),
  set_work(executable_node(executable, node), child_work(child)))
FENCELINE_CALL((cudaGraphAddMemAllocNode)(cuGraphAddMemAllocNode),
               (Handle* node, Handle graph, const Handle* after, std::size_t count, AllocationNode* allocation),
  add_node(node, graph, {after, count}, node_work(given(allocation))))
FENCELINE_CALL((cudaGraphAddMemFreeNode)(cuGraphAddMemFreeNode),
               (Handle* node, Handle graph, const Handle* after, std::size_t count, Address address),
  add_node(node, graph, {after, count}, free_work(address)))
FENCELINE_CALL((cudaGraphAddNode)(cudaGraphAddNode_v2),
               (Handle* node, Handle graph, const Handle* after, Address fourth, std::uint64_t fifth, AnyNode* sixth),
  const auto [edges, count] = edges_and_count(fourth, fifth);
  require_plain_edges(edges, count);
  add_node(node, graph, {after, count}, node_work(given(takes_edges() ? sixth : std::bit_cast<AnyNode*>(fifth)))))
FENCELINE_CALL((cudaGraphNodeSetParams), (Handle node, AnyNode* any), set_work(node, node_work(given(any))))
FENCELINE_CALL((cudaGraphExecNodeSetParams), (Handle executable, Handle node, AnyNode* any),
  set_work(executable_node(executable, node), node_work(given(any))))
FENCELINE_CALL((cudaGraphDestroyNode)(cuGraphDestroyNode), (Handle node), held<Node>(node)->graph->remove(node))

FENCELINE_CALL((cudaGraphCreate)(cuGraphCreate), (Handle* graph, unsigned),
  given(graph) = hand_out(std::make_shared<Graph>()))
FENCELINE_CALL((cudaGraphClone)(cuGraphClone), (Handle* copy, Handle graph),
  given(copy) = hand_out(held<Graph>(graph)->copy()))
FENCELINE_CALL((cudaGraphNodeFindInClone)(cuGraphNodeFindInClone), (Handle* node, Handle original, Handle graph),
  given(node) = held<Graph>(graph)->copy_of(original))
FENCELINE_CALL((cudaGraphDestroy)(cuGraphDestroy), (Handle graph), take_back<Graph>(graph, Status::InvalidValue))
FENCELINE_CALL((cudaGraphAddDependencies)(cudaGraphAddDependencies_v2)(cuGraphAddDependencies)
               (cuGraphAddDependencies_v2),
               (Handle graph, const Handle* from, const Handle* to, Address fourth, std::uint64_t fifth),
  change_edges(*held<Graph>(graph), from, to, edges_and_count(fourth, fifth), true))
FENCELINE_CALL((cudaGraphRemoveDependencies)(cudaGraphRemoveDependencies_v2)(cuGraphRemoveDependencies)
               (cuGraphRemoveDependencies_v2),
               (Handle graph, const Handle* from, const Handle* to, Address fourth, std::uint64_t fifth),
  change_edges(*held<Graph>(graph), from, to, edges_and_count(fourth, fifth), false))

FENCELINE_CALL((cudaGraphNodeGetType)(cuGraphNodeGetType), (Handle node, int* type),
  given(type) = type_of(held<Node>(node)->work))
FENCELINE_CALL((cudaGraphKernelNodeGetParams)(cuGraphKernelNodeGetParams)(cuGraphKernelNodeGetParams_v2),
               (Handle node, KernelNode* kernel),
  given(kernel) = describe_kernel_node(node))
FENCELINE_CALL((cudaGraphChildGraphNodeGetGraph)(cuGraphChildGraphNodeGetGraph), (Handle node, Handle* graph),
  given(graph) = hand_out(work_in<GraphWork>(node).graph))
FENCELINE_CALL((cudaGraphGetNodes)(cuGraphGetNodes), (Handle graph, Handle* nodes, std::size_t* count),
  write_list(held<Graph>(graph)->nodes, nodes, count))
FENCELINE_CALL((cudaGraphGetRootNodes)(cuGraphGetRootNodes), (Handle graph, Handle* nodes, std::size_t* count),
  write_list(nodes_where(*held<Graph>(graph), [](const auto& after) { return after.empty(); }), nodes, count))
FENCELINE_CALL((cudaGraphGetEdges)(cudaGraphGetEdges_v2)(cuGraphGetEdges)(cuGraphGetEdges_v2),
               (Handle graph, Handle* from, Handle* to, Address fourth, Address fifth),
  write_edges(*held<Graph>(graph), from, to, edges_and_count(fourth, fifth)))
FENCELINE_CALL((cudaGraphNodeGetDependencies)(cudaGraphNodeGetDependencies_v2)(cuGraphNodeGetDependencies)
               (cuGraphNodeGetDependencies_v2), (Handle node, Handle* nodes, Address third, Address fourth),
  write_nodes(held<Node>(node)->after, nodes, edges_and_count(third, fourth)))
FENCELINE_CALL((cudaGraphNodeGetDependentNodes)(cudaGraphNodeGetDependentNodes_v2)(cuGraphNodeGetDependentNodes)
               (cuGraphNodeGetDependentNodes_v2), (Handle node, Handle* nodes, Address third, Address fourth),
  const auto follows = [&](const auto& after) { return std::ranges::count(after, node) != 0; };
  write_nodes(nodes_where(*held<Node>(node)->graph, follows), nodes, edges_and_count(third, fourth)))

FENCELINE_CALL((cudaGraphInstantiate)(cudaGraphInstantiateWithFlags)(cuGraphInstantiateWithFlags),
               (Handle* executable, Handle graph, std::uint64_t flags),
  given(executable) = instantiate(graph, flags))
FENCELINE_CALL((cuGraphInstantiate_v2), (Handle* executable, Handle graph), given(executable) = instantiate(graph, 0))
FENCELINE_STREAM_CALL((cudaGraphInstantiateWithParams)(cuGraphInstantiateWithParams),
                      (Handle* executable, Handle graph, Instantiation* details),
  given(executable) = instantiate(graph, given(details).flags);
  *details = {details->flags, details->stream, 0, 0})
FENCELINE_CALL((cudaGraphExecGetFlags)(cuGraphExecGetFlags), (Handle executable, std::uint64_t* flags),
  given(flags) = held<ExecutableGraph>(executable)->flags)
FENCELINE_CALL((cudaGraphExecUpdate)(cuGraphExecUpdate_v2), (Handle executable, Handle graph, UpdateReport* report),
  const UpdateResult result = update(*held<ExecutableGraph>(executable), *held<Graph>(graph));
  offer(report, UpdateReport{result, 0, 0});
  require(result == UpdateResult::Done, Status::UpdateFailure))
FENCELINE_CALL((cudaGraphNodeSetEnabled)(cuGraphNodeSetEnabled), (Handle executable, Handle node, unsigned is_enabled),
  held<Node>(executable_node(executable, node))->is_enabled = is_enabled != 0)
FENCELINE_CALL((cudaGraphNodeGetEnabled)(cuGraphNodeGetEnabled), (Handle executable, Handle node, unsigned* is_enabled),
  given(is_enabled) = held<Node>(executable_node(executable, node))->is_enabled)
FENCELINE_STREAM_CALL((cudaGraphUpload)(cuGraphUpload), (Handle executable, Handle), held<ExecutableGraph>(executable))
FENCELINE_STREAM_CALL((cudaGraphLaunch)(cuGraphLaunch), (Handle executable, Handle stream),
  launch_graph(*held<ExecutableGraph>(executable), stream_named(stream)))
FENCELINE_CALL((cudaGraphExecDestroy)(cuGraphExecDestroy), (Handle executable),
  take_back<ExecutableGraph>(executable, Status::InvalidValue))
// clang-format on

}  // namespace fenceline::runner::stand_in
