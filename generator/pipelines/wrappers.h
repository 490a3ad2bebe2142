// One-instruction wrappers over PTX, as kernel libraries have them, so that a pipeline needs no header.
#pragma once

#include <string>
#include <string_view>

namespace fenceline::pipelines {

// The definitions of those wrappers that `code` calls, directly or not.
std::string wrappers_for(std::string_view code);

}  // namespace fenceline::pipelines
