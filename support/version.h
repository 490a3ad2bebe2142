#pragma once

#include <string_view>

namespace fenceline {

std::string_view version();

}  // namespace fenceline
