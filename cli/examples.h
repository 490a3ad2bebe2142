#pragma once

#include <string_view>
#include <vector>

namespace fenceline::cli {

struct Example {
  std::string_view purpose;
  std::string_view words;  // after "fenceline"
};

std::vector<Example> examples_of(std::string_view command);

}  // namespace fenceline::cli
