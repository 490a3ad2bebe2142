#include "litmus/wording.h"

#include <algorithm>
#include <numeric>

namespace fenceline::litmus {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == right[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

std::string one_of(const std::vector<std::string>& choices) {
  std::string text;
  for (std::size_t index = 0; index < choices.size(); ++index) {
    if (index > 0) text += index + 1 == choices.size() ? " or " : ", ";
    text += choices[index];
  }
  return text;
}

std::string near_names(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t kMostShown = 4;
  const std::string wanted = lower_case(word.substr(0, 100));
  const std::size_t tolerance = std::clamp<std::size_t>((wanted.size() + 1) / 3, 1, 4);
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string lowered = lower_case(candidate);
    const std::size_t distance = edit_distance(wanted, lowered);
    if (distance <= tolerance || (wanted.size() > 2 && lowered.starts_with(wanted))) {
      ranked.emplace_back(distance, candidate);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  for (const auto& [distance, name] : ranked) {
    if (names.size() < kMostShown) names.push_back(name);
  }
  return names.empty() ? "" : "; did you mean " + one_of(names) + "?";
}

}  // namespace fenceline::litmus
