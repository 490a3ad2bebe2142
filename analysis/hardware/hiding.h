// Which of the outcomes that the model allows cannot come of this machine code on this GPU, and how the rest could.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "analysis/hardware/orderings.h"
#include "analysis/hardware/rules.h"
#include "litmus/test.h"

namespace fenceline::hardware {

// What the machine code leaves free to give a sought outcome. Each entry is a thread and a location.
struct Leeway {
  using Accesses = std::set<std::pair<int, int>>;

  Accesses late_stores;  // that may take effect after the thread's next access
  Accesses late_loads;
  Accesses stale_loads;  // that may hit an old line in L1

  bool empty() const { return late_stores.empty() && late_loads.empty() && stale_loads.empty(); }
};

struct Hiding {
  std::map<litmus::Outcome, Rule> hidden;
  std::optional<Rule> of_sought;  // if all the sought outcomes are hidden
  bool has_open_sought = false;   // if one is known not to be
  Leeway leeway;
};

// An outcome counts as hidden if it is in each of the `kernels` that play the test. Nothing is if the test has aliases
// or proxies that the rules do not cover, or too many executions.
Hiding find_hiding(const litmus::Test& test, std::span<const Orderings> kernels, std::span<const Rule> rules);

}  // namespace fenceline::hardware
