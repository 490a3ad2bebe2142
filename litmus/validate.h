// What makes a test meaningful beyond its syntax. The parser checks it, and so does whatever builds or edits a test.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "litmus/test.h"

namespace fenceline::litmus {

inline constexpr std::size_t kMostBytes = 1 << 20;
inline constexpr std::size_t kMostThreads = 64;
inline constexpr std::size_t kMostInstructions = 1024;  // in a thread
inline constexpr std::size_t kMostNames = 256;          // locations; and streams, events and handles together
inline constexpr std::size_t kLongestName = 240;
inline constexpr int kLargestNumber = 9999;  // of a register, warp, block, cluster, GPU, barrier or group
inline constexpr int kDeepestCondition = 64;
inline constexpr int kMostComparisons = 4096;

// Where threads and locations were declared, for a test that came from a file.
struct Origins {
  std::vector<Cell> threads;
  std::vector<Cell> locations;
};

// Throws InputError for the first fault. Indices must be in range, and operands those of the instruction's form.
void validate(const Test& test, const Origins& origins = {});
bool is_valid(const Test& test);

// Those that the thread initialises, reads or writes.
std::set<int> registers_of(const Thread& thread);

}  // namespace fenceline::litmus
