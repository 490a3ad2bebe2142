#include "analysis/repair/change.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace fenceline::repair {
namespace {

// `code` becomes a line of its own where the gap is at the edge of a line, and else joins that line.
std::optional<LineEdits> put_at(const Editor& editor, const Gap& gap, const std::string& code) {
  const Draft& draft = editor.draft();
  const Statement& neighbour = *gap.statement;
  if (neighbour.is_bare_body) {
    const std::string body = editor.one_line(neighbour);
    return draft.spliced(
        {neighbour.begin, neighbour.end, fmt::format("{{ {} {} }}", gap.after ? body : code, gap.after ? code : body)});
  }
  if (!(gap.after ? draft.ends_line(neighbour.end) : draft.starts_line(neighbour.begin))) {
    return draft.spliced({gap.offset(), gap.offset(), gap.after ? " " + code : code + " "});
  }
  const std::string_view indentation = draft.indentation_at(neighbour.begin);
  const bool is_ptx_block = indentation.empty() && editor.text_of(neighbour).starts_with('{');
  const std::string text = std::string(is_ptx_block ? "\t" : indentation) + code;
  std::size_t line = draft.line_at(gap.offset());
  if (gap.after) {
    if (line + 1 < draft.lines().size() && editor.trails_statement(draft.line_text(line + 1))) ++line;
    return LineEdits{draft.line_below(draft.lines()[line].begin, text)};
  }
  while (line > 0 && editor.leads_statement(draft.line_text(line - 1))) --line;
  return LineEdits{draft.line_above(draft.lines()[line].begin, text)};
}

std::string words_for(const Editor& editor, const Gap& gap) {
  const std::optional<checker::Site> origin = editor.origin_of(*gap.statement);
  return fmt::format("{} line {}{}", gap.after ? "after" : "before", editor.draft().origin_at(gap.offset()),
                     origin && !origin->source.empty() ? fmt::format(" ({})", origin->brief()) : "");
}

}  // namespace

LineEdits edits_of(const std::vector<Change>& changes) {
  LineEdits edits;
  for (const Change& change : changes) edits.insert(edits.end(), change.edits.begin(), change.edits.end());
  return edits;
}

bool only_inserts(std::span<const Change> changes) {
  return std::ranges::all_of(changes, [](const Change& change) { return change.action == "insert"; });
}

std::optional<Change> insertion(const Editor& editor, const Gap& gap, const Spelling& spelling) {
  std::optional<LineEdits> edits = put_at(editor, gap, spelling.preferred);
  if (!edits) return std::nullopt;
  const std::string text = squeezed(spelling.preferred);
  Change change{"insert", editor.draft().origin_at(gap.offset()), text,
                fmt::format("add `{}` {}", text, words_for(editor, gap)), std::move(*edits)};
  change.origin = editor.origin_of(*gap.statement);
  change.is_after_origin = gap.after;
  if (spelling.plain != spelling.preferred) change.plain = {*insertion(editor, gap, {spelling.plain, spelling.plain})};
  return change;
}

std::optional<Change> relocation(const Editor& editor, const Statement& statement, const Gap& gap) {
  const Draft& draft = editor.draft();
  const std::size_t line = draft.line_at(statement.begin);
  const bool on_one_line = line == draft.line_at(statement.end);
  if (statement.is_bare_body || !on_one_line || !editor.means_the_same_at(statement, gap)) return std::nullopt;
  Splice removed{statement.begin, statement.end, ""};
  std::string code(editor.text_of(statement));
  const bool to_own_line =
      !gap.statement->is_bare_body && (gap.after ? draft.ends_line(gap.offset()) : draft.starts_line(gap.offset()));
  if (to_own_line && draft.starts_line(statement.begin) && draft.ends_line(statement.end)) {
    code = trim(draft.line_text(line));  // its comment goes with it
    removed.end = draft.lines()[line].begin + draft.line_text(line).size();
  }
  std::optional<LineEdits> edits;
  if (line == draft.line_at(gap.offset())) {
    const std::string_view text = draft.text();
    const std::size_t to = gap.offset();
    if (gap.statement->is_bare_body || (to >= statement.begin && to <= statement.end)) return std::nullopt;
    edits = to < statement.begin
                ? draft.spliced(
                      {to, statement.end, fmt::format("{} {}", code, trim(text.substr(to, statement.begin - to)))})
                : draft.spliced({statement.begin, to,
                                 fmt::format("{} {}", trim(text.substr(statement.end, to - statement.end)), code)});
  } else if (const auto added = put_at(editor, gap, code); added) {
    edits = draft.spliced(removed);
    if (edits) edits->insert(edits->end(), added->begin(), added->end());
  }
  if (!edits) return std::nullopt;
  const std::string text = editor.one_line(statement);
  return Change{"move", draft.origin_at(statement.begin), text,
                fmt::format("move `{}` to {}", text, words_for(editor, gap)), std::move(*edits)};
}

std::optional<Change> replacement(const Editor& editor, const Splice& splice) {
  const Draft& draft = editor.draft();
  std::optional<LineEdits> edits = draft.spliced(splice);
  if (!edits) return std::nullopt;
  const std::string before = squeezed(draft.line_text(draft.line_at(splice.begin)));
  const std::string after = squeezed(edits->front().text);
  Change change{"replace", draft.origin_at(splice.begin), after, fmt::format("change `{}` to `{}`", before, after),
                std::move(*edits)};
  const auto next = std::ranges::upper_bound(editor.statements(), splice.begin, {}, &Statement::begin);
  if (next != editor.statements().begin()) change.origin = editor.origin_of(next[-1]);
  return change;
}

}  // namespace fenceline::repair
