#include "runner/stand_in/submission.h"

#include <map>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/code.h"
#include "runner/stand_in/streams.h"

namespace fenceline::runner::stand_in {
namespace {

using Told = decltype(recording::GraphNode::work);

std::uint64_t new_number() {
  static std::uint64_t last = 0;
  return ++last;
}

// Also gives the work the numbers by which the engine speaks of it later.
struct Teller {
  int device;
  bool starts_now;

  Told operator()(KernelWork& work) const {
    work.launch.module = work.kernel->module->handle_on(device);
    work.launch.ticket = starts_now ? 0 : new_number();
    recording::Launch launch = work.launch;
    if (starts_now) launch.contents = contents_for(launch);
    return launch;
  }
  Told operator()(CopyWork& work) const { return work.copy; }
  Told operator()(FillWork& work) const { return work.memset; }
  Told operator()(HostWork& work) const { return recording::HostFunction{.function = work.number = new_number()}; }
  Told operator()(RecordWork& work) const { return recording::RecordEvent{address_of(work.event.get())}; }
  Told operator()(WaitWork& work) const { return recording::WaitEvent{address_of(work.event.get())}; }
  Told operator()(recording::Allocate& allocate) const { return allocate; }
  Told operator()(recording::Free& free) const { return free; }
  Told operator()(GraphWork& /*work*/) const { return {}; }
  Told operator()(std::monostate /*nothing*/) const { return {}; }
};

std::shared_ptr<Task> add_task(Work work, int device, Tasks after) {
  if (const auto* wait = std::get_if<WaitWork>(&work)) after.push_back(wait->event->last);
  const auto* record = std::get_if<RecordWork>(&work);
  const std::shared_ptr<Event> event = record != nullptr ? record->event : nullptr;
  std::shared_ptr<Task> task = the<Engine>().add(std::move(work), device, std::move(after));
  if (event) static_cast<Position&>(*event) = {task};
  return task;
}

// Unfolds a graph and its children into one list of nodes.
class GraphLaunch {
 public:
  GraphLaunch(int device, Tasks after) : device_(device), start_(std::move(after)) {}

  // Returns a node that follows them all.
  std::uint32_t add_graph(const Graph& graph, const std::vector<std::uint32_t>& after) {
    std::map<Handle, std::uint32_t> numbers;
    std::vector<std::uint32_t> all = after;
    for (const Handle handle : graph.in_order()) {
      const Node& node = *held<Node>(handle);
      std::vector<std::uint32_t> before = node.after.empty() ? after : std::vector<std::uint32_t>();
      for (const Handle other : node.after) before.push_back(numbers.at(other));
      const auto* child = std::get_if<GraphWork>(&node.work);
      all.push_back(numbers[handle] = child != nullptr ? add_graph(*child->graph, before) : add_node(node, before));
    }
    return add_node({.device = device_}, all);
  }

  std::shared_ptr<Task> record(Handle stream) && {
    capture::record(recording::LaunchGraph{stream, std::move(told_)}, device_);
    return tasks_.back();
  }

 private:
  std::uint32_t add_node(const Node& node, const std::vector<std::uint32_t>& after) {
    Work work = node.is_enabled ? node.work : Work();
    told_.push_back({std::visit(Teller{node.device, false}, work), after, node.site, node.device});
    Tasks before = after.empty() ? start_ : Tasks();
    for (const std::uint32_t number : after) before.push_back(tasks_[number]);
    tasks_.push_back(add_task(std::move(work), node.device, std::move(before)));
    return tasks_.size() - 1;
  }

  int device_;
  Tasks start_;
  std::vector<recording::GraphNode> told_;
  Tasks tasks_;
};

}  // namespace

std::shared_ptr<Task> enqueue(Work work, Handle stream, int device, Tasks after) {
  if (const auto* launched = std::get_if<GraphWork>(&work)) {
    GraphLaunch launch(device, std::move(after));
    launch.add_graph(*launched->graph, {});
    return std::move(launch).record(stream);
  }
  std::visit(
      [&](auto action) {
        if constexpr (!std::is_same_v<decltype(action), std::monostate>) {
          action.stream = stream;
          capture::record(std::move(action), device);
        }
      },
      std::visit(Teller{device, are_done(after)}, work));
  return add_task(std::move(work), device, std::move(after));
}

}  // namespace fenceline::runner::stand_in
