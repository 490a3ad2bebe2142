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

// .abs and .NaN, which a minimum or maximum of f32 values may have.
inline constexpr std::uint16_t kFoldsMagnitudes = 0x4000;
inline constexpr std::uint16_t kFoldsToNan = 0x8000;
void take_extreme_qualifiers(Decoder& decoder);
// Adds a value to those that the op has reduced so far.
Word fold(const Op& op, Reduction reduction, std::optional<Word> so_far, Word next);

}  // namespace fenceline::interpreter
