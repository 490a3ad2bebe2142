// The structs that several families of calls take, as CUDA 12 and 13 lay them out. Some stop at the last field in use.
#pragma once

#include <cstddef>

#include "runner/stand_in/handles.h"
#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

// cudaExtent and cudaPos.
struct Size3 {
  std::size_t bytes, rows, slices;
};

// cudaPitchedPtr.
struct PitchedPointer {
  Address address;
  std::size_t pitch, row_bytes, rows;
};

// cudaMemcpy3DParms.
struct BoxCopy {
  struct Side {
    Handle array;
    Size3 corner;
    PitchedPointer pointer;
  };
  Side from, to;
  Size3 size;
  int direction;
};

// CUDA_MEMCPY3D.
struct DriverBoxCopy {
  struct Side {
    Size3 corner;
    std::size_t level;
    int memory_type;
    Address host, device;
    Handle array, reserved;
    std::size_t pitch, rows;
  };
  Side from, to;
  Size3 size;
};

// cudaMemLocation.
struct Location {
  int type, id;
};

// cudaMemPoolProps.
struct PoolProperties {
  int type, handle_types;
  Location location;
  std::byte rest[72];
};

// cudaMemAccessDesc.
struct AccessGrant {
  Location location;
  int flags;
};

// Throws unless it is a device.
int device_at(const Location& location);

// `direction` is a cudaMemcpyKind.
recording::Copy copy_of(Address to, Address from, std::size_t bytes, int direction = 4);
recording::Copy copy_of(const BoxCopy& box);
recording::Copy copy_of(const DriverBoxCopy& box);
// Of the bytes from this offset in a variable.
Address address_in_symbol(Address symbol, std::size_t offset, std::size_t bytes);

}  // namespace fenceline::runner::stand_in
