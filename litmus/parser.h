#pragma once

#include <string>
#include <string_view>

#include "litmus/test.h"

namespace fenceline::litmus {

// Throws InputError with the position, the cause and the legal choices.
Test parse(std::string_view text, const std::string& file = "<text>");

}  // namespace fenceline::litmus
