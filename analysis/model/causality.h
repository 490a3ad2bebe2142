// The orders of ISA 8.8 and 8.9 that follow from an execution's reads-from and Fence-SC order.
// They only grow as an execution does, so an axiom that fails on a part of one fails on the whole.
#pragma once

#include <vector>

#include "analysis/model/execution.h"

namespace fenceline::model {

struct Causality {
  Relation observation;
  Relation synchronized;       // base causality order without the edges that issue asynchronous operations
  Relation preserved;          // proxy-preserved base causality order
  Relation order;              // causality order, between accesses to one location
  std::vector<Edge> run_time;  // the synchronizes-with and Fence-SC edges in `synchronized`
  Relation happens_before;     // these two are for other models (see Rules), and empty under PTX's
  Relation decided;

  // With a Fence-SC order that so far relates only the fences that causality does.
  void derive(const Execution& execution);
  void order_fences(const Execution& execution, int first, int second);
};

// The steps of `derive`, for models that share some of them.
EventSet release_patterns(const Execution& execution, int write);
EventSet acquire_patterns(const Execution& execution, int read);
Relation observation_order(const Execution& execution);
Relation preserved_order(const Execution& execution, const Relation& synchronized);
Relation causality_order(const Execution& execution, const Relation& observation, const Relation& preserved);

// Morally strong fence.sc operations that the Fence-SC order has yet to relate (ISA 8.9.3), if there are any.
std::optional<Edge> unordered_fences(const Execution& execution, const Causality& causality);

}  // namespace fenceline::model
