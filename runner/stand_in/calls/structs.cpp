#include "runner/stand_in/calls/structs.h"

#include "runner/stand_in/code.h"

namespace fenceline::runner::stand_in {
namespace {

// Of CUmemorytype.
constexpr int kHostMemory = 1;
constexpr int kArrayMemory = 3;

recording::Pitched pitched(Address start, const Size3& corner, std::size_t pitch, std::size_t rows) {
  return {start + (corner.slices * rows + corner.rows) * pitch + corner.bytes, pitch, rows * pitch};
}

recording::Pitched pitched(const BoxCopy::Side& side) {
  if (side.array != 0) lacks("CUDA arrays");
  return pitched(side.pointer.address, side.corner, side.pointer.pitch, side.pointer.rows);
}

recording::Pitched pitched(const DriverBoxCopy::Side& side, const Size3& size) {
  if (side.memory_type == kArrayMemory) lacks("CUDA arrays");
  return pitched(side.memory_type == kHostMemory ? side.host : side.device, side.corner,
                 side.pitch != 0 ? side.pitch : size.bytes, side.rows != 0 ? side.rows : size.rows);
}

}  // namespace

int device_at(const Location& location) {
  if (location.type != 1) lacks("pools in host memory");
  return checked_device(location.id);
}

recording::Copy copy_of(Address to, Address from, std::size_t bytes, int direction) {
  require(direction >= 0 && direction <= 4, Status::InvalidDirection);
  return {{to}, {from}, bytes};
}

recording::Copy copy_of(const BoxCopy& box) {
  return {pitched(box.to), pitched(box.from), box.size.bytes, box.size.rows, box.size.slices};
}

recording::Copy copy_of(const DriverBoxCopy& box) {
  return {pitched(box.to, box.size), pitched(box.from, box.size), box.size.bytes, box.size.rows, box.size.slices};
}

Address address_in_symbol(Address symbol, std::size_t offset, std::size_t bytes) {
  const Variable variable = variable_named(symbol);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset);
  return variable.address + offset;
}

}  // namespace fenceline::runner::stand_in
