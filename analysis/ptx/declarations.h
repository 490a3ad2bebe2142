// Variables, parameters and registers.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "analysis/ptx/lexer.h"
#include "analysis/ptx/module.h"
#include "analysis/ptx/names.h"

namespace fenceline::ptx {

// Whether the token opens a declaration: .reg, .shared, .param and so on.
bool is_state_space(const Token& token);

// One parameter of a function, which is added to its variables.
void read_parameter(Lexer& lexer, Names& names, Function& function);

// Through the semicolon. Variables go to `variables`, and their names get the operand kind `kind`.
void read_declaration(Lexer& lexer, Names& names, std::vector<Variable>& variables, Operand::Kind kind, bool is_extern);

}  // namespace fenceline::ptx
