#include "analysis/hardware/communication.h"

namespace fenceline::hardware {
namespace {

using model::EventSet;
using model::Execution;
using model::Link;

model::Relation forced_coherence(const Execution& execution, EventSet last_writes) {
  model::Relation coherence(execution.size());
  for (const int write : execution.writes) {
    const model::Event& event = execution.events[write];
    const EventSet rivals = (execution.overlapping(write) & execution.writes).without(write);
    bool is_last = last_writes.has(write);
    for (const int rival : rivals)
      is_last &= execution.value_from(rival, event.cell) != execution.value_from(write, event.cell);
    for (const int rival : rivals) {
      if (is_last || execution.program_order_before(write).has(rival) || event.source == rival)
        coherence.add_transitively(rival, write);
      if (event.kind == model::Kind::Update && event.source == model::kInitial)
        coherence.add_transitively(write, rival);
    }
  }
  return coherence;
}

}  // namespace

std::vector<model::Edge> forced_communication(const Execution& execution, EventSet last_writes) {
  const model::Relation coherence = forced_coherence(execution, last_writes);
  std::vector<model::Edge> edges;
  for (const int write : execution.writes) {
    for (const int later : coherence[write].without(write)) edges.push_back({write, later, Link::Coherence});
  }
  for (const int read : execution.reads) {
    const int source = execution.events[read].source;
    // An atomic passes on what it read.
    EventSet seen = EventSet::of(read);
    for (int write = source; write >= 0 && !seen.has(write); write = execution.events[write].source) {
      seen.add(write);
      edges.push_back({write, read, Link::ReadsFrom});
    }
    const EventSet missed = source >= 0 ? coherence[source] : execution.overlapping(read) & execution.writes;
    for (const int write : missed.without(read)) edges.push_back({read, write, Link::FromRead});
  }
  return edges;
}

}  // namespace fenceline::hardware
