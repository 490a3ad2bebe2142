// Finds the smallest, cheapest changes to a kernel's text after which the checker calls it clean.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/repair/change.h"
#include "analysis/repair/cuda_editor.h"
#include "analysis/repair/trial.h"

namespace fenceline::repair {

struct Subject {
  std::string text;
  std::optional<CudaContext> cuda;  // empty for PTX
  // Empty if the text does not compile.
  std::function<std::optional<Trial>(const std::string& text, Effort effort)> check;
  // The slower last word on a text that is clean.
  std::function<bool(const std::string& text)> assembles;
};

struct SearchResult {
  std::optional<std::vector<Change>> changes;  // empty if no repair was found
  int trials = 0;
  bool out_of_time = false;
  std::string divergent;  // edits that were clean, but put a barrier where other inputs could part the threads
  std::optional<checker::Doubt> doubt;  // why an edit that left no hazard was still not clean
};

// `faulty` is the trial of the subject's own text, and has a hazard.
SearchResult find_repair(const Subject& subject, const Trial& faulty, double most_seconds);

}  // namespace fenceline::repair
