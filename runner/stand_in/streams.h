// Streams and events: what each piece of work follows, or, under capture, which node it becomes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "runner/stand_in/engine.h"
#include "runner/stand_in/graphs.h"

namespace fenceline::runner::stand_in {

// As cudaStreamCaptureMode numbers them.
enum class CaptureMode : int { Global, ThreadLocal, Relaxed };

struct Capture {
  std::shared_ptr<Graph> graph;
  const struct Stream* origin = nullptr;
  CaptureMode mode = CaptureMode::Global;
  std::thread::id thread;
  std::uint64_t number = 0;
  bool has_failed = false;
  bool has_ended = false;
  std::vector<std::uint64_t> plain_edges;  // zeros, for a program that asks for cudaGraphEdgeData
};

// Where a stream stands, or stood when an event was recorded.
struct Position {
  std::shared_ptr<Task> last;
  std::shared_ptr<Capture> capture;
  std::vector<Handle> nodes;  // of the capture

  bool is_captured() const { return capture && !capture->has_ended; }
};

struct Stream : Position {
  Handle name = 0;  // in the recording
  int device = 0;
  bool is_non_blocking = false;
  int priority = 0;
  std::uint64_t number = 0;
};

struct Event : Position {
  bool is_timed = true;
  int device = 0;
};

Handle create_stream(bool is_non_blocking, int priority);
// Takes the default streams too.
Stream& stream_named(Handle handle);
// The current device's, for this call.
inline Stream& default_stream() { return stream_named(0); }

// Queues the work and records it, or captures it. Null in that case.
std::shared_ptr<Task> submit(Work work, Stream& stream);
void record_event(Handle event, Stream& stream, bool is_external);
void wait_for_event(Handle event, Stream& stream, bool is_external);
void launch_graph(ExecutableGraph& executable, Stream& stream);

// Unless it `waits`, each throws NotReady if the work is not done.
void synchronize(Stream& stream, bool waits);
void synchronize(Handle event, bool waits);
void synchronize_device(int device);

void begin_capture(Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph, std::span<const Handle> after);
Handle end_capture(Stream& stream);
// Of this thread.
CaptureMode& capture_mode();
// For a call that cannot be captured, and might wait for the device.
void refuse_during_capture();

}  // namespace fenceline::runner::stand_in
