// The difference between a litmus test and its repair, in words and as edits of its text.
#pragma once

#include <vector>

#include "analysis/repair/change.h"
#include "analysis/repair/saved_text.h"
#include "litmus/test.h"

namespace fenceline::workflows {

struct TestEdits {
  std::vector<repair::Change> changes;  // without edits of their own, as several may share a row
  repair::LineEdits edits;
};

// `original` was parsed from `saved`. Comments and layout stay, unless the rows are laid out so freely that the edited
// text would not parse to `repaired`; then all of it is printed anew.
TestEdits edits_between(const repair::SavedText& saved, const litmus::Test& original, const litmus::Test& repaired);

}  // namespace fenceline::workflows
