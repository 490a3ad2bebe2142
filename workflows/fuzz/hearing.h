// Puts one program before all the judges, and compares their answers.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workflows/fuzz/judges.h"

namespace fenceline::workflows::fuzz {

struct Disagreement {
  std::string kind;  // stable: "checker-misses-race"
  std::string detail;
};

struct Hearing {
  std::optional<Disagreement> disagreement;
  // What was compared ("model-checker"), what could not be, and each difference with a known reason.
  std::vector<std::string> tallies;
  // What the judges did with it. A program that shows a new feature is worth mutating.
  std::set<std::string> features;
  bool is_correct = false;  // it neither races nor hangs
};

Hearing hear(const litmus::Test& test, const Judges& judges, Effort effort = Effort::Quick);

// The smallest program found that shows a disagreement of the same kind.
litmus::Test shrink_disagreement(const litmus::Test& test, const std::string& kind, const Judges& judges);

}  // namespace fenceline::workflows::fuzz
