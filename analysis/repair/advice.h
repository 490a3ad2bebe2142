// Tries the repairs that findings advise, on the PTX, before anybody is told of them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/repair/trial.h"

namespace fenceline::repair {

// Makes again the runs that showed the hazards. Empty if the text is refused, or the budget is spent.
using Retrial = std::function<std::optional<Trial>(const std::string& ptx)>;

// Sets the `repair_trial` of the first few hazards. Advice that fails gives way to an edit that passes, if the
// diagnosis leads to one.
void try_advice(std::vector<checker::Finding>& hazards, const std::string& ptx, const Retrial& retry);

}  // namespace fenceline::repair
