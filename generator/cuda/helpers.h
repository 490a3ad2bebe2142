// The fixed text of a reproducer. Each function returns those definitions that `code` uses.
#pragma once

#include <string>
#include <string_view>

namespace fenceline::cuda {

std::string device_helpers_for(std::string_view code);
std::string host_helpers_for(std::string_view code);

}  // namespace fenceline::cuda
