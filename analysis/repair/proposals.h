// The repairs worth trying for one finding. None has been tried yet.
#pragma once

#include <vector>

#include "analysis/repair/change.h"

namespace fenceline::repair {

struct Proposal {
  std::vector<Change> changes;
  int cost = 0;
};

// Fewest changes first, and among those the cheapest at run time.
std::vector<Proposal> propose(const Editor& editor, const checker::Finding& finding, const LaunchShape& shape);

}  // namespace fenceline::repair
