// Which memory a recording must keep for a launch to be checked.
#pragma once

#include <bitset>
#include <cstddef>

#include "analysis/ptx/module.h"

namespace fenceline::runner::capture {

// One bit for each parameter, whose last serves all later ones too, and one for the module's variables.
using Sources = std::bitset<128>;
inline constexpr std::size_t kModuleVariables = 127;
constexpr std::size_t source_of_parameter(std::size_t index) {
  return index < kModuleVariables ? index : kModuleVariables - 1;
}

// Those that lead to contents on which a guard, a branch, an address or a barrier may depend. It errs towards more.
// What it misses stays unknown to the checker, and so makes no verdict wrong.
Sources steering_sources(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace fenceline::runner::capture
