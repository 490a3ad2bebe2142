// Integer operations that PTX and AMD machines share, on constants of any width and on loaded 32-bit words.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/lifting/tracer.h"

namespace fenceline::lifting {

struct IntegerType {
  int bits = 32;
  bool is_signed = false;

  // The low `bits` of a constant, extended to 64. A loaded word stays itself only if all of it is kept.
  Word extend(Word word) const;
};

// `name` is PTX's: add, sub, mul, div, rem, and, or, xor, min, max, shl, shr. Anything else gives an unknown word.
Word integer_operation(Tracer& tracer, std::string_view name, IntegerType type, Word left, Word right);

Word bit_field(IntegerType type, Word word, Word start, Word length);

// `name` is eq, ne, lt, le, gt or ge. Unknown words give an unknown result; otherwise it is 0 or 1.
Word integer_comparison(Tracer& tracer, std::string_view name, IntegerType type, Word left, Word right);

// By its PTX name.
std::optional<litmus::Operator> operator_named(std::string_view name);

}  // namespace fenceline::lifting
