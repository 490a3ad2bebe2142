// How many threads a kernel launch has, for the interpreter and for real devices alike.
#pragma once

#include <cstdint>

namespace fenceline {

struct Extent {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  std::uint64_t count() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Extent&) const = default;
};

struct LaunchShape {
  Extent grid;                     // in blocks
  Extent block;                    // in threads
  Extent cluster;                  // in blocks
  std::uint32_t shared_bytes = 0;  // dynamic shared memory

  bool operator==(const LaunchShape&) const = default;
};

}  // namespace fenceline
