// A text with edits. Edits name lines of the original, so any of them can be left out again.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::repair {

struct LineEdit {
  enum class Action { InsertAbove, InsertBelow, Replace, Remove };

  Action action = Action::Replace;
  int line = 0;  // of the original, from 1
  std::string text;
};

using LineEdits = std::vector<LineEdit>;

// text[begin, end) of a draft becomes `text`.
struct Splice {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};

class Draft {
 public:
  struct Line {
    std::size_t begin = 0;
    int origin = 0;  // the original line that it is, or that it was inserted above
    bool inserted = false;
  };

  // `original` has "\n" line ends.
  Draft(std::string_view original, const LineEdits& edits);

  const std::string& text() const { return text_; }
  const std::vector<Line>& lines() const { return lines_; }

  // Lines count from 0 here.
  std::size_t line_at(std::size_t offset) const;
  std::string_view line_text(std::size_t line) const;
  int origin_at(std::size_t offset) const { return lines_[line_at(offset)].origin; }
  std::string_view indentation_at(std::size_t offset) const;

  // Whether only blanks precede `offset` on its line, and whether only blanks or a comment follow it.
  bool starts_line(std::size_t offset) const;
  bool ends_line(std::size_t offset) const;

  LineEdit line_above(std::size_t offset, std::string text) const;
  LineEdit line_below(std::size_t offset, std::string text) const;
  // Empty if it would change an inserted line.
  std::optional<LineEdits> spliced(const Splice& splice) const;

 private:
  std::string text_;
  std::vector<Line> lines_;
};

// Edits that turn one text into the other: line by line where as many lines remain, else as one block.
LineEdits edits_between(std::string_view original, std::string_view changed);

}  // namespace fenceline::repair
