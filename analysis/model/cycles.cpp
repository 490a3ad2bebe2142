#include "analysis/model/cycles.h"
#include "analysis/model/tensor_memory.h"

#include <algorithm>
#include <iterator>

namespace fenceline::model {
namespace {

// At least one edge long, so `from` may equal `to`. Empty if there is none.
std::vector<Edge> shortest_path(const std::vector<Edge>& edges, int from, int to) {
  std::vector<Edge> reached_by(kSetCapacity);
  EventSet reached;
  for (EventSet frontier = EventSet::of(from); !frontier.empty() && !reached.has(to);) {
    EventSet next;
    for (const Edge& edge : edges) {
      if (!frontier.has(edge.from) || (reached | next).has(edge.to)) continue;
      next.add(edge.to);
      reached_by[edge.to] = edge;
    }
    reached |= next;
    frontier = next;
  }
  std::vector<Edge> path;
  if (!reached.has(to)) return path;
  for (int event = to; path.empty() || event != from; event = path.back().from) path.push_back(reached_by[event]);
  std::ranges::reverse(path);
  return path;
}

std::vector<Edge> causality_path(const Candidate& candidate, int from, int to) {
  const Execution& execution = candidate.execution;
  std::vector<Edge> edges;
  for (const int event : execution.all()) {
    for (const int later : execution.program_order_after(event)) edges.push_back({event, later, Link::ProgramOrder});
  }
  // An issue continues no path, except to an access at the same location.
  for (const Edge& edge : execution.edges) {
    const bool same_location = execution.events[edge.to].location == execution.events[to].location;
    if (edge.link != Link::ThreadSync && (edge.link != Link::Issue || same_location)) edges.push_back(edge);
  }
  if (execution.in_tmem.has(to))
    std::ranges::copy(tensor_memory_edges(execution, candidate.causality), std::back_inserter(edges));
  edges.insert(edges.end(), candidate.causality.run_time.begin(), candidate.causality.run_time.end());
  if (std::vector<Edge> path = shortest_path(edges, from, to); !path.empty()) return path;
  for (const int read : candidate.causality.observation[from]) edges.push_back({from, read, Link::Observation});
  return shortest_path(edges, from, to);
}

std::vector<Edge> per_location_cycle(const Execution& execution, const Relation& coherence, int location) {
  const Relation order = per_location_order(execution, coherence, location);
  std::vector<Edge> edges;
  for (const int from : execution.at_location[location]) {
    for (const int to : order[from]) {
      Link link = coherence.has(from, to) ? Link::Coherence : Link::FromRead;
      if (execution.events[to].source == from) link = Link::ReadsFrom;
      if (execution.program_order_after(from).has(to)) link = Link::ProgramOrder;
      edges.push_back({from, to, link});
    }
  }
  std::vector<Edge> shortest;
  for (const int start : execution.at_location[location]) {
    std::vector<Edge> cycle = shortest_path(edges, start, start);
    if (!cycle.empty() && (shortest.empty() || cycle.size() < shortest.size())) shortest = std::move(cycle);
  }
  return shortest;
}

}  // namespace

std::vector<Edge> cycle_of(const Candidate& candidate, const Relation& coherence, const Breach& breach) {
  if (breach.axiom == Axiom::SequentialConsistencyPerLocation) {
    return per_location_cycle(candidate.execution, coherence, candidate.execution.events[breach.first].location);
  }
  if (breach.axiom == Axiom::SingleCopyAtomicity) {
    const Edge other = overtaken_part(candidate.execution, coherence, breach.second, breach.first).value_or(Edge());
    return {
        other,
        {other.to, breach.second, Link::SameOperation},
        {breach.second, breach.first, coherence.has(breach.second, breach.first) ? Link::Coherence : Link::FromRead},
        {breach.first, other.from, Link::SameOperation}};
  }
  std::vector<Edge> cycle = breach.axiom == Axiom::Atomicity
                                ? std::vector<Edge>{{breach.first, breach.second, Link::Coherence}}
                                : causality_path(candidate, breach.first, breach.second);
  if (breach.first != breach.second) cycle.push_back({breach.second, breach.first, breach.back});
  return cycle;
}

std::vector<Edge> thin_air_cycle(const Execution& execution, int read) {
  return shortest_path(no_thin_air_edges(execution), read, read);
}

}  // namespace fenceline::model
