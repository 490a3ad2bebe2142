// Pieces of the messages that reject a test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fenceline::litmus {

std::string lower_case(std::string_view text);

// "a, b or c".
std::string one_of(const std::vector<std::string>& choices);

// "; did you mean a or b?" for the candidates that are spelled nearly like `word`, or else nothing.
std::string near_names(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace fenceline::litmus
