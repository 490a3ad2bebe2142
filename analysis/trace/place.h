// Where an access falls.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fenceline::trace {

// A byte of memory. A global byte's place is its address: the region's number above a 40-bit offset.
// Shared and local places hold their block or thread above a 24-bit offset.
using Place = std::uint64_t;

inline constexpr int kRegionShift = 40;
inline constexpr int kOwnerShift = 24;
inline constexpr std::uint64_t kLargestRegion = std::uint64_t{1} << (kRegionShift - 1);
inline constexpr Place kSharedPlaces = std::uint64_t{1} << 62;
inline constexpr Place kLocalPlaces = std::uint64_t{1} << 63;

constexpr Place region_base(std::size_t region) { return (region + 1) << kRegionShift; }
constexpr Place shared_place(std::uint64_t block, std::uint32_t offset) {
  return kSharedPlaces | block << kOwnerShift | offset;
}
constexpr Place local_place(std::uint64_t thread, std::uint32_t offset) {
  return kLocalPlaces | thread << kOwnerShift | offset;
}
constexpr bool is_global(Place place) { return place < kSharedPlaces; }
constexpr bool is_shared(Place place) { return place >> 62 == 1; }
constexpr std::size_t region_of(Place place) { return (place >> kRegionShift) - 1; }
constexpr std::uint32_t owner_of(Place place) { return static_cast<std::uint32_t>(place >> kOwnerShift); }
constexpr std::uint64_t offset_of(Place place) {
  return place & ((std::uint64_t{1} << (is_global(place) ? kRegionShift : kOwnerShift)) - 1);
}

// Tensor memory lies behind its block's shared memory. A 32-bit cell is only ever touched whole, so it takes one place.
// Each 16 lanes lie together, column by column, which makes most accesses a few long ranges.
inline constexpr std::uint32_t kTensorLanes = 128;
inline constexpr std::uint32_t kTensorColumns = 512;
inline constexpr std::uint32_t kLanesInBand = 16;
inline constexpr std::uint32_t kFirstTensorOffset = 1 << 19;

constexpr Place tensor_place(std::uint64_t block, std::uint32_t lane, std::uint32_t column) {
  return shared_place(
      block, kFirstTensorOffset + (lane / kLanesInBand * kTensorColumns + column) * kLanesInBand + lane % kLanesInBand);
}
constexpr bool is_tensor(Place place) { return is_shared(place) && offset_of(place) >= kFirstTensorOffset; }
constexpr std::uint32_t tensor_column_of(Place place) { return offset_of(place) / kLanesInBand % kTensorColumns; }
constexpr std::uint32_t tensor_lane_of(Place place) {
  return (offset_of(place) - kFirstTensorOffset) / kLanesInBand / kTensorColumns * kLanesInBand + place % kLanesInBand;
}

}  // namespace fenceline::trace
