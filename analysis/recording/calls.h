// What a program asked of the CUDA driver, as a recording keeps it. Addresses are the program's own. Calls say what was
// asked, and only those that succeeded are kept; what they order is decided in analysis/timeline/.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "support/launch_shape.h"

namespace fenceline::recording {

using Address = std::uint64_t;
using Handle = std::uint64_t;  // any number that tells one live module, stream or event from another
using Blob = std::string;      // from Writer::store. Empty for none.

// The default streams of the call's device and thread, as the driver numbers them. Stream 0 is written as one of these.
inline constexpr Handle kLegacyStream = 1;
inline constexpr Handle kPerThreadStream = 2;

// Comes before the first other call that names the device.
struct Device {
  std::string name;
  std::string arch;  // "sm_90"
  std::uint32_t multiprocessors = 0;
};

// Comes before the first launch from it.
struct Module {
  Handle module = 0;
  Blob ptx;             // none if it holds only machine code
  std::string library;  // the file that it came from, if known
};

enum class MemoryKind : std::uint8_t { Device, Pinned, Managed, StreamOrdered, Variable };

// Also for host memory that is registered (Pinned), and for a range that is mapped (Device).
struct Allocate {
  Address address = 0;
  std::uint64_t bytes = 0;
  MemoryKind kind = MemoryKind::Device;
  Handle stream = 0;  // of StreamOrdered
  Handle module = 0;  // of a Variable,
  std::string name;   // with its PTX name
};

struct Free {
  Address address = 0;
  Handle stream = 0;  // of cuMemFreeAsync; otherwise 0
};

// The calls of virtual memory management, as far as they tell what a multimem address stands for.
struct CreateMemory {
  Handle handle = 0;
  std::uint32_t multicast_gpus = 0;  // 0 for plain memory
};

struct MapMemory {
  Address address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;
  Handle handle = 0;
};

struct BindMulticast {
  Handle multicast = 0;
  std::uint64_t offset = 0;
  Handle memory = 0;
  std::uint64_t memory_offset = 0;  // with no `memory`, an address
  std::uint64_t bytes = 0;
};

// Rows and slices are as many as the call says. An address in no allocation is pageable host memory.
struct Pitched {
  Address address = 0;  // of the first byte. 0 for a CUDA array, which is not followed.
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;  // in bytes too
};

struct Copy {
  Pitched to;
  Pitched from;
  std::uint64_t bytes = 0;  // of a row
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  Handle stream = kLegacyStream;
  bool is_async = false;  // the call's name says so
};

struct Memset {
  Pitched to;
  std::uint64_t bytes = 0;  // of a row
  std::uint64_t rows = 1;
  Handle stream = kLegacyStream;
  bool is_async = false;
};

// What memory held from an address on, within one allocation.
struct Contents {
  Address address = 0;
  Blob blob;
};

struct Launch {
  Handle module = 0;   // 0 if unknown
  std::string kernel;  // mangled
  LaunchShape shape;
  Handle stream = kLegacyStream;
  bool is_cooperative = false;
  bool is_programmatic = false;         // it may overlap the kernel before it
  std::vector<std::string> parameters;  // the bytes of each; or one string for all, laid out as the kernel takes them
  // As the kernel finds it: what the parameters point to, what that points to, and the module's variables. What is left
  // out is unknown to the judge, so a part of a large buffer is better than none.
  std::vector<Contents> contents;
  std::uint64_t ticket = 0;  // if not 0, the kernel has yet to start, and LateContents will bring its contents
  int contents_line = 0;     // set by the reader: where they came in the file, which tells the order of starts
};

struct LateContents {
  std::uint64_t ticket = 0;
  std::vector<Contents> contents;
};

// The arguments and the result of a cuTensorMapEncode call. The judge looks for the result in parameters and contents.
struct TensorMap {
  std::string encoded;  // 128 bytes
  Address address = 0;
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint64_t> strides;
  std::vector<std::uint32_t> box;
  std::vector<std::uint32_t> element_strides;
  // The values of the driver's enumerations.
  int data_type = 0;
  int interleave = 0;
  int swizzle = 0;
  int fill = 0;
  // For im2col, in which the box is channels and pixels.
  std::vector<std::int32_t> lower_corner;
  std::vector<std::int32_t> upper_corner;
};

// What the three calls have in common.
struct TensorArguments {
  int data_type;
  std::uint32_t rank;
  Address address;
  const std::uint64_t* sizes;
  const std::uint64_t* strides;
  const std::uint32_t* element_strides;
  int interleave;
  int swizzle;
  int fill;
};

inline TensorMap map_of(const TensorArguments& tensor, std::vector<std::uint32_t> box,
                        std::vector<std::int32_t> lower_corner = {}, std::vector<std::int32_t> upper_corner = {}) {
  return {"",
          tensor.address,
          {tensor.sizes, tensor.sizes + tensor.rank},
          {tensor.strides, tensor.strides + tensor.rank - 1},
          std::move(box),
          {tensor.element_strides, tensor.element_strides + tensor.rank},
          tensor.data_type,
          tensor.interleave,
          tensor.swizzle,
          tensor.fill,
          std::move(lower_corner),
          std::move(upper_corner)};
}

// A handle may be used again for a new stream or event.
struct CreateStream {
  Handle stream = 0;
  bool is_non_blocking = false;
};

struct RecordEvent {
  Handle event = 0;
  Handle stream = kLegacyStream;
};

struct WaitEvent {
  Handle event = 0;
  Handle stream = kLegacyStream;
};

// The host has learnt that work is done: written when a wait returns, or a query succeeds.
struct Synchronize {
  enum class With : std::uint8_t { Device, Stream, Event };

  With with = With::Device;
  Handle handle = 0;
};

// A callback, when it is queued. `function` is a number of the recorder's choice, not 0.
struct HostFunction {
  Handle stream = kLegacyStream;
  Handle function = 0;
};

// The host's own access to pinned or managed memory. Only bytes that were certainly touched are named.
struct HostAccess {
  Address address = 0;
  std::uint64_t bytes = 0;
  bool writes = false;
  Handle function = 0;  // the HostFunction that made it, or 0
};

// A call whose effect cannot be told, so the program gets no `clean`.
struct Unsupported {
  std::string name;
  std::string reason;  // may be empty
};

// The streams of the work are ignored. An empty node holds std::monostate, and a child graph is spliced in.
struct GraphNode {
  std::variant<std::monostate, Launch, Copy, Memset, Allocate, Free, RecordEvent, WaitEvent, HostFunction> work;
  std::vector<std::uint32_t> after;  // earlier nodes. A programmatic Launch may overlap those that are kernels.
  std::uint32_t site = 0;            // of the call that made or captured it
  int device = 0;
};

// Calls on a capturing stream are not written; they come as nodes, each time that the graph is launched.
struct LaunchGraph {
  Handle stream = kLegacyStream;
  std::vector<GraphNode> nodes;
};

// Innermost first, from the caller of the CUDA library on. A frame has an object, or a file, or both.
struct Frame {
  std::string object;        // the path of an executable or a library
  std::uint64_t offset = 0;  // an address within the instruction (a return address less 1), less the object's load bias
  std::string file;
  int line = 0;
  std::string function;

  auto operator<=>(const Frame&) const = default;
};

using Action = std::variant<Device, Module, Allocate, Free, Copy, Memset, Launch, LateContents, TensorMap, CreateStream,
                            RecordEvent, WaitEvent, Synchronize, HostFunction, HostAccess, Unsupported, LaunchGraph,
                            CreateMemory, MapMemory, BindMulticast>;

struct Call {
  Action action;
  std::string name;          // as the user knows it, "cudaMemcpyAsync"; may be empty
  int device = 0;            // the stream's, if it names a created one; otherwise the current one
  std::uint32_t thread = 0;  // any number for the host thread
  std::uint32_t site = 0;    // from Writer::site; 0 for none
};

}  // namespace fenceline::recording
