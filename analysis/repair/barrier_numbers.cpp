#include "analysis/repair/barrier_numbers.h"

#include <cstddef>

#include "analysis/repair/cuda_outline.h"

namespace fenceline::repair {

constexpr int kNamedBarriers = 16;

std::optional<Splice> barrier_number_in(const Editor& editor, const Statement& statement) {
  if (statement.has(kWork) || !statement.has(kBarrier) || statement.instruction(kBarrier)->operands.size() < 2)
    return std::nullopt;
  const std::string text = without_comments(editor.text_of(statement));
  std::optional<Splice> first;
  for (int number = 0; number < kNamedBarriers; ++number) {
    const std::string word = std::to_string(number);
    const std::size_t at = find_word(text, word, 0, text.size());
    if (at != std::string::npos && (!first || statement.begin + at < first->begin))
      first = Splice{statement.begin + at, statement.begin + at + word.size(), word};
  }
  return first;
}

std::vector<std::string> unwritten_barrier_numbers(const Editor& editor) {
  std::vector<std::string> numbers;
  for (int number = 1; number < kNamedBarriers; ++number) numbers.push_back(std::to_string(number));
  for (const Statement& statement : editor.statements()) {
    if (const std::optional<Splice> used = barrier_number_in(editor, statement)) std::erase(numbers, used->text);
  }
  return numbers;
}

}  // namespace fenceline::repair
