// The repairs worth trying for one finding. None has been tried yet.
#pragma once

#include <vector>

#include "analysis/repair/change.h"

namespace fenceline::repair {

struct Proposal {
  std::vector<Change> changes;
  int cost = 0;
  enum class Basis { Surroundings, Lead, Advice };  // a lead is where the diagnosis points; the advice is its own edit
  Basis basis = Basis::Surroundings;
  std::vector<Change> twins;  // the same insertion at the other copies that the compiler made of its place
};

// Fewest changes first, and among those the cheapest at run time.
std::vector<Proposal> propose(const Editor& editor, const checker::Finding& finding, const LaunchShape& shape);

}  // namespace fenceline::repair
