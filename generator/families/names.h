// Edits to a name whose words may each be left out for the plainest choice, so that a shorter name is a simpler
// program.
#pragma once

#include <functional>
#include <string>

#include "support/random.h"

namespace fenceline::generator {

// With a word or a part dropped, or taken from `other`. The result may spell nothing.
std::string spliced_name(const std::string& name, const std::string& other, Random& random);

// A name from which no part or word can be taken without losing what `still_shows` looks for. That is also asked of
// names that spell nothing.
std::string shrink_name(std::string name, const std::function<bool(const std::string&)>& still_shows);

}  // namespace fenceline::generator
