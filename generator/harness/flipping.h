// Resetting locations is half of a simple test's writes. Where each has one store, every other launch can start from
// the stored values and store the initial ones instead. It is the same test, with the two values' names exchanged.
#pragma once

#include <string>

#include "generator/emit/ptx_text.h"
#include "litmus/test.h"

namespace fenceline::harness {

bool can_flip_values(const litmus::Test& test);

// A value of the location as the launch has it, or back. The kernel's parameter `flip` is 0 or 1.
std::string write_flipped(emit::PtxText& text, const litmus::Test& test, int location, const std::string& value);

// The location from which a register is loaded.
int source_of(const litmus::Test& test, litmus::Variable reg);

}  // namespace fenceline::harness
