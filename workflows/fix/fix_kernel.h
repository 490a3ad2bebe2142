// `fix` for PTX and CUDA C++.
#pragma once

#include <string>
#include <vector>

#include "analysis/repair/change.h"
#include "workflows/check/kernel.h"

namespace fenceline::workflows {

struct KernelRepair {
  checker::Verdict verdict = checker::Verdict::Clean;  // after the repair
  std::vector<repair::Change> changes;                 // none if it was clean, or if no repair was found
  std::string text;                                    // the source with those changes
  std::string reason;                                  // why it is not clean
  int trials = 0;
  std::string header;  // if the changes are to this header, whose `text` it then is
};

inline constexpr double kDefaultFixSeconds = 30;

// A repair makes every one of the launches clean. Throws InputError or Unavailable if the source cannot be checked.
KernelRepair fix_kernel(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches,
                        const checker::Options& options = {}, double most_seconds = kDefaultFixSeconds,
                        bool may_edit_header = false);

}  // namespace fenceline::workflows
