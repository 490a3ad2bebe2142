#include "workflows/fix/litmus/test_edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "litmus/parser.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

using repair::LineEdit;

bool is_same_cell(litmus::Cell one, litmus::Cell other) { return one.line == other.line && one.column == other.column; }

// A line with its comments blanked, so that a '|' or ';' in it is a separator.
std::string without_comments(std::string_view line) {
  std::string bare(line.substr(0, line.find("//")));
  for (const auto& [open, close] : {std::pair{"(*", "*)"}, {"/*", "*/"}, {"<<", ">>"}}) {
    for (std::size_t begin = bare.find(open); begin != std::string::npos; begin = bare.find(open)) {
      const std::size_t length = std::min(bare.find(close, begin + 2), bare.size() - 2) + 2 - begin;
      bare.replace(begin, length, length, ' ');
    }
  }
  return bare;
}

class TestEditor {
 public:
  TestEditor(const repair::SavedText& saved, const litmus::Test& original, const litmus::Test& repaired)
      : saved_(saved), lines_(split(saved.text(), '\n')), original_(original), repaired_(repaired) {}

  TestEdits edit() {
    for (int thread = 0; thread < std::ssize(original_.threads); ++thread) compare_thread(thread);
    declare("event", original_.events, repaired_.events);
    declare("handle", original_.handles, repaired_.handles);
    for (int line = 1; line <= std::ssize(lines_); ++line) edit_line(line);
    if (!parses_to_repair()) print_anew();
    return std::move(result_);
  }

 private:
  void compare_thread(int thread) {
    const std::vector<litmus::Instruction>& before = original_.threads[thread].code;
    const std::vector<litmus::Instruction>& after = repaired_.threads[thread].code;
    std::multimap<std::string, litmus::Cell> gone;
    for (const litmus::Instruction& old : before) {
      const auto kept =
          std::ranges::find_if(after, [&](const auto& each) { return is_same_cell(each.cell, old.cell); });
      const std::string was = litmus::print(original_, old);
      const std::string is = kept == after.end() ? "" : litmus::print(repaired_, *kept);
      if (is != was) cells_[old.cell.line][old.cell.column] = is;
      if (is.empty()) gone.emplace(was, old.cell);
      if (!is.empty() && is != was)
        note("replace", old.cell.line, is, fmt::format("in P{}, replace `{}` with `{}`", thread, was, is));
    }
    int anchor = first_row() - 1;
    std::string where = "first";
    for (const litmus::Instruction& instruction : after) {
      const std::string text = litmus::print(repaired_, instruction);
      if (instruction.cell.line > 0) {
        anchor = instruction.cell.line;
      } else if (const auto moved = gone.find(text); moved != gone.end()) {
        note("move", moved->second.line, text, fmt::format("in P{}, move `{}` to come {}", thread, text, where));
        gone.erase(moved);
      } else {
        note("insert", anchor, text, fmt::format("in P{}, insert `{}` {}", thread, text, where));
      }
      if (instruction.cell.line == 0) new_rows_[anchor][thread].push_back(text);
      where = fmt::format("after `{}`", text);
    }
    for (const auto& [text, cell] : gone)
      note("remove", cell.line, "", fmt::format("in P{}, remove `{}`", thread, text));
  }

  void note(const char* action, int line, std::string text, std::string description) {
    result_.changes.push_back({action, line, std::move(text), std::move(description)});
  }

  int first_row() const {
    int first = static_cast<int>(lines_.size());
    for (const litmus::Thread& thread : original_.threads) {
      if (!thread.code.empty()) first = std::min(first, thread.code.front().cell.line);
    }
    return first;
  }

  // Before the brace that closes the initial state.
  void declare(const char* kind, const std::vector<std::string>& before, const std::vector<std::string>& after) {
    for (const std::string& name : std::span(after).subspan(before.size())) {
      declaration_line_ = first_row();
      while (declaration_line_ > 1 && !contains(without_comments(lines_[declaration_line_ - 1]), "}"))
        --declaration_line_;
      const std::string declaration = fmt::format("{} {};", kind, name);
      declarations_ += (declarations_.empty() ? "" : " ") + declaration;
      note("insert", declaration_line_, declaration, fmt::format("declare `{} {}`", kind, name));
    }
  }

  void edit_line(int number) {
    std::string line(lines_[number - 1]);
    const auto record = [&](LineEdit::Action action, const std::string& new_text) {
      result_.edits.push_back({action, number, new_text});
    };
    for (const auto& [column, cell] : cells_[number]) rewrite_cell(line, column, cell);
    if (number == declaration_line_ && trim(line).starts_with("}")) {
      record(LineEdit::Action::InsertAbove, declarations_);
    } else if (number == declaration_line_ && contains(line, "}")) {
      line.insert(without_comments(line).rfind('}'), declarations_ + " ");
    }
    if (line != lines_[number - 1]) {
      record(
          line.find_first_not_of(" \t|;") == std::string::npos ? LineEdit::Action::Remove : LineEdit::Action::Replace,
          line);
    }
    // Each goes directly below the line, so the last row is inserted first.
    for (std::vector<std::string> rows = rows_below(number); !rows.empty(); rows.pop_back()) {
      record(LineEdit::Action::InsertBelow, rows.back());
    }
  }

  // The next separator stays where it is, if the new text leaves room.
  static void rewrite_cell(std::string& line, int column, const std::string& text) {
    const std::string bare = without_comments(line);
    const std::size_t begin = std::min<std::size_t>(column - 1, bare.size());
    std::size_t end = std::min(bare.find_first_of("|;", begin), bare.size());
    end = std::min(end, static_cast<std::size_t>(
                            std::ranges::mismatch(std::span(bare).subspan(begin), std::span(line).subspan(begin)).in1 -
                            std::span(bare).begin()));
    line.replace(begin, end - begin, fmt::format("{:<{}}", text.empty() ? text : text + " ", end - begin));
  }

  std::vector<std::string> rows_below(int number) {
    const std::size_t threads = original_.threads.size();
    const std::string model = without_comments(lines_[number - 1]);
    std::vector<std::string_view> widths = split(std::string_view(model).substr(0, model.find(';')), '|');
    widths.resize(threads);
    std::vector<std::string> rows;
    for (const auto& [thread, cells] : new_rows_[number]) rows.resize(std::max(rows.size(), cells.size()));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t thread = 0; thread < threads; ++thread) {
        const std::vector<std::string>& cells = new_rows_[number][static_cast<int>(thread)];
        const std::string cell = row < cells.size() ? " " + cells[row] + " " : " ";
        rows[row] += fmt::format("{:<{}}{}", cell, widths[thread].size(), thread + 1 < threads ? '|' : ';');
      }
    }
    return rows;
  }

  bool parses_to_repair() const try {
    return litmus::print(litmus::parse(normalize_text(saved_.bytes_with(result_.edits)))) == litmus::print(repaired_);
  } catch (const InputError&) {
    return false;
  }

  void print_anew() {
    result_.edits.clear();
    const std::string printed = litmus::print(repaired_);
    for (const std::string_view line : split(trim(printed), '\n'))
      result_.edits.push_back({LineEdit::Action::InsertAbove, 1, std::string(line)});
    const int count = static_cast<int>(lines_.size()) - (lines_.back().empty() ? 1 : 0);
    for (int line = 1; line <= count; ++line) result_.edits.push_back({LineEdit::Action::Remove, line});
  }

  const repair::SavedText& saved_;
  std::vector<std::string_view> lines_;
  const litmus::Test& original_;
  const litmus::Test& repaired_;
  std::map<int, std::map<int, std::string, std::greater<>>> cells_;  // by line, then by column from the right
  std::map<int, std::map<int, std::vector<std::string>>> new_rows_;  // by the line above them, then by thread
  std::string declarations_;
  int declaration_line_ = 0;
  TestEdits result_;
};

}  // namespace

TestEdits edits_between(const repair::SavedText& saved, const litmus::Test& original, const litmus::Test& repaired) {
  return TestEditor(saved, original, repaired).edit();
}

}  // namespace fenceline::workflows
