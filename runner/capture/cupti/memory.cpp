// Allocations, copies and memsets.
#include <cstdint>

#include "runner/capture/cupti/streams.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

using recording::Allocate;
using recording::Copy;
using recording::MemoryKind;
using std::size_t;

template <MemoryKind Kind>
void record_allocation(DriverCall&, Address* address, size_t bytes) {
  if (bytes != 0) record(Allocate{*address, bytes, Kind}, current_device());
}

void record_import(DriverCall&, Address* address) {
  Allocate allocation;
  if (call_driver("cuMemGetAddressRange_v2", &allocation.address, &allocation.bytes, *address) == 0)
    record(allocation, current_device());
}

void record_ordered_allocation(DriverCall& call, Address* address, size_t bytes, Handle stream) {
  if (bytes == 0) return;
  record_in_stream(call, call.stream(stream),
                   Allocate{*address, bytes, MemoryKind::StreamOrdered, call.stream(stream)});
}

void add_allocation_hooks(Hooks& hooks) {
  // A reserved range stands for what is mapped into it, since one array may span several mappings.
  hooks.after({"cuMemAlloc_v2", "cuMemAddressReserve"}, record_allocation<MemoryKind::Device>);
  hooks.after({"cuMemAllocHost_v2", "cuMemHostAlloc", "cuMemHostAlloc_v2"}, record_allocation<MemoryKind::Pinned>);
  hooks.after({"cuMemAllocManaged"}, record_allocation<MemoryKind::Managed>);
  hooks.after({"cuMemAllocPitch_v2"}, [](DriverCall& call, Address* address, size_t* pitch, size_t, size_t rows) {
    record_allocation<MemoryKind::Device>(call, address, *pitch * rows);
  });
  hooks.after({"cuMemHostRegister", "cuMemHostRegister_v2"}, [](DriverCall&, Address address, size_t bytes) {
    record_registration(address, bytes, current_device());
  });
  hooks.after({"cuIpcOpenMemHandle", "cuIpcOpenMemHandle_v2", "cuMemPoolImportPointer",
               "cuExternalMemoryGetMappedBuffer", "cuGraphicsResourceGetMappedPointer_v2"},
              record_import);
  hooks.after({"cuMemAllocAsync"}, record_ordered_allocation);
  hooks.after({"cuMemAllocFromPoolAsync"}, [](DriverCall& call, Address* address, size_t bytes, Handle, Handle stream) {
    record_ordered_allocation(call, address, bytes, stream);
  });
  // Before the call: its pages must be open by then, and another thread may get the address as soon as it returns.
  hooks.before({"cuMemFree_v2", "cuMemFreeHost", "cuMemHostUnregister", "cuIpcCloseMemHandle", "cuMemAddressFree"},
               [](DriverCall&, Address address) {
                 const std::optional<Allocate> allocation = allocation_at(address);
                 if (allocation && allocation->address == address) record(recording::Free{address}, current_device());
               });
  hooks.after({"cuMemFreeAsync"}, [](DriverCall& call, Address address, Handle stream) {
    if (address != 0) record_in_stream(call, call.stream(stream), recording::Free{address, call.stream(stream)});
  });
}

void record_binding(DriverCall&, Handle multicast, size_t offset, Handle memory, size_t memory_offset, size_t bytes) {
  record(recording::BindMulticast{multicast, offset, memory, memory_offset, bytes}, current_device());
}

void add_mapping_hooks(Hooks& hooks) {
  hooks.after({"cuMemCreate", "cuMemImportFromShareableHandle"},
              [](DriverCall&, Handle* handle) { record(recording::CreateMemory{*handle}, current_device()); });
  // The number of GPUs is the first of its properties.
  hooks.after({"cuMulticastCreate"}, [](DriverCall&, Handle* handle, const std::uint32_t* gpus) {
    record(recording::CreateMemory{*handle, *gpus}, current_device());
  });
  hooks.after({"cuMemMap"}, [](DriverCall&, Address address, size_t bytes, size_t offset, Handle handle) {
    record(recording::MapMemory{address, bytes, offset, handle}, current_device());
  });
  hooks.after({"cuMulticastBindMem"}, record_binding);
  hooks.after({"cuMulticastBindMem_v2"},
              [](DriverCall& call, Handle multicast, int, size_t offset, Handle memory, size_t memory_offset,
                 size_t bytes) { record_binding(call, multicast, offset, memory, memory_offset, bytes); });
  hooks.after({"cuMulticastBindAddr"},
              [](DriverCall& call, Handle multicast, size_t offset, Address address, size_t bytes) {
                record_binding(call, multicast, offset, 0, address, bytes);
              });
  hooks.after({"cuMulticastBindAddr_v2"},
              [](DriverCall& call, Handle multicast, int, size_t offset, Address address, size_t bytes) {
                record_binding(call, multicast, offset, 0, address, bytes);
              });
}

// With no stream, it is the call that is not named Async.
template <typename Work>
void record_transfer(DriverCall& call, Work work, std::optional<Handle> stream = std::nullopt) {
  work.stream = call.stream(stream.value_or(0));
  work.is_async = stream.has_value();
  record_in_stream(call, work.stream, work);
}

// Each takes a stream last, or none.
template <typename... Stream>
struct Transfers {
  static void plain(DriverCall& call, Address to, Address from, size_t bytes, Stream... stream) {
    record_transfer(call, Copy{{to}, {from}, bytes}, stream...);
  }
  static void peer(DriverCall& call, Address to, Handle, Address from, Handle, size_t bytes, Stream... stream) {
    plain(call, to, from, bytes, stream...);
  }
  static void to_array(DriverCall& call, Handle, size_t, Address from, size_t bytes, Stream... stream) {
    plain(call, 0, from, bytes, stream...);
  }
  static void from_array(DriverCall& call, Address to, Handle, size_t, size_t bytes, Stream... stream) {
    plain(call, to, 0, bytes, stream...);
  }
  template <typename Description>
  static void pitched(DriverCall& call, const Description* copy, Stream... stream) {
    record_transfer(call, copy_of(*copy), stream...);
  }
  template <typename Element>
  static void set(DriverCall& call, Address to, Element, size_t count, Stream... stream) {
    record_transfer(call, recording::Memset{{to}, count * sizeof(Element)}, stream...);
  }
  template <typename Element>
  static void set_rows(DriverCall& call, Address to, size_t pitch, Element, size_t count, size_t rows,
                       Stream... stream) {
    record_transfer(call, recording::Memset{{to, pitch}, count * sizeof(Element), rows}, stream...);
  }
};
using Blocking = Transfers<>;
using Async = Transfers<Handle>;

void record_batch(DriverCall& call, const Address* to, const Address* from, const size_t* bytes, size_t count,
                  Handle stream) {
  for (size_t index = 0; index < count; ++index) Async::plain(call, to[index], from[index], bytes[index], stream);
}

void add_copy_hooks(Hooks& hooks) {
  hooks.queued({"cuMemcpy", "cuMemcpy_v2", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2", "cuMemcpyDtoD_v2"}, Blocking::plain);
  hooks.queued({"cuMemcpyAsync", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2"}, Async::plain);
  hooks.queued({"cuMemcpyPeer"}, Blocking::peer);
  hooks.queued({"cuMemcpyPeerAsync"}, Async::peer);
  hooks.queued({"cuMemcpyHtoA_v2", "cuMemcpyDtoA_v2"}, Blocking::to_array);
  hooks.queued({"cuMemcpyHtoAAsync_v2"}, Async::to_array);
  hooks.queued({"cuMemcpyAtoH_v2", "cuMemcpyAtoD_v2"}, Blocking::from_array);
  hooks.queued({"cuMemcpyAtoHAsync_v2"}, Async::from_array);
  hooks.queued({"cuMemcpy2D_v2", "cuMemcpy2DUnaligned_v2"}, Blocking::pitched<Copy2d>);
  hooks.queued({"cuMemcpy2DAsync_v2"}, Async::pitched<Copy2d>);
  hooks.queued({"cuMemcpy3D_v2", "cuMemcpy3DPeer"}, Blocking::pitched<Copy3d>);
  hooks.queued({"cuMemcpy3DAsync_v2", "cuMemcpy3DPeerAsync"}, Async::pitched<Copy3d>);
  hooks.queued({"cuMemcpyBatchAsync"},
               [](DriverCall& call, const Address* to, const Address* from, const size_t* bytes, size_t count, void*,
                  void*, size_t, void*, Handle stream) { record_batch(call, to, from, bytes, count, stream); });
  hooks.queued({"cuMemcpyBatchAsync_v2"},
               [](DriverCall& call, const Address* to, const Address* from, const size_t* bytes, size_t count, void*,
                  void*, size_t, Handle stream) { record_batch(call, to, from, bytes, count, stream); });
  hooks.unsupported({"cuMemcpy3DBatchAsync", "cuMemcpy3DBatchAsync_v2", "cuMemBatchDecompressAsync"},
                    "the bytes that it touches are not followed");
}

void add_memset_hooks(Hooks& hooks) {
  hooks.queued({"cuMemsetD8_v2"}, Blocking::set<std::uint8_t>);
  hooks.queued({"cuMemsetD16_v2"}, Blocking::set<std::uint16_t>);
  hooks.queued({"cuMemsetD32_v2"}, Blocking::set<std::uint32_t>);
  hooks.queued({"cuMemsetD8Async"}, Async::set<std::uint8_t>);
  hooks.queued({"cuMemsetD16Async"}, Async::set<std::uint16_t>);
  hooks.queued({"cuMemsetD32Async"}, Async::set<std::uint32_t>);
  hooks.queued({"cuMemsetD2D8_v2"}, Blocking::set_rows<std::uint8_t>);
  hooks.queued({"cuMemsetD2D16_v2"}, Blocking::set_rows<std::uint16_t>);
  hooks.queued({"cuMemsetD2D32_v2"}, Blocking::set_rows<std::uint32_t>);
  hooks.queued({"cuMemsetD2D8Async"}, Async::set_rows<std::uint8_t>);
  hooks.queued({"cuMemsetD2D16Async"}, Async::set_rows<std::uint16_t>);
  hooks.queued({"cuMemsetD2D32Async"}, Async::set_rows<std::uint32_t>);
}

}  // namespace

void add_memory_hooks(Hooks& hooks) {
  add_allocation_hooks(hooks);
  add_mapping_hooks(hooks);
  add_copy_hooks(hooks);
  add_memset_hooks(hooks);
}

}  // namespace fenceline::runner::capture
