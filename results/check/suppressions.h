// Findings that a kernel's authors accept, by a comment: `// fenceline-ignore(KIND): REASON`.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "results/check/checked_file.h"

namespace fenceline::results {

// Marks the findings that a comment covers, in the input, whose text may be given, or in the sources that they point
// into. Returns the input's own comments that covered none. Throws InputError if a comment is malformed.
std::vector<SourcePosition> apply_suppressions(CheckedFile& file, std::optional<std::string_view> text);

}  // namespace fenceline::results
