#pragma once

#include <vector>

#include "analysis/ptx/lexer.h"
#include "analysis/ptx/module.h"
#include "analysis/ptx/names.h"

namespace fenceline::ptx {

// Up to the instruction's semicolon. Only in a call do parentheses make a list.
std::vector<Operand> read_operands(Lexer& lexer, Names& names, bool is_call);

}  // namespace fenceline::ptx
