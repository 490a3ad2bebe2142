#include "runner/stand_in/transfers.h"

#include <cstring>

#include "runner/stand_in/heap.h"

namespace fenceline::runner::stand_in {
namespace {

bool is_empty(const recording::Copy& copy) { return copy.bytes == 0 || copy.rows == 0 || copy.slices == 0; }

// From the first byte of one side to its last.
std::uint64_t span_of(const recording::Copy& copy, const recording::Pitched& side) {
  require(copy.rows == 1 || side.row_pitch >= copy.bytes, Status::InvalidPitch);
  return (copy.slices - 1) * side.slice_pitch + (copy.rows - 1) * side.row_pitch + copy.bytes;
}

std::byte* bytes_of(const recording::Copy& copy, const recording::Pitched& side) {
  return the<Heap>().bytes_at(side.address, span_of(copy, side));
}

std::byte* bytes_of(const recording::Memset& memset) {
  require(the<Heap>().find(memset.to.address) != nullptr);
  return bytes_of({.bytes = memset.bytes, .rows = memset.rows}, memset.to);
}

}  // namespace

void validate(const recording::Copy& copy) {
  if (is_empty(copy)) return;
  bytes_of(copy, copy.to);
  bytes_of(copy, copy.from);
}

void validate(const FillWork& fill) {
  require(fill.element_bytes == 1 || fill.element_bytes == 2 || fill.element_bytes == 4);
  require(fill.memset.to.address % fill.element_bytes == 0);
  if (fill.memset.bytes != 0 && fill.memset.rows != 0) bytes_of(fill.memset);
}

void stage(CopyWork& work) {
  if (is_empty(work.copy)) return;
  const std::byte* const from = bytes_of(work.copy, work.copy.from);
  work.staged.assign(from, from + span_of(work.copy, work.copy.from));
}

void carry_out(const CopyWork& work) {
  const recording::Copy& copy = work.copy;
  if (is_empty(copy)) return;
  std::byte* const to = bytes_of(copy, copy.to);
  const std::byte* const from = work.staged.empty() ? bytes_of(copy, copy.from) : work.staged.data();
  for (std::uint64_t slice = 0; slice < copy.slices; ++slice) {
    for (std::uint64_t row = 0; row < copy.rows; ++row) {
      std::memmove(to + slice * copy.to.slice_pitch + row * copy.to.row_pitch,
                   from + slice * copy.from.slice_pitch + row * copy.from.row_pitch, copy.bytes);
    }
  }
}

void carry_out(const FillWork& fill) {
  const recording::Memset& memset = fill.memset;
  if (memset.bytes == 0 || memset.rows == 0) return;
  std::byte* row = bytes_of(memset);
  for (std::uint64_t done = 0; done < memset.rows; ++done, row += memset.to.row_pitch) {
    if (fill.element_bytes == 1) {
      std::memset(row, static_cast<int>(fill.value), memset.bytes);
      continue;
    }
    for (std::uint64_t at = 0; at < memset.bytes; at += fill.element_bytes)
      std::memcpy(row + at, &fill.value, fill.element_bytes);
  }
}

}  // namespace fenceline::runner::stand_in
