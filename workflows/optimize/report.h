#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "workflows/optimize/optimize.h"

namespace fenceline::workflows {

std::string to_text(const Optimization& optimization);
nlohmann::ordered_json to_json(const Optimization& optimization);

}  // namespace fenceline::workflows
