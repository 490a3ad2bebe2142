#include "analysis/model/causality.h"

#include "analysis/model/axioms.h"
#include "analysis/model/tensor_memory.h"

namespace fenceline::model {
namespace {

// ISA 8.9.4, item 4. Barriers and the API's edges are already part of the execution's fixed order.
void synchronize_patterns(const Execution& execution, Causality& causality) {
  if (execution.releases.empty() || execution.acquires.empty()) return;
  for (const int write : execution.writes) {
    EventSet acquirers;
    for (const int read : causality.observation[write]) acquirers |= acquire_patterns(execution, read);
    if (acquirers.empty()) continue;
    for (const int release : release_patterns(execution, write)) {
      for (const int acquire : (acquirers & execution.morally_strong[release]) - causality.synchronized[release]) {
        if (!scopes_include_each_other(execution.events[release], execution.events[acquire])) continue;
        causality.synchronized.add_transitively(release, acquire);
        causality.run_time.push_back({release, acquire, Link::Synchronizes});
      }
    }
  }
}

// ISA 8.9.1.1: an asynchronous operation follows its thread's earlier instructions, but completing it on an
// mbarrier does not publish them. So a path in base causality order may end with an issue, and never goes on.
Relation base_causality_order(const Execution& execution, const Relation& synchronized) {
  Relation issues(execution.size());
  EventSet issuers;
  for (const Edge& edge : execution.edges) {
    if (edge.link != Link::Issue) continue;
    issues[edge.from].add(edge.to);
    issuers.add(edge.from);
  }
  Relation base = synchronized;
  for (const int event : execution.all()) base[event] |= issues.image(synchronized[event].with(event) & issuers);
  return base;
}

// ISA, membar/fence: a proxy fence that names a state space orders only the objects in it.
bool covers_space(const Execution& execution, int fence, int access) {
  using litmus::FencedSpace;
  const litmus::Test& test = execution.facts().test;
  const litmus::Location& location = test.locations[execution.events[access].location];
  const bool is_shared = location.space == litmus::Space::Shared;
  switch (execution.instruction(fence).fenced_space) {
    case FencedSpace::All: break;
    case FencedSpace::Global: return !is_shared;
    case FencedSpace::SharedCluster: return is_shared;
    case FencedSpace::SharedCta:
      return is_shared && location.cta == test.threads[execution.events[fence].site.thread].placement.cta;
  }
  return true;
}

// Whether a proxy fence connects `access`'s proxy with the generic one.
// - Texture, surface and constant caches belong to a block, so the fence must be in the access's block.
// - Our reading: 8.9.5 has no clause for fence.proxy.async; it counts wherever it lies on the path.
// - The start and end of a kernel are fences for every proxy (8.9.4, API synchronization).
// - Our reading: nothing else makes ld.global.nc coherent.
bool bridges(const Execution& execution, int fence, int access) {
  const Event& bridge = execution.events[fence];
  const Event& event = execution.events[access];
  if (bridge.agent == Agent::StreamTask) return true;
  if (event.non_coherent || bridge.proxy != event.proxy) return false;
  return event.proxy == Proxy::Async ? covers_space(execution, fence, access) : bridge.seat.block == event.seat.block;
}

// The events that come after `access` has reached the generic proxy.
// An asynchronous operation's completion carries its own proxy fence (ISA, "Async Proxy").
EventSet after_reaching_generic(const Execution& execution, const Relation& base, int access) {
  const Event& event = execution.events[access];
  if (event.proxy == Proxy::Generic || event.proxy == Proxy::Async) return base[access];
  EventSet after;
  for (const int fence : base[access] & execution.proxy_fences) {
    if (bridges(execution, fence, access)) after |= base[fence];
  }
  return after;
}

// Of the events `after` a point, the accesses whose proxy has caught up with the generic one since.
EventSet seeing_generic(const Execution& execution, const Relation& base, EventSet after) {
  EventSet seeing = after - execution.non_generic;
  for (const int fence : after& execution.proxy_fences) {
    for (const int access : base[fence] & execution.non_generic) {
      if (bridges(execution, fence, access)) seeing.add(access);
    }
  }
  return seeing;
}

// ISA 8.9.5: the accesses that `access` precedes in proxy-preserved base causality order.
EventSet proxy_preserved(const Execution& execution, const Relation& base, int access) {
  const Event& event = execution.events[access];
  const EventSet after = after_reaching_generic(execution, base, access);
  EventSet same_address = seeing_generic(execution, base, after);
  for (const int later : base[access] & execution.non_generic) {
    const Event& other = execution.events[later];
    const bool one_cache = other.proxy == Proxy::Async || other.seat.block == event.seat.block;
    if (other.proxy == event.proxy && one_cache) same_address.add(later);
  }
  EventSet through_alias;
  for (const int fence : after& execution.proxy_fences) {
    if (execution.events[fence].proxy == Proxy::Alias) through_alias |= seeing_generic(execution, base, base[fence]);
  }
  return (same_address & execution.at_address[event.address]) | (through_alias & execution.overlapping(access));
}

Relation proxy_preserved_order(const Execution& execution, const Relation& base) {
  const EventSet accesses = execution.reads | execution.writes;
  Relation preserved(execution.size());
  for (const int access : accesses) preserved[access] = proxy_preserved(execution, base, access);
  // Our reading: what precedes a copy at its destination also precedes whatever follows the copy there.
  for (const int copy : execution.writes & execution.asynchronous) {
    for (const int earlier : preserved.preimage(copy, execution.overlapping(copy))) {
      preserved[earlier] |= preserved[copy];
    }
  }
  return preserved;
}

void derive_order(const Execution& execution, Causality& causality) {
  causality.preserved = preserved_order(execution, causality.synchronized);
  if (!execution.in_tmem.empty()) order_tensor_memory(execution, causality);
  causality.order = causality_order(execution, causality.observation, causality.preserved);
}

}  // namespace

// ISA 8.8: the first operation of each release pattern that ends in `write`.
EventSet release_patterns(const Execution& execution, int write) {
  const Event& event = execution.events[write];
  if (event.order == Order::Weak) return {};
  return execution.program_order_before(write).with(write) & execution.releases &
         (execution.fences | execution.at_address[event.address]);
}

// ISA 8.8: the last operation of each acquire pattern that starts with `read`. A reduction starts none (8.11.1).
EventSet acquire_patterns(const Execution& execution, int read) {
  const Event& event = execution.events[read];
  if (event.order == Order::Weak || !event.returns_value) return {};
  return execution.program_order_after(read).with(read) & execution.acquires &
         (execution.fences | execution.at_address[event.address]);
}

// ISA 8.9.2: a morally strong reads-from, or a chain of them through atomics.
Relation observation_order(const Execution& execution) {
  Relation observation(execution.size());
  for (const int read : execution.reads) {
    for (int reader = read; execution.reads.has(reader);) {
      const int write = execution.events[reader].source;
      if (write < 0 || !execution.morally_strong.has(write, reader) || observation.has(write, read)) break;
      observation[write].add(read);
      reader = write;
    }
  }
  return observation;
}

Relation preserved_order(const Execution& execution, const Relation& synchronized) {
  return execution.asynchronous.empty()
             ? proxy_preserved_order(execution, synchronized)
             : proxy_preserved_order(execution, base_causality_order(execution, synchronized));
}

// ISA 8.9.5: proxy-preserved base causality order, after an optional observation.
Relation causality_order(const Execution& execution, const Relation& observation, const Relation& preserved) {
  Relation order = preserved;
  for (const int write : execution.writes) {
    // An atomic that observes a write also writes, after its own read.
    order[write] |= preserved.image(observation[write]) | (observation[write] & execution.writes);
  }
  return order;
}

void Causality::derive(const Execution& execution) {
  observation = observation_order(execution);
  synchronized = execution.fixed_order;
  run_time.clear();
  synchronize_patterns(execution, *this);
  derive_order(execution, *this);
}

// ISA 8.9.4, item 1.
void Causality::order_fences(const Execution& execution, int first, int second) {
  synchronized.add_transitively(first, second);
  run_time.push_back({first, second, Link::FenceSc});
  derive_order(execution, *this);
}

std::optional<Edge> unordered_fences(const Execution& execution, const Causality& causality) {
  for (const int fence : execution.sc_fences) {
    for (const int other : execution.sc_fences & execution.morally_strong[fence] & EventSet::above(fence)) {
      if (fence_sc_axiom_allows(causality, fence, other) && fence_sc_axiom_allows(causality, other, fence)) {
        return Edge{fence, other, Link::FenceSc};
      }
    }
  }
  return std::nullopt;
}

}  // namespace fenceline::model
