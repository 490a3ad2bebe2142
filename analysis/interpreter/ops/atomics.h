// The read-modify-write operations that atom, red, redux and the asynchronous reductions share.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/memory.h"

namespace fenceline::interpreter {

enum class Reduction : std::uint8_t {
  And,
  Or,
  Xor,
  Add,
  Increment,
  Decrement,
  Minimum,
  Maximum,
  Exchange,
  CompareAndSwap
};

Reduction need_reduction(Decoder& decoder);

// For any but CompareAndSwap.
Word reduce(Reduction reduction, Type type, Word old, Word operand);

}  // namespace fenceline::interpreter
