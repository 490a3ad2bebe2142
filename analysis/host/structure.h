// Facts that can be read off a test with host threads without running it.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "litmus/test.h"

namespace fenceline::host {

// An instruction of a test.
struct Site {
  int thread = litmus::kNone;
  int index = 0;

  auto operator<=>(const Site&) const = default;
};

inline const litmus::Instruction& at(const litmus::Test& test, Site site) {
  return test.threads[site.thread].code[site.index];
}

std::vector<Site> all_sites(const litmus::Test& test);

std::vector<int> host_threads(const litmus::Test& test);

// The launch that runs a GPU thread.
std::optional<Site> launch_of(const litmus::Test& test, int thread);

bool uses_async_proxy(const litmus::Test& test);

bool is_host_memory(const litmus::Location& location);
// Both are in the shared memory of one block, or neither is shared.
bool in_same_memory(const litmus::Test& test, int one, int other);

bool is_copy(const litmus::Instruction& instruction);
bool is_bulk_copy(const litmus::Instruction& instruction);
// As an operand, an address or a result.
bool names_register(const litmus::Instruction& instruction, int number);
// One sets a register that the other names.
bool share_register(const litmus::Instruction& one, const litmus::Instruction& other);
// As the place of an access, as the source or a destination of a copy, or as an mbarrier. The location is physical.
bool names_location(const litmus::Test& test, const litmus::Instruction& instruction, int location);
// It is a copy that completes on the mbarrier.
bool lands_on(const litmus::Instruction& instruction, int mbarrier);
// Arrives at it or tells it of copies, at once.
bool updates_mbarrier(const litmus::Instruction& instruction);
bool is_memset(const litmus::Instruction& instruction);
bool is_allocation_call(const litmus::Instruction& instruction);

// The malloc.async that brings a location into being; none if it exists when the test starts.
std::optional<Site> first_allocation(const litmus::Test& test, int location);

// What free.async leaves in a location. It stands for the data of the memory's next owner.
inline constexpr litmus::Value kFreedValue = -1;

}  // namespace fenceline::host
