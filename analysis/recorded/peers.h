// Finds the launches that signal to each other, and so must be checked side by side.
#pragma once

#include <vector>

#include "analysis/recorded/showing.h"
#include "analysis/recorded/transcript.h"
#include "analysis/timeline/precedence.h"

namespace fenceline::recorded {

// From showings of one launch each, in the order of their calls. No member of a group precedes another, and a launch
// joins the earliest that it can, so the rounds of a collective pair up.
std::vector<std::vector<Showing*>> groups_of_peers(const std::vector<Showing*>& alone, const Transcript& transcript,
                                                   const timeline::Precedence& precedence);

}  // namespace fenceline::recorded
