// Which of the lines that an instruction was inlined through a message leads with.
//
// It is the kernel's own, since a helper's line does not say which call is meant. But where one call holds a whole
// function, or a lambda is written inside the call, the call says nothing, and the line within it leads.
#pragma once

#include <map>
#include <vector>

#include "analysis/diagnose/finding.h"
#include "analysis/ptx/module.h"

namespace fenceline::diagnose {

class OwnLines {
 public:
  explicit OwnLines(const ptx::Module& module) : module_(module) {}

  Site site(int function, int instruction) const;

 private:
  const ptx::Module& module_;
  mutable std::map<int, std::vector<SourcePosition>> forwarding_calls_;  // by function, outermost first
};

}  // namespace fenceline::diagnose
