// The ends of memory that the program has registered share their pages with anything, its locks and stacks too, so they
// cannot be protected. Where queued work only reads them, they are compared with a copy instead.
#pragma once

#include <map>
#include <string>

#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

class PageEdges {
 public:
  void remember(const Ranges& bytes);
  // Since they were remembered, or last asked about.
  Ranges changed();

 private:
  std::map<recording::Address, std::string> copies_;
};

}  // namespace fenceline::runner::capture
