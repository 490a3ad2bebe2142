#include "runner/capture/recorder/queued_work.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

namespace fenceline::runner::capture {
namespace {

template <typename Clock>
void join_clocks(Clock& clock, const Clock& other) {
  for (const auto& [stream, time] : other) clock[stream] = std::max(clock[stream], time);
}

std::uint64_t bytes_spanned(const recording::Pitched& side, std::uint64_t bytes, std::uint64_t rows,
                            std::uint64_t slices) {
  return bytes * rows * slices == 0 ? 0 : (slices - 1) * side.slice_pitch + (rows - 1) * side.row_pitch + bytes;
}

}  // namespace

QueuedWork::Change QueuedWork::take(const recording::Call& call) {
  ++now_;
  device_ = call.device;
  thread_ = call.thread;
  std::visit([this](const auto& action) { this->follow(action); }, call.action);
  if (change_.has_removed)
    uses_managed_ = std::ranges::any_of(uses_, [](const auto& use) { return use.first.is_managed; });
  return std::exchange(change_, {});
}

Ranges QueuedWork::used(bool only_written, bool with_managed) const {
  Ranges ranges;
  for (const auto& [use, time] : uses_) {
    if ((use.writes || !only_written) && (with_managed || !use.is_managed)) ranges += Range(use.begin, use.end);
  }
  return ranges;
}

QueuedWork::Stream QueuedWork::stream_of(recording::Handle handle) const {
  return {handle, handle <= recording::kPerThreadStream ? device_ : 0,
          handle == recording::kPerThreadStream ? thread_ : 0};
}

QueuedWork::Clock QueuedWork::awaited_by(const Stream& stream) const {
  const recording::Handle handle = std::get<0>(stream);
  Clock clock;
  for (const auto& [other, its_clock] : streams_) {
    const bool meets_legacy = handle == recording::kLegacyStream
                                  ? !non_blocking_.contains(std::get<0>(other))
                                  : std::get<0>(other) == recording::kLegacyStream && !non_blocking_.contains(handle);
    if (other == stream || (meets_legacy && devices_.at(other) == device_)) join_clocks(clock, its_clock);
  }
  return clock;
}

QueuedWork::Clock& QueuedWork::enqueue(recording::Handle stream) {
  stream_ = stream_of(stream);
  Clock clock = awaited_by(stream_);
  clock[stream_] = now_;
  devices_[stream_] = device_;
  return streams_[stream_] = std::move(clock);
}

void QueuedWork::retire(const Clock& done) {
  const auto is_done = [&](const Stream& stream, std::uint64_t time) {
    return done.contains(stream) && done.at(stream) >= time;
  };
  change_.has_removed |=
      std::erase_if(uses_, [&](const auto& use) { return is_done(use.first.stream, use.second); }) != 0;
  std::erase_if(streams_, [&](const auto& stream) { return is_done(stream.first, stream.second.at(stream.first)); });
}

void QueuedWork::use(recording::Address address, std::uint64_t bytes, bool writes) {
  const recording::Allocate* allocation = allocations_.at(address);
  if (allocation == nullptr || !host_can_touch(*allocation) || bytes == 0) return;
  const Use use{address, std::min(address + bytes, allocation->address + allocation->bytes), writes,
                allocation->kind == recording::MemoryKind::Managed, stream_};
  if (uses_.insert_or_assign(use, now_).second) change_.added.push_back(use);
  uses_managed_ |= use.is_managed;
}

void QueuedWork::add_uses(const recording::Launch& launch) {
  std::vector<recording::Address> pointers = allocations_.variables_of(launch.module);
  for (const std::string& parameter : launch.parameters)
    std::ranges::copy(allocations_.pointers_in(parameter), std::back_inserter(pointers));
  for (const recording::Contents& contents : launch.contents) pointers.push_back(contents.address);
  for (const recording::Address pointer : pointers) {
    if (const recording::Allocate* allocation = allocations_.at(pointer))
      use(allocation->address, allocation->bytes, true);
  }
}

void QueuedWork::add_uses(const recording::Copy& copy) {
  use(copy.from.address, bytes_spanned(copy.from, copy.bytes, copy.rows, copy.slices), false);
  use(copy.to.address, bytes_spanned(copy.to, copy.bytes, copy.rows, copy.slices), true);
}

void QueuedWork::add_uses(const recording::Memset& memset) {
  use(memset.to.address, bytes_spanned(memset.to, memset.bytes, memset.rows, 1), true);
}

void QueuedWork::follow(const recording::Launch& launch) {
  enqueue(launch.stream);
  add_uses(launch);
}

// Driver API, "API synchronization behavior".
void QueuedWork::follow(const recording::Copy& copy) {
  const auto is_of_host = [&](const recording::Pitched& side) {
    const recording::Allocate* allocation = allocations_.at(side.address);
    return allocation == nullptr ? side.address != 0 : allocation->kind == recording::MemoryKind::Pinned;
  };
  const Clock clock = enqueue(copy.stream);
  if (!copy.is_async && (is_of_host(copy.to) || is_of_host(copy.from))) {
    retire(clock);
    if (is_of_host(copy.to) || allocations_.at(copy.from.address) != nullptr) return;
    enqueue(copy.stream)[stream_] = ++now_;  // an upload of pageable memory has only been staged
  }
  add_uses(copy);
}

void QueuedWork::follow(const recording::Memset& memset) {
  enqueue(memset.stream);
  add_uses(memset);
}

void QueuedWork::follow(const recording::LaunchGraph& graph) {
  enqueue(graph.stream);
  for (const recording::GraphNode& node : graph.nodes) {
    std::visit([this](const auto& work) { this->add_uses(work); }, node.work);
    if (const auto* record = std::get_if<recording::RecordEvent>(&node.work)) events_.erase(record->event);
  }
}

void QueuedWork::follow(const recording::Free& free) {
  const recording::Allocate* allocation = allocations_.at(free.address);
  if (allocation == nullptr) return;
  const auto is_inside = [&](const auto& use) { return use.first.begin - allocation->address < allocation->bytes; };
  change_.has_removed |= std::erase_if(uses_, is_inside) != 0;
}

void QueuedWork::follow(const recording::CreateStream& created) {
  non_blocking_.erase(created.stream);
  if (created.is_non_blocking) non_blocking_.insert(created.stream);
}

void QueuedWork::follow(const recording::RecordEvent& record) { events_[record.event] = enqueue(record.stream); }

void QueuedWork::follow(const recording::WaitEvent& wait) { join_clocks(enqueue(wait.stream), events_[wait.event]); }

void QueuedWork::follow(const recording::Synchronize& wait) {
  using With = recording::Synchronize::With;
  if (wait.with == With::Event) return retire(events_[wait.handle]);
  const Stream waited = stream_of(wait.handle);
  Clock done;
  if (wait.with == With::Stream && wait.handle == recording::kLegacyStream) done = awaited_by(waited);
  for (const auto& [stream, clock] : streams_) {
    if (wait.with == With::Device ? devices_.at(stream) == device_ : stream == waited) join_clocks(done, clock);
  }
  retire(done);
}

}  // namespace fenceline::runner::capture
