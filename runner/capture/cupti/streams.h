// Devices, streams and events.
#pragma once

#include "runner/capture/cupti/driver_call.h"

namespace fenceline::runner::capture {

// Each describes the device to the recording the first time.
int current_device();
int device_of(Handle stream);
int architecture_of(int device);

// The driver gives a new event the handle of an old one.
Handle number_of_event(Handle event);

bool is_capturing(Handle stream);

// Records work, unless the stream is capturing it for a graph.
void record_in_stream(DriverCall& call, Handle stream, recording::Action action);

// Where the program made or captured it. 0 if that is unknown.
std::uint32_t site_of_node(Handle node);
void set_site_of_node(Handle node);

}  // namespace fenceline::runner::capture
