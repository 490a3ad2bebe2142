// Finds the tests that a command line names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "litmus/test.h"

namespace fenceline::litmus {

const std::vector<Test>& built_in_tests();
std::optional<Test> find_built_in(std::string_view name);

// The folder of the corpus that holds a built-in test: "classic", "async", "host".
std::string built_in_group(std::string_view name);

// A folder becomes the litmus files below it, and anything else stays. Throws InputError for a folder with none.
std::vector<std::string> expand_tests(const std::string& argument);

// A file, or else the name of a built-in test. Throws InputError, with near names, if it is neither.
Test load_test(const std::string& argument);

// "NAME.litmus", without the characters of the name that are unsafe in a path.
std::string file_name_of(const Test& test);

}  // namespace fenceline::litmus
