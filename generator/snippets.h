// Fixed pieces of generated source, of which a file gets only those that it uses.
#pragma once

#include <ranges>
#include <span>
#include <string>
#include <string_view>

namespace fenceline {

struct Snippet {
  std::string_view use;  // the text that shows it is needed: "wait_all("
  std::string_view definition;
};

// The definitions that `code` needs, directly or not, each before its first use and followed by `separator`.
// A snippet may use only those that come before it in the table.
inline std::string snippets_for(std::string_view code, std::span<const Snippet> table, std::string_view separator) {
  std::string text;
  for (const auto& snippet : std::views::reverse(table)) {
    if (code.find(snippet.use) == std::string_view::npos && text.find(snippet.use) == std::string::npos) continue;
    text.insert(0, std::string(snippet.definition).append(separator));
  }
  return text;
}

}  // namespace fenceline
