// The numbers of the named barriers, as a kernel's text gives them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/repair/editor.h"

namespace fenceline::repair {

// The first literal in a statement that could be a barrier's number.
std::optional<Splice> barrier_number_in(const Editor& editor, const Statement& statement);

// A kernel may also compute one of them, which a trial will show.
std::vector<std::string> unwritten_barrier_numbers(const Editor& editor);

}  // namespace fenceline::repair
