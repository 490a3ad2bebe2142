// The faults that can be put into a part that is right. Each is one small edit, and is offered only where it is sure
// to leave a race.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "generator/kernels/kernel.h"

namespace fenceline::kernels {

using Faults = std::vector<std::pair<std::string_view, Part>>;  // each name, with the part as it then is

Faults faults_of(const Stream& stream);
Faults faults_of(const Exchange& exchange);

}  // namespace fenceline::kernels
