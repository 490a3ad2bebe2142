// One change to a kernel's synchronization, as edits of its text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/repair/editor.h"

namespace fenceline::repair {

struct Change {
  std::string action;  // "insert", "move" or "replace"
  int line = 0;        // of the original
  std::string text;    // the statement that results
  std::string description;

  LineEdits edits;
  std::optional<checker::Site> origin;  // in PTX, of the statement that is replaced, or beside which one is inserted
  bool is_after_origin = false;
  std::vector<Change> plain;    // at most one: the same in other words, for when this does not compile
  std::vector<Change> cheaper;  // ever weaker forms: if one is enough, so are those before it
};

LineEdits edits_of(const std::vector<Change>& changes);

bool only_inserts(std::span<const Change> changes);

// Each is empty where the text does not allow it.
std::optional<Change> insertion(const Editor& editor, const Gap& gap, const Spelling& spelling);
std::optional<Change> relocation(const Editor& editor, const Statement& statement, const Gap& gap);
std::optional<Change> replacement(const Editor& editor, const Splice& splice);

}  // namespace fenceline::repair
