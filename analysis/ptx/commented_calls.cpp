#include "analysis/ptx/commented_calls.h"

#include <charconv>
#include <cstddef>
#include <map>
#include <string>

#include "support/text.h"

namespace fenceline::ptx {
namespace {

// Removes ":NUMBER" from the end. 0 if it is not there.
int take_last_number(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return 0;
  int number = 0;
  std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
  text = text.substr(0, colon);
  return number;
}

}  // namespace

int CommentedCalls::add(std::string_view text, Module& module) {
  constexpr std::string_view kCall = "@[ ";
  text = text.substr(0, text.find('\n'));
  int outer = kNone;
  for (std::size_t at = text.rfind(kCall); at != std::string_view::npos; at = text.rfind(kCall)) {
    std::string_view call = text.substr(at + kCall.size());
    text = text.substr(0, at);
    const int column = take_last_number(call);
    const int line = take_last_number(call);
    module.locations.push_back({kNone, line, column, outer});
    outer = static_cast<int>(module.locations.size()) - 1;
    files_.emplace_back(outer, trim(call));
  }
  return outer;
}

void CommentedCalls::name_files(Module& module) const {
  std::map<std::string_view, int> numbers;
  for (const auto& [number, path] : module.files)
    numbers.try_emplace(std::string_view(path).substr(path.find_last_of('/') + 1), number);
  for (const auto& [location, name] : files_) {
    const auto known = numbers.find(name);
    if (known != numbers.end()) module.locations[location].file = known->second;
  }
}

}  // namespace fenceline::ptx
