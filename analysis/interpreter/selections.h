// A maximum that is written as comparisons and selections commutes, though none of its instructions does.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

// The result is one of a compared pair, and the same one if the sides of all pairs trade places. Only of two that
// compare equal, or are both NaN, it may be the other.
struct Selection {
  std::vector<std::pair<Slot, Slot>> pairs;  // a value, and for an argmax its index
  std::uint64_t rule = 0;                    // a hash of which it picks when
};

// Of a selp. The registers still hold there what was compared.
std::optional<Selection> commuting_selection_at(const Program& program, std::uint32_t op);

}  // namespace fenceline::interpreter
