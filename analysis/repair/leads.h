// The few repairs that a diagnosis points at, once the text has had its say on where they go.
#pragma once

#include <vector>

#include "analysis/repair/proposals.h"
#include "analysis/repair/surroundings.h"

namespace fenceline::repair {

std::vector<Proposal> leads_from(const Editor& editor, const Surroundings& around, const checker::Finding& finding,
                                 const LaunchShape& shape);

}  // namespace fenceline::repair
