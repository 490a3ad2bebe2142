#include "runner/stand_in/streams.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <utility>

#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/devices.h"
#include "runner/stand_in/submission.h"

namespace fenceline::runner::stand_in {
namespace {

struct Streams {
  // Destroyed ones too, until their work is done: the legacy stream still waits for it.
  std::list<std::shared_ptr<Stream>> all;
  std::map<std::pair<int, std::thread::id>, std::shared_ptr<Stream>> defaults;  // the legacy ones have no thread
  std::uint64_t made = 0;
};

std::shared_ptr<Stream> new_stream(int device) {
  Streams& streams = the<Streams>();
  streams.all.remove_if([](const auto& stream) { return stream.use_count() == 1 && are_done({stream->last}); });
  std::shared_ptr<Stream> stream = streams.all.emplace_back(std::make_shared<Stream>());
  stream->device = device;
  stream->number = ++streams.made;
  return stream;
}

[[noreturn]] void fail_capture(Capture& capture, Status status) {
  capture.has_failed = true;
  throw Refusal{status};
}

// The legacy stream and the blocking streams of its device wait for each other.
Tasks awaited_by(const Stream& stream) {
  Tasks tasks{stream.last};
  if (stream.is_non_blocking) return tasks;
  for (const std::shared_ptr<Stream>& other : the<Streams>().all) {
    if (other->device != stream.device || other->is_non_blocking ||
        (stream.name == recording::kLegacyStream) == (other->name == recording::kLegacyStream))
      continue;
    if (other->is_captured()) fail_capture(*other->capture, Status::CaptureImplicit);
    tasks.push_back(other->last);
  }
  return tasks;
}

void await(const Tasks& tasks, bool waits) {
  if (waits) return the<Engine>().wait_for(tasks);
  require(the<Engine>().query(tasks), Status::NotReady);
}

// Whether each node leads to one of the ends.
bool is_joined(const Graph& graph, const std::vector<Handle>& ends, const std::vector<Handle>& nodes) {
  std::set<Handle> reached(ends.begin(), ends.end());
  std::vector<Handle> ordered = graph.in_order();
  for (; !ordered.empty(); ordered.pop_back()) {
    const std::vector<Handle>& after = held<Node>(ordered.back())->after;
    if (reached.contains(ordered.back())) reached.insert(after.begin(), after.end());
  }
  return std::ranges::all_of(nodes, [&](Handle node) { return reached.contains(node); });
}

}  // namespace

Handle create_stream(bool is_non_blocking, int priority) {
  const std::shared_ptr<Stream> stream = new_stream(current_device());
  stream->name = hand_out(stream);
  stream->is_non_blocking = is_non_blocking;
  stream->priority = priority;
  capture::record(recording::CreateStream{stream->name, is_non_blocking}, stream->device);
  return stream->name;
}

Stream& stream_named(Handle handle) {
  if (handle == 0) handle = current_call().is_per_thread ? recording::kPerThreadStream : recording::kLegacyStream;
  if (handle > recording::kPerThreadStream) return *held<Stream>(handle);
  const int device = current_device();
  std::shared_ptr<Stream>& stream =
      the<Streams>()
          .defaults[{device, handle == recording::kLegacyStream ? std::thread::id() : std::this_thread::get_id()}];
  if (!stream) stream = new_stream(device);
  stream->name = handle;
  return *stream;
}

std::shared_ptr<Task> submit(Work work, Stream& stream) {
  Engine& engine = the<Engine>();
  if (stream.is_captured()) {
    require(!stream.capture->has_failed, Status::CaptureInvalidated);
    stream.nodes = {stream.capture->graph->add(std::move(work), stream.device, stream.nodes)};
    return nullptr;
  }
  engine.check_health();
  stream.last = enqueue(std::move(work), stream.name, stream.device, awaited_by(stream));
  engine.start();
  return stream.last;
}

void record_event(Handle handle, Stream& stream, bool is_external) {
  const std::shared_ptr<Event> event = held<Event>(handle);
  require(event->device == stream.device, Status::InvalidHandle);
  if (stream.is_captured() && !is_external) {
    static_cast<Position&>(*event) = {nullptr, stream.capture, stream.nodes};
  } else {
    submit(RecordWork{event}, stream);
  }
}

void wait_for_event(Handle handle, Stream& stream, bool is_external) {
  const std::shared_ptr<Event> event = held<Event>(handle);
  if (!event->is_captured() || is_external) {
    if (!event->last && !is_external) return;
    if (stream.is_captured() && !is_external) fail_capture(*stream.capture, Status::CaptureIsolation);
    submit(WaitWork{event}, stream);
    return;
  }
  if (stream.name == recording::kLegacyStream) fail_capture(*event->capture, Status::CaptureImplicit);
  if (!stream.is_captured()) static_cast<Position&>(stream) = {stream.last, event->capture};
  if (stream.capture != event->capture) fail_capture(*stream.capture, Status::CaptureMerge);
  for (const Handle node : event->nodes) {
    if (std::ranges::count(stream.nodes, node) == 0) stream.nodes.push_back(node);
  }
}

// The launches of one executable graph run one after the other, which an event of its own tells the recording.
void launch_graph(ExecutableGraph& executable, Stream& stream) {
  if (stream.is_captured()) {
    submit(GraphWork{executable.graph->copy()}, stream);
    return;
  }
  if (executable.last_launch) submit(WaitWork{executable.last_launch}, stream);
  submit(GraphWork{executable.graph}, stream);
  if (!executable.last_launch) executable.last_launch = std::make_shared<Event>();
  // Not through `submit`: a launch is not told of its own kernels' failure.
  stream.last = enqueue(RecordWork{executable.last_launch}, stream.name, stream.device, {stream.last});
  the<Engine>().start();
}

void synchronize(Stream& stream, bool waits) {
  if (stream.is_captured()) fail_capture(*stream.capture, Status::CaptureUnsupported);
  const recording::Synchronize told{recording::Synchronize::With::Stream, stream.name};
  const int device = stream.device;
  await(stream.name == recording::kLegacyStream ? awaited_by(stream) : Tasks{stream.last}, waits);
  capture::record(told, device);
}

void synchronize(Handle handle, bool waits) {
  const std::shared_ptr<Event> event = held<Event>(handle);
  if (event->is_captured()) fail_capture(*event->capture, Status::CapturedEvent);
  if (!event->last) return;
  const int device = event->last->device;
  await({event->last}, waits);
  capture::record(recording::Synchronize{recording::Synchronize::With::Event, handle}, device);
}

void synchronize_device(int device) {
  for (const std::shared_ptr<Stream>& stream : the<Streams>().all) {
    if (stream->device == device && stream->is_captured()) fail_capture(*stream->capture, Status::CaptureUnsupported);
  }
  the<Engine>().wait_for(the<Engine>().pending_on(device));
  capture::record(recording::Synchronize{}, device);
}

void begin_capture(Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph, std::span<const Handle> after) {
  require(stream.name != recording::kLegacyStream, Status::CaptureUnsupported);
  require(!stream.is_captured(), Status::IllegalState);
  require(mode >= CaptureMode::Global && mode <= CaptureMode::Relaxed);
  stream.capture = std::make_shared<Capture>(
      Capture{std::move(graph), &stream, mode, std::this_thread::get_id(), ++the<Streams>().made});
  stream.nodes.assign(after.begin(), after.end());
}

Handle end_capture(Stream& stream) {
  require(stream.is_captured(), Status::IllegalState);
  const std::shared_ptr<Capture> capture = stream.capture;
  if (capture->origin != &stream) fail_capture(*capture, Status::CaptureUnmatched);
  capture->has_ended = true;
  const std::shared_ptr<Graph> graph = std::move(capture->graph);
  require(!capture->has_failed, Status::CaptureInvalidated);
  for (const std::shared_ptr<Stream>& other : the<Streams>().all) {
    if (other->capture == capture && other.get() != &stream)
      require(is_joined(*graph, stream.nodes, other->nodes), Status::CaptureUnjoined);
  }
  return hand_out(graph);
}

CaptureMode& capture_mode() {
  thread_local CaptureMode mode = CaptureMode::Global;
  return mode;
}

void refuse_during_capture() {
  if (capture_mode() == CaptureMode::Relaxed) return;
  for (const std::shared_ptr<Stream>& stream : the<Streams>().all) {
    if (!stream->is_captured()) continue;
    Capture& capture = *stream->capture;
    const bool binds = capture.thread == std::this_thread::get_id()
                           ? capture.mode != CaptureMode::Relaxed
                           : capture.mode == CaptureMode::Global && capture_mode() == CaptureMode::Global;
    if (binds) fail_capture(capture, Status::CaptureUnsupported);
  }
}

}  // namespace fenceline::runner::stand_in
