// A test is judged small and timed large. Two `Key=rN` lines under its name say which registers grow:
// Rounds counts the repeats of its main loop, and Blocks the blocks that take part.
#pragma once

#include <optional>
#include <string>

#include "litmus/test.h"

namespace fenceline::harness {

inline constexpr const char* kRoundsKey = "Rounds";
inline constexpr const char* kBlocksKey = "Blocks";

// The value that the test gives that register; empty without such a line.
// Throws InputError unless the line names a register that every thread which sets it sets alike.
std::optional<litmus::Value> scale_of(const litmus::Test& test, const std::string& key);

// Unchanged without such a line.
litmus::Test scaled(litmus::Test test, const std::string& key, litmus::Value value);

}  // namespace fenceline::harness
