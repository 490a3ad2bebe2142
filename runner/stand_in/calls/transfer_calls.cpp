// Copies and fills. The host waits for them just where CUDA's "API synchronization behavior" says that it does, or may.
#include <utility>

#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/calls/structs.h"
#include "runner/stand_in/heap.h"
#include "runner/stand_in/streams.h"
#include "runner/stand_in/transfers.h"

namespace fenceline::runner::stand_in {
namespace {

// CUDA_MEMCPY2D.
struct DriverFlatCopy {
  struct Side {
    std::size_t byte, row;
    int memory_type;
    Address host, device;
    Handle array;
    std::size_t pitch;

    DriverBoxCopy::Side in_box() const { return {{byte, row, 0}, 0, memory_type, host, device, array, 0, pitch, 0}; }
  };
  Side from, to;
  std::size_t bytes, rows;
};

recording::Copy flat_copy(const DriverFlatCopy& flat) {
  return copy_of(DriverBoxCopy{flat.from.in_box(), flat.to.in_box(), {flat.bytes, flat.rows, 1}});
}

// The call fails, but the judge can show where the memory was freed.
void tell_of_freed_memory(const auto& action, Address address, const Stream& stream) {
  if (!stream.is_captured() && the<Heap>().is_freed_device_memory(address)) capture::record(action, stream.device);
}

void start_copy(recording::Copy copy, Stream& stream, bool is_async) {
  copy.is_async = is_async;
  copy.stream = stream.name;
  if (copy.bytes == 0 || copy.rows == 0 || copy.slices == 0) return;
  for (const Address address : {copy.to.address, copy.from.address}) tell_of_freed_memory(copy, address, stream);
  validate(copy);
  const Allocation* const to = the<Heap>().find(copy.to.address);
  const Allocation* const from = the<Heap>().find(copy.from.address);
  const bool is_within_devices = to != nullptr && to->is_on_device() && from != nullptr && from->is_on_device();
  const bool waits = is_async ? to == nullptr : !is_within_devices;
  CopyWork work{copy};
  if (from == nullptr && !waits && !stream.is_captured()) stage(work);
  const std::shared_ptr<Task> task = submit(std::move(work), stream);
  if (task && waits) the<Engine>().wait_for({task});
}

void copy_now(const recording::Copy& copy) { start_copy(copy, default_stream(), false); }
void copy_later(const recording::Copy& copy, Handle stream) { start_copy(copy, stream_named(stream), true); }

template <typename Element>
FillWork fill_of(Address to, Element value, std::size_t count, std::size_t rows = 1, std::size_t pitch = 0) {
  return {{{to, pitch}, count * sizeof value, rows}, value, sizeof value};
}

void start_fill(FillWork fill, Stream& stream, bool is_async) {
  fill.memset.is_async = is_async;
  fill.memset.stream = stream.name;
  if (fill.memset.bytes == 0 || fill.memset.rows == 0) return;
  tell_of_freed_memory(fill.memset, fill.memset.to.address, stream);
  validate(fill);
  const bool waits = !is_async && !the<Heap>().find(fill.memset.to.address)->is_on_device();
  const std::shared_ptr<Task> task = submit(fill, stream);
  if (task && waits) the<Engine>().wait_for({task});
}

void fill_now(const FillWork& fill) { start_fill(fill, default_stream(), false); }
void fill_later(const FillWork& fill, Handle stream) { start_fill(fill, stream_named(stream), true); }

void fill_box(const PitchedPointer& to, std::uint8_t value, const Size3& size, Stream& stream, bool is_async) {
  for (std::size_t slice = 0; slice < size.slices; ++slice)
    start_fill(fill_of(to.address + slice * to.rows * to.pitch, value, size.bytes, size.rows, to.pitch), stream,
               is_async);
}

using Size = std::size_t;

}  // namespace

// clang-format off
FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpy), (Address to, Address from, Size bytes, int direction),
  copy_now(copy_of(to, from, bytes, direction)))
FENCELINE_STREAM_CALL((cudaMemcpyAsync), (Address to, Address from, Size bytes, int direction, Handle stream),
  copy_later(copy_of(to, from, bytes, direction), stream))
FENCELINE_DEFAULT_STREAM_CALL((cuMemcpy)(cuMemcpyHtoD_v2)(cuMemcpyDtoH_v2)(cuMemcpyDtoD_v2),
                              (Address to, Address from, Size bytes),
  copy_now(copy_of(to, from, bytes)))
FENCELINE_STREAM_CALL((cuMemcpyAsync)(cuMemcpyHtoDAsync_v2)(cuMemcpyDtoHAsync_v2)(cuMemcpyDtoDAsync_v2),
                      (Address to, Address from, Size bytes, Handle stream),
  copy_later(copy_of(to, from, bytes), stream))
// An address tells its device.
FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpyPeer)(cuMemcpyPeer), (Address to, Handle, Address from, Handle, Size bytes),
  copy_now(copy_of(to, from, bytes)))
FENCELINE_STREAM_CALL((cudaMemcpyPeerAsync)(cuMemcpyPeerAsync),
                      (Address to, Handle, Address from, Handle, Size bytes, Handle stream),
  copy_later(copy_of(to, from, bytes), stream))

FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpyToSymbol),
                              (Address symbol, Address from, Size bytes, Size offset, int direction),
  copy_now(copy_of(address_in_symbol(symbol, offset, bytes), from, bytes, direction)))
FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpyFromSymbol),
                              (Address to, Address symbol, Size bytes, Size offset, int direction),
  copy_now(copy_of(to, address_in_symbol(symbol, offset, bytes), bytes, direction)))
FENCELINE_STREAM_CALL((cudaMemcpyToSymbolAsync),
                      (Address symbol, Address from, Size bytes, Size offset, int direction, Handle stream),
  copy_later(copy_of(address_in_symbol(symbol, offset, bytes), from, bytes, direction), stream))
FENCELINE_STREAM_CALL((cudaMemcpyFromSymbolAsync),
                      (Address to, Address symbol, Size bytes, Size offset, int direction, Handle stream),
  copy_later(copy_of(to, address_in_symbol(symbol, offset, bytes), bytes, direction), stream))

FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpy2D),
                              (Address to, Size to_pitch, Address from, Size from_pitch, Size bytes, Size rows, int),
  copy_now({{to, to_pitch}, {from, from_pitch}, bytes, rows}))
FENCELINE_STREAM_CALL((cudaMemcpy2DAsync),
                      (Address to, Size to_pitch, Address from, Size from_pitch, Size bytes, Size rows, int,
                       Handle stream),
  copy_later({{to, to_pitch}, {from, from_pitch}, bytes, rows}, stream))
FENCELINE_DEFAULT_STREAM_CALL((cuMemcpy2D_v2)(cuMemcpy2DUnaligned_v2), (const DriverFlatCopy* flat),
  copy_now(flat_copy(given(flat))))
FENCELINE_STREAM_CALL((cuMemcpy2DAsync_v2), (const DriverFlatCopy* flat, Handle stream),
  copy_later(flat_copy(given(flat)), stream))
FENCELINE_DEFAULT_STREAM_CALL((cudaMemcpy3D), (const BoxCopy* box), copy_now(copy_of(given(box))))
FENCELINE_STREAM_CALL((cudaMemcpy3DAsync), (const BoxCopy* box, Handle stream), copy_later(copy_of(given(box)), stream))
FENCELINE_DEFAULT_STREAM_CALL((cuMemcpy3D_v2), (const DriverBoxCopy* box), copy_now(copy_of(given(box))))
FENCELINE_STREAM_CALL((cuMemcpy3DAsync_v2), (const DriverBoxCopy* box, Handle stream),
  copy_later(copy_of(given(box)), stream))

FENCELINE_DEFAULT_STREAM_CALL((cudaMemset), (Address to, int value, Size bytes),
  fill_now(fill_of<std::uint8_t>(to, value, bytes)))
FENCELINE_STREAM_CALL((cudaMemsetAsync), (Address to, int value, Size bytes, Handle stream),
  fill_later(fill_of<std::uint8_t>(to, value, bytes), stream))
FENCELINE_DEFAULT_STREAM_CALL((cudaMemset2D), (Address to, Size pitch, int value, Size bytes, Size rows),
  fill_now(fill_of<std::uint8_t>(to, value, bytes, rows, pitch)))
FENCELINE_STREAM_CALL((cudaMemset2DAsync), (Address to, Size pitch, int value, Size bytes, Size rows, Handle stream),
  fill_later(fill_of<std::uint8_t>(to, value, bytes, rows, pitch), stream))
FENCELINE_DEFAULT_STREAM_CALL((cudaMemset3D), (PitchedPointer to, int value, Size3 size),
  fill_box(to, value, size, default_stream(), false))
FENCELINE_STREAM_CALL((cudaMemset3DAsync), (PitchedPointer to, int value, Size3 size, Handle stream),
  fill_box(to, value, size, stream_named(stream), true))

#define FENCELINE_DRIVER_FILLS(bits)                                                                                   \
  FENCELINE_DEFAULT_STREAM_CALL((cuMemsetD##bits##_v2), (Address to, std::uint##bits##_t value, Size count),           \
    fill_now(fill_of(to, value, count)))                                                                               \
  FENCELINE_STREAM_CALL((cuMemsetD##bits##Async), (Address to, std::uint##bits##_t value, Size count, Handle stream),  \
    fill_later(fill_of(to, value, count), stream))                                                                     \
  FENCELINE_DEFAULT_STREAM_CALL((cuMemsetD2D##bits##_v2),                                                              \
                                (Address to, Size pitch, std::uint##bits##_t value, Size count, Size rows),            \
    fill_now(fill_of(to, value, count, rows, pitch)))                                                                  \
  FENCELINE_STREAM_CALL((cuMemsetD2D##bits##Async),                                                                    \
                        (Address to, Size pitch, std::uint##bits##_t value, Size count, Size rows, Handle stream),     \
    fill_later(fill_of(to, value, count, rows, pitch), stream))
FENCELINE_DRIVER_FILLS(8)
FENCELINE_DRIVER_FILLS(16)
FENCELINE_DRIVER_FILLS(32)
// clang-format on

}  // namespace fenceline::runner::stand_in
