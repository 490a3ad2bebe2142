#include "analysis/model/tensor_memory.h"

#include "litmus/traits.h"

namespace fenceline::model {
namespace {

EventSet events_of(const Execution& execution, EventSet among, Op op) {
  EventSet found;
  for (const int event : among) {
    if (execution.instruction(event).op == op) found.add(event);
  }
  return found;
}

// ISA 9.7.16.6.2. All of a test's mmas have one shape.
bool is_pipelined_pair(const Instruction& first, const Instruction& second) {
  if (second.op == Op::TmemShift) return first.op == Op::TmemMma;
  if (second.op != Op::TmemMma) return second.narrow && first.op == Op::TmemShift;
  return first.op == Op::TmemMma ? accumulator_of(first) == accumulator_of(second) : litmus::is_tmem_pipe(first.op);
}

// ISA 9.7.16.6.3: the fences compose with any morally strong communication, and with release and acquire patterns.
std::vector<Edge> thread_sync_edges(const Execution& execution, const Relation& observation) {
  std::vector<Edge> edges;
  for (const Edge& edge : execution.edges) {
    if (edge.link == Link::ThreadSync) edges.push_back(edge);
  }
  const auto reaches = [&](int event, int other) {
    const Event& own = execution.events[event];
    return own.kind == Kind::Step || includes(own.scope, own.seat, execution.events[other].seat);
  };
  for (const int write : execution.writes) {
    EventSet tails;
    for (const int read : observation[write]) {
      if (!execution.events[read].returns_value || execution.events[read].order == Order::Weak) continue;
      tails |= acquire_patterns(execution, read) |
               events_of(execution, execution.program_order_after(read), Op::TmemFenceAfter);
    }
    if (tails.empty() || execution.events[write].order == Order::Weak) continue;
    const EventSet fences = fences_before_sync(execution, execution.program_order_before(write));
    for (const int head : release_patterns(execution, write) | fences) {
      for (const int tail : tails) {
        if (reaches(head, tail) && reaches(tail, head)) edges.push_back({head, tail, Link::ThreadSync});
      }
    }
  }
  return edges;
}

class TensorOrder {
 public:
  TensorOrder(const Execution& execution, const Causality& causality)
      : execution_(execution),
        synchronized_(causality.synchronized),
        threaded_(causality.synchronized),
        before_(fences_before_sync(execution, execution.all())),
        after_(events_of(execution, execution.all(), Op::TmemFenceAfter)) {
    for (const Edge& edge : thread_sync_edges(execution, causality.observation))
      threaded_.add_transitively(edge.from, edge.to);
  }

  // By the first four rules.
  EventSet later_than(int access) const {
    const int issue = execution_.events[access].issued_at;
    const EventSet once_complete = behind_own_wait(issue) | in_own_pipeline(issue) | behind_fences(access);
    const EventSet once_issued = behind_fences(issue);
    EventSet later;
    for (const int other : execution_.overlapping(access).without(access)) {
      const int step = execution_.events[other].issued_at;
      const bool is_pipelined = is_pipelined_pair(execution_.instruction(issue), execution_.instruction(step));
      if (once_complete.has(step) || (is_pipelined && once_issued.has(step))) later.add(other);
    }
    return later;
  }

 private:
  EventSet behind_own_wait(int issue) const {
    const Op op = execution_.instruction(issue).op;
    if (litmus::is_tmem_pipe(op)) return {};
    const EventSet waits = events_of(execution_, execution_.program_order_after(issue),
                                     op == Op::TmemLoad ? Op::TmemWaitLoad : Op::TmemWaitStore);
    return waits.empty() ? EventSet() : execution_.program_order_after(waits.first());
  }

  EventSet in_own_pipeline(int issue) const {
    EventSet chain = EventSet::of(issue);
    for (const int step : execution_.program_order_after(issue)) {
      for (const int earlier : chain) {
        if (is_pipelined_pair(execution_.instruction(earlier), execution_.instruction(step))) chain.add(step);
      }
    }
    return chain.without(issue);
  }

  EventSet behind_fences(int event) const {
    EventSet steps;
    for (const int fence : threaded_.image(synchronized_[event] & before_) & after_)
      steps |= execution_.program_order_after(fence);
    return steps;
  }

  const Execution& execution_;
  const Relation& synchronized_;
  Relation threaded_;
  EventSet before_;
  EventSet after_;
};

}  // namespace

EventSet fences_before_sync(const Execution& execution, EventSet among) {
  return events_of(execution, among, Op::TmemFenceBefore) | events_of(execution, among, Op::TmemCommit);
}

void order_tensor_memory(const Execution& execution, Causality& causality) {
  const TensorOrder order(execution, causality);
  Relation& preserved = causality.preserved;
  for (const int access : execution.in_tmem) preserved[access] = order.later_than(access);
  for (const int write : execution.in_tmem & execution.writes) {
    if (writes_some_rows(execution.instruction(write))) continue;
    for (const int earlier : preserved.preimage(write, execution.overlapping(write)))
      preserved[earlier] |= preserved[write];
  }
}

std::vector<Edge> tensor_memory_edges(const Execution& execution, const Causality& causality) {
  std::vector<Edge> edges = thread_sync_edges(execution, causality.observation);
  for (const int first : execution.in_tmem) {
    for (const int second : causality.preserved[first]) {
      const bool are_in_pipe = litmus::is_tmem_pipe(execution.instruction(first).op) &&
                               litmus::is_tmem_pipe(execution.instruction(second).op);
      if (are_in_pipe && !causality.synchronized.has(first, execution.events[second].issued_at))
        edges.push_back({first, second, Link::Pipeline});
    }
  }
  return edges;
}

}  // namespace fenceline::model
