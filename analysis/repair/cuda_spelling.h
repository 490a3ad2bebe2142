// How CUDA C++ says a PTX instruction: through the file's own wrapper, a built-in, or inline assembly.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/repair/editor.h"

namespace fenceline::repair {

// A function whose work is one asm statement.
struct Wrapper {
  std::string scope;
  std::string name;
  bool is_template = false;
  std::size_t parameters = 0;
  std::string assembly;  // on one line
};

std::vector<Wrapper> find_wrappers(std::string_view text);

// Empty for an instruction with register operands. `text` is the file that it is for.
std::optional<Spelling> spell_in_cuda(const std::string& instructions, const std::vector<Wrapper>& wrappers,
                                      std::string_view text);

// Words of the CUDA libraries to replace, so that what compiled to `from` compiles to `to`.
std::vector<std::pair<std::string, std::string>> library_substitutions(const std::string& from, const std::string& to);

}  // namespace fenceline::repair
