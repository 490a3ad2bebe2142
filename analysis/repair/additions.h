// A new instruction at a gap, in the language of the text.
#pragma once

#include <optional>
#include <string>

#include "analysis/repair/proposals.h"
#include "analysis/repair/surroundings.h"

namespace fenceline::repair {

// `instruction` is PTX. The change comes with its cheaper forms.
std::optional<Change> addition(const Editor& editor, const Gap& gap, const std::string& instruction,
                               const LaunchShape& shape);

std::optional<Proposal> addition_with_twins(const Editor& editor, const Surroundings& around, const LaunchShape& shape,
                                            const Gap& gap, const std::string& instruction, int cost);

}  // namespace fenceline::repair
