// What a kernel needs of a device and its driver, and the .version and .target that it gets on one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "litmus/test.h"

namespace fenceline::harness {

// Which of the architectures that have an "a" target also have an instruction.
enum class Parts : std::uint8_t { All, Hopper, Tcgen05, IntegerMma };

struct Target {
  int arch = 70;
  bool arch_specific = false;  // sm_90a: the PTX is for no other architecture as it stands
  int ptx_version = 63;
  Parts parts = Parts::All;
};

// Throws Unsupported for a test that PTX cannot express, or no one GPU.
Target least_target(const litmus::Test& test);
Target newest_of(const Target& one, const Target& other);

bool has_tcgen05(int arch);
// Of a target that is arch_specific.
std::vector<int> architectures_of(const Target& target);
// "sm_80 or later", "sm_100a, sm_101a or sm_110a".
std::string name_of(const Target& target);

// With the oldest PTX version that will do; nothing if that architecture lacks an instruction.
std::optional<Target> target_on(int arch, const Target& target);

// ".version", ".target" and ".address_size".
std::string module_header(const Target& target);
// The module with these in place of its own .version and .target.
std::string with_target(std::string_view ptx, const Target& target);

}  // namespace fenceline::harness
