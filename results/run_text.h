#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace fenceline::results {

// A `run` record as people read it: the histogram, what it means, and how to repeat it; then the same for its twins.
std::string run_text(const nlohmann::ordered_json& record);

}  // namespace fenceline::results
