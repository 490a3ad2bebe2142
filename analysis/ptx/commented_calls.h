// Triton writes no inlined_at. The calls that a line was inlined through are only in the comment on its .loc:
//   .loc 2 263 15  // standard.py:263:15 @[ standard.py:293:36 @[ softmax.py:70:79 ] ]
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "analysis/ptx/module.h"

namespace fenceline::ptx {

class CommentedCalls {
 public:
  // Adds a location for each call on the first line of `text`, which must outlive this. Returns the innermost, or
  // kNone.
  int add(std::string_view text, Module& module);
  // A comment gives a file without its folder, and the .file lines come last.
  void name_files(Module& module) const;

 private:
  std::vector<std::pair<int, std::string_view>> files_;  // by location
};

}  // namespace fenceline::ptx
