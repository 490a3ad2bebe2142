// Literals and constant expressions.
#pragma once

#include <cstdint>

#include "analysis/ptx/lexer.h"
#include "analysis/ptx/module.h"

namespace fenceline::ptx {

// An Integer, Float or Double operand.
Operand read_constant(Lexer& lexer);

std::uint64_t read_integer(Lexer& lexer);

// One literal, which must not be above `most`.
std::uint32_t read_count(Lexer& lexer, std::uint32_t most);

}  // namespace fenceline::ptx
