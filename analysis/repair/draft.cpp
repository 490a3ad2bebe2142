#include "analysis/repair/draft.h"

#include <algorithm>
#include <deque>
#include <map>

#include "support/text.h"

namespace fenceline::repair {
namespace {

struct LineSlot {
  std::deque<std::string_view> above;
  std::optional<std::string_view> replacement;
  bool removed = false;
};

std::map<int, LineSlot> slots_of(const LineEdits& edits) {
  std::map<int, LineSlot> slots;
  for (const LineEdit& edit : edits) {
    switch (edit.action) {
      case LineEdit::Action::InsertAbove: slots[edit.line].above.emplace_back(edit.text); break;
      case LineEdit::Action::InsertBelow: slots[edit.line + 1].above.emplace_front(edit.text); break;
      case LineEdit::Action::Replace: slots[edit.line].replacement = edit.text; break;
      case LineEdit::Action::Remove: slots[edit.line].removed = true; break;
    }
  }
  return slots;
}

}  // namespace

Draft::Draft(std::string_view original, const LineEdits& edits) {
  const std::map<int, LineSlot> slots = slots_of(edits);
  const auto append = [&](std::string_view line, int origin, bool inserted) {
    if (!lines_.empty()) text_ += '\n';
    lines_.push_back({text_.size(), origin, inserted});
    text_ += line;
  };
  const std::vector<std::string_view> lines = split(original, '\n');
  const int count = static_cast<int>(lines.size());
  text_.reserve(original.size() + 256);
  for (int number = 1; number <= count + 1; ++number) {
    const auto slot = slots.find(number);
    if (slot == slots.end()) {
      if (number <= count) append(lines[number - 1], number, false);
      continue;
    }
    for (const std::string_view line : slot->second.above) append(line, number, true);
    if (number > count || slot->second.removed) continue;
    append(slot->second.replacement.value_or(lines[number - 1]), number, false);
  }
}

std::size_t Draft::line_at(std::size_t offset) const {
  return std::ranges::upper_bound(lines_, offset, {}, &Line::begin) - lines_.begin() - 1;
}

std::string_view Draft::line_text(std::size_t line) const {
  const std::size_t end = line + 1 < lines_.size() ? lines_[line + 1].begin - 1 : text_.size();
  return std::string_view(text_).substr(lines_[line].begin, end - lines_[line].begin);
}

std::string_view Draft::indentation_at(std::size_t offset) const {
  const std::string_view line = line_text(line_at(offset));
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool Draft::starts_line(std::size_t offset) const {
  return offset <= lines_[line_at(offset)].begin + indentation_at(offset).size();
}

bool Draft::ends_line(std::size_t offset) const {
  const std::size_t line = line_at(offset);
  const std::string_view rest = trim(line_text(line).substr(offset - lines_[line].begin));
  return rest.empty() || rest.starts_with("//") || (rest.starts_with("/*") && rest.find("*/") + 2 == rest.size());
}

LineEdit Draft::line_above(std::size_t offset, std::string text) const {
  const Line& line = lines_[line_at(offset)];
  if (line.inserted) return {LineEdit::Action::InsertBelow, line.origin - 1, std::move(text)};
  return {LineEdit::Action::InsertAbove, line.origin, std::move(text)};
}

LineEdit Draft::line_below(std::size_t offset, std::string text) const {
  const Line& line = lines_[line_at(offset)];
  return {line.inserted ? LineEdit::Action::InsertAbove : LineEdit::Action::InsertBelow, line.origin, std::move(text)};
}

std::optional<LineEdits> Draft::spliced(const Splice& splice) const {
  const std::size_t first = line_at(splice.begin);
  const std::size_t last = line_at(splice.end);
  LineEdits edits;
  for (std::size_t line = first; line <= last; ++line) {
    if (lines_[line].inserted) return std::nullopt;
    edits.push_back({LineEdit::Action::Remove, lines_[line].origin});
  }
  std::string joined(line_text(first).substr(0, splice.begin - lines_[first].begin));
  joined += splice.text;
  joined += line_text(last).substr(splice.end - lines_[last].begin);
  if (!trim(joined).empty()) edits[0] = {LineEdit::Action::Replace, lines_[first].origin, joined};
  return edits;
}

LineEdits edits_between(std::string_view original, std::string_view changed) {
  const std::vector<std::string_view> before = split(original, '\n');
  const std::vector<std::string_view> after = split(changed, '\n');
  std::size_t tail = 0;
  while (tail < std::min(before.size(), after.size()) && before.rbegin()[tail] == after.rbegin()[tail]) ++tail;
  const std::size_t before_end = before.size() - tail;
  const std::size_t after_end = after.size() - tail;
  LineEdits edits;
  for (std::size_t i = 0; i < std::max(before_end, after_end); ++i) {
    const int line = static_cast<int>(std::min(i, before_end)) + 1;
    if (i >= after_end) {
      edits.push_back({LineEdit::Action::Remove, line});
    } else if (i >= before_end) {
      edits.push_back({LineEdit::Action::InsertAbove, line, std::string(after[i])});
    } else if (before[i] != after[i]) {
      edits.push_back({LineEdit::Action::Replace, line, std::string(after[i])});
    }
  }
  return edits;
}

}  // namespace fenceline::repair
