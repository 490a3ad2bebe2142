// Streams, events, host functions and stream capture.
#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runner/stand_in/calls/edges.h"
#include "runner/stand_in/devices.h"
#include "runner/stand_in/streams.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr int kHighestPriority = -5;
constexpr unsigned kNonBlockingStream = 1;
constexpr unsigned kUntimedEvent = 2;
constexpr unsigned kExternalEvent = 1;
constexpr unsigned kReplacesDependencies = 1;

Handle stream_with(unsigned flags, int priority) {
  require(flags <= kNonBlockingStream);
  return create_stream(flags == kNonBlockingStream, std::clamp(priority, kHighestPriority, 0));
}

Handle event_with(unsigned flags) {
  return hand_out(std::make_shared<Event>(Event{{}, (flags & kUntimedEvent) == 0, current_device()}));
}

// The time that the interpreter took.
float milliseconds_between(const Event& start, const Event& end) {
  require(start.is_timed && end.is_timed && start.last && end.last, Status::InvalidHandle);
  require(are_done({start.last, end.last}), Status::NotReady);
  return std::chrono::duration<float, std::milli>(*end.last->done_at - *start.last->done_at).count();
}

struct CaptureFacts {
  int* status = nullptr;
  std::uint64_t* number = nullptr;
  Handle* graph = nullptr;
  const Handle** nodes = nullptr;
  std::size_t* count = nullptr;
  const std::uint64_t** edges = nullptr;
};

void describe_capture(const Stream& stream, const CaptureFacts& facts) {
  given(facts.status) = !stream.is_captured() ? 0 : stream.capture->has_failed ? 2 : 1;
  if (!stream.is_captured()) return;
  offer(facts.number, stream.capture->number);
  if (facts.graph != nullptr) *facts.graph = hand_out(stream.capture->graph);
  offer(facts.nodes, stream.nodes.data());
  offer(facts.count, stream.nodes.size());
  stream.capture->plain_edges.resize(std::max(stream.capture->plain_edges.size(), stream.nodes.size()));
  offer(facts.edges, stream.capture->plain_edges.data());
}

void set_dependencies(Stream& stream, std::span<const Handle> nodes, unsigned flags) {
  require(stream.is_captured(), Status::IllegalState);
  std::vector<Handle> all = flags == kReplacesDependencies ? std::vector<Handle>() : stream.nodes;
  for (const Handle node : nodes) {
    stream.capture->graph->node(node);
    if (std::ranges::count(all, node) == 0) all.push_back(node);
  }
  stream.nodes = all;
}

}  // namespace

// clang-format off
FENCELINE_CALL((cudaStreamCreate), (Handle* stream), given(stream) = stream_with(0, 0))
FENCELINE_CALL((cudaStreamCreateWithFlags)(cuStreamCreate), (Handle* stream, unsigned flags),
  given(stream) = stream_with(flags, 0))
FENCELINE_CALL((cudaStreamCreateWithPriority)(cuStreamCreateWithPriority),
               (Handle* stream, unsigned flags, int priority),
  given(stream) = stream_with(flags, priority))
FENCELINE_CALL((cudaStreamDestroy)(cuStreamDestroy_v2), (Handle stream), take_back<Stream>(stream))
FENCELINE_CALL((cudaDeviceGetStreamPriorityRange)(cuCtxGetStreamPriorityRange), (int* lowest, int* highest),
  offer(lowest, 0);
  offer(highest, kHighestPriority))
FENCELINE_STREAM_CALL((cudaStreamGetFlags)(cuStreamGetFlags), (Handle stream, unsigned* flags),
  given(flags) = stream_named(stream).is_non_blocking ? kNonBlockingStream : 0)
FENCELINE_STREAM_CALL((cudaStreamGetPriority)(cuStreamGetPriority), (Handle stream, int* priority),
  given(priority) = stream_named(stream).priority)
FENCELINE_STREAM_CALL((cudaStreamGetId)(cuStreamGetId), (Handle stream, std::uint64_t* number),
  given(number) = stream_named(stream).number)
FENCELINE_STREAM_CALL((cudaStreamGetDevice)(cuStreamGetDevice), (Handle stream, int* device),
  given(device) = stream_named(stream).device)
FENCELINE_STREAM_CALL((cuStreamGetCtx), (Handle stream, Handle* context),
  given(context) = primary_context(stream_named(stream).device))
FENCELINE_STREAM_CALL((cuStreamGetCtx_v2), (Handle stream, Handle* context, Handle* green_context),
  offer(context, primary_context(stream_named(stream).device));
  offer(green_context, 0))
// A stream's attributes are hints for caches and schedulers.
FENCELINE_STREAM_CALL((cudaStreamSetAttribute)(cuStreamSetAttribute), (Handle stream, int, const void*),
  stream_named(stream))
FENCELINE_STREAM_CALL((cudaStreamSynchronize)(cuStreamSynchronize), (Handle stream),
  synchronize(stream_named(stream), true))
FENCELINE_STREAM_CALL((cudaStreamQuery)(cuStreamQuery), (Handle stream), synchronize(stream_named(stream), false))
FENCELINE_STREAM_CALL((cudaStreamWaitEvent)(cuStreamWaitEvent), (Handle stream, Handle event, unsigned flags),
  wait_for_event(event, stream_named(stream), flags == kExternalEvent))

FENCELINE_STREAM_CALL((cudaLaunchHostFunc)(cuLaunchHostFunc), (Handle stream, void (*function)(void*), void* data),
  require(function != nullptr);
  submit(HostWork{[=] { function(data); }}, stream_named(stream)))
FENCELINE_STREAM_CALL((cudaStreamAddCallback)(cuStreamAddCallback),
                      (Handle stream, void (*function)(Handle, Status, void*), void* data, unsigned),
  require(function != nullptr);
  submit(HostWork{[=] { function(stream, Status::Success, data); }}, stream_named(stream)))

FENCELINE_CALL((cudaEventCreate), (Handle* event), given(event) = event_with(0))
FENCELINE_CALL((cudaEventCreateWithFlags)(cuEventCreate), (Handle* event, unsigned flags),
  given(event) = event_with(flags))
FENCELINE_CALL((cudaEventDestroy)(cuEventDestroy_v2), (Handle event), take_back<Event>(event))
FENCELINE_STREAM_CALL((cudaEventRecord)(cuEventRecord), (Handle event, Handle stream),
  record_event(event, stream_named(stream), false))
FENCELINE_STREAM_CALL((cudaEventRecordWithFlags)(cuEventRecordWithFlags), (Handle event, Handle stream, unsigned flags),
  record_event(event, stream_named(stream), flags == kExternalEvent))
FENCELINE_CALL((cudaEventSynchronize)(cuEventSynchronize), (Handle event), synchronize(event, true))
FENCELINE_CALL((cudaEventQuery)(cuEventQuery), (Handle event), synchronize(event, false))
FENCELINE_CALL((cudaEventElapsedTime)(cudaEventElapsedTime_v2)(cuEventElapsedTime)(cuEventElapsedTime_v2),
               (float* milliseconds, Handle start, Handle end),
  given(milliseconds) = milliseconds_between(*held<Event>(start), *held<Event>(end)))

FENCELINE_STREAM_CALL((cudaStreamBeginCapture)(cuStreamBeginCapture_v2), (Handle stream, CaptureMode mode),
  begin_capture(stream_named(stream), mode, std::make_shared<Graph>(), {}))
FENCELINE_STREAM_CALL((cudaStreamBeginCaptureToGraph)(cuStreamBeginCaptureToGraph),
                      (Handle stream, Handle graph, const Handle* after, const std::uint64_t* edges, std::size_t count,
                       CaptureMode mode),
  require_plain_edges(edges, count);
  begin_capture(stream_named(stream), mode, held<Graph>(graph), {after, count}))
FENCELINE_STREAM_CALL((cudaStreamEndCapture)(cuStreamEndCapture), (Handle stream, Handle* graph),
  offer(graph, 0);
  offer(graph, end_capture(stream_named(stream))))
FENCELINE_CALL((cudaThreadExchangeStreamCaptureMode)(cuThreadExchangeStreamCaptureMode), (CaptureMode* mode),
  std::swap(given(mode), capture_mode()))
FENCELINE_STREAM_CALL((cudaStreamIsCapturing)(cuStreamIsCapturing), (Handle stream, int* status),
  describe_capture(stream_named(stream), {status}))
FENCELINE_STREAM_CALL((cudaStreamGetCaptureInfo_v2)(cuStreamGetCaptureInfo_v2),
                      (Handle stream, int* status, std::uint64_t* number, Handle* graph, const Handle** nodes,
                       std::size_t* count),
  describe_capture(stream_named(stream), {status, number, graph, nodes, count}))
FENCELINE_STREAM_CALL((cudaStreamGetCaptureInfo)(cudaStreamGetCaptureInfo_v3)(cuStreamGetCaptureInfo_v3),
                      (Handle stream, int* status, std::uint64_t* number, Handle* graph, const Handle** nodes,
                       const std::uint64_t** edges, std::size_t* count),
  describe_capture(stream_named(stream), {status, number, graph, nodes, count, edges}))
FENCELINE_STREAM_CALL((cudaStreamUpdateCaptureDependencies)(cudaStreamUpdateCaptureDependencies_v2)
                      (cuStreamUpdateCaptureDependencies)(cuStreamUpdateCaptureDependencies_v2),
                      (Handle stream, const Handle* nodes, Address third, std::uint64_t fourth, unsigned fifth),
  const auto [edges, count] = edges_and_count(third, fourth);
  require_plain_edges(edges, count);
  set_dependencies(stream_named(stream), {nodes, count}, takes_edges() ? fifth : static_cast<unsigned>(fourth)))
// clang-format on

}  // namespace fenceline::runner::stand_in
