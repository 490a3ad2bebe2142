// The axiomatic judge: what a memory model allows a litmus test to do.
#pragma once

#include <optional>
#include <set>

#include "litmus/test.h"

namespace fenceline::model {

struct Judgement {
  // Over litmus::observed_variables, from every execution that ends, whether or not it passes the test's filter.
  std::set<litmus::Outcome> allowed;
  bool holds = false;  // the test's final condition is true
  bool racy = false;
  std::optional<bool> terminates;  // empty when the loop bound left it open
  bool may_deadlock = false;       // some execution stops for good at a barrier
  // Executions were cut off, so `allowed` may lack some outcomes, and one outside it is unknown, not forbidden.
  bool loop_bound_hit = false;
};

struct Limits {
  int loop_bound = 4;
};

class MemoryModel {
 public:
  virtual ~MemoryModel() = default;

  // Throws InputError, naming the limit, for a test that is too large to enumerate.
  virtual Judgement judge(const litmus::Test& test, const Limits& limits) const = 0;
};

const MemoryModel& ptx_model();

inline Judgement judge(const litmus::Test& test, const Limits& limits = {}) { return ptx_model().judge(test, limits); }

}  // namespace fenceline::model
