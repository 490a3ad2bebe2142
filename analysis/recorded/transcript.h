// The calls of one process as tasks of a timeline, with what each of them touches (Runtime API, "API synchronization
// behavior"). The host is one more stream, since its threads are ordered as their calls were observed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/race/ordering.h"
#include "analysis/recorded/allocations.h"
#include "analysis/timeline/timeline.h"

namespace fenceline::recorded {

// Rows of bytes in one allocation.
struct Stretch {
  const Allocation* allocation = nullptr;
  recording::Pitched first;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  bool writes = false;
};

// A call, or a node of a graph, that touches memory.
struct Operation {
  enum class Kind : std::uint8_t { Copy, Memset, Launch, Allocation, Release, HostAccess };

  Kind kind = Kind::Copy;
  Caller caller;
  int task = 0;
  int host = 0;                 // the host's last task before the call
  bool seems_blocking = false;  // a copy or memset that has no Async in its name
  std::vector<Stretch> stretches;
};

class Transcript {
 public:
  // It is called when the launch is the last of the operations.
  using OnLaunch = std::function<void(recording::Launch)>;
  explicit Transcript(OnLaunch on_launch);

  // Throws InputError if a graph's edges are out of order.
  void take(recording::Call call);

  const std::vector<Operation>& operations() const { return operations_; }
  const Allocations& allocations() const { return allocations_; }
  const timeline::Timeline& timeline() const { return timeline_; }
  const race::Ordering& points() const { return ordering_; }
  const std::vector<int>& host_functions() const { return host_function_tasks_; }

  bool is_on_host(int task) const { return timeline_[task].stream == kHost; }
  // "stream 2 of GPU 1", "a graph".
  std::string stream_name(int task) const;

 private:
  using StreamId = timeline::StreamId;
  static constexpr StreamId kHost{litmus::StreamKind::NonBlocking, 0};

  StreamId stream_of(recording::Handle handle);
  int queue(timeline::Work work);
  void await(std::vector<int> tasks);
  int host_task();
  void await_device(int device);
  Operation& add_operation(Operation::Kind kind, int task);
  const Allocation* add_stretch(Operation& operation, Stretch stretch) const;
  std::vector<int> recorded_by(recording::Handle event) const;

  // These queue the work, for a call or a node, and return its task.
  int add(timeline::Work work, recording::Launch launch);
  int add(timeline::Work work, const recording::Copy& copy);
  int add(timeline::Work work, const recording::Memset& memset);
  int add(timeline::Work work, recording::Allocate allocate);
  int add(timeline::Work work, const recording::Free& free);
  int add(timeline::Work work, const recording::RecordEvent& record);
  int add(timeline::Work work, const recording::WaitEvent& wait);
  int add(timeline::Work work, const recording::HostFunction& function);
  int add(timeline::Work work, std::monostate) { return queue(std::move(work)); }

  void call(const recording::Copy& copy);
  void call(const recording::Memset& memset);
  void call(recording::Allocate allocate);
  void call(const recording::Free& free);
  void call(const recording::CreateStream& create);
  void call(const recording::Synchronize& synchronize);
  void call(const recording::HostAccess& access);
  void call(recording::LaunchGraph graph);

  const Allocation* live_at(Address address) const;
  bool is_in_host_memory(Address address) const;

  OnLaunch on_launch_;
  timeline::Timeline timeline_;
  race::Ordering ordering_{trace::Staleness::Never};
  Allocations allocations_;
  std::vector<Operation> operations_;
  Caller caller_;  // of the call that is being taken
  int host_ = 0;
  int streams_made_ = 0;
  int nodes_made_ = 0;  // each has a stream of its own, with a negative number
  std::unordered_map<recording::Handle, StreamId> streams_;
  std::unordered_map<recording::Handle, int> events_;
  std::unordered_map<recording::Handle, int> host_functions_;
  std::vector<int> host_function_tasks_;
  std::map<std::uint32_t, std::uint32_t> threads_;
  std::map<int, std::set<StreamId>> busy_streams_;  // by device, since the host last waited for it
};

}  // namespace fenceline::recorded
