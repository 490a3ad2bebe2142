// What sets one memory model apart. The unfolding, the search and the per-location axioms are common to all of them.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/causality.h"
#include "analysis/model/explanation.h"

namespace fenceline::model {

// The defaults are PTX's. Every order must only grow as an execution does.
class Rules {
 public:
  virtual ~Rules() = default;

  virtual void derive(const Execution& execution, Causality& causality) const { causality.derive(execution); }

  // Two events that the model must put in one order or the other, as PTX does with fence.sc, and has yet to.
  virtual std::optional<Edge> undecided_pair(const Execution& execution, const Causality& causality) const {
    return unordered_fences(execution, causality);
  }
  // Returns false if `first` cannot come first.
  virtual bool decide_pair(const Execution& execution, Causality& causality, int first, int second) const {
    causality.order_fences(execution, first, second);
    return true;
  }

  // The order that keeps two conflicting accesses from being a race.
  virtual const Relation& race_free_order(const Causality& causality) const { return causality.order; }

  // What a read may return although its source depends on it. With none, every dependency is respected.
  virtual std::vector<Value> speculated_values(const litmus::Test& /*test*/) const { return {}; }
};

// As judge_until and explain, which use PTX's rules.
Judgement judge_by(const Rules& rules, const litmus::Test& test, const StopAt& stop, const Limits& limits);
Explanation explain_by(const Rules& rules, const litmus::Test& test, const litmus::Outcome& outcome,
                       const Limits& limits);

}  // namespace fenceline::model
