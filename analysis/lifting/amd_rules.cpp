#include "analysis/lifting/amd_rules.h"

#include <algorithm>
#include <deque>
#include <optional>

namespace fenceline::lifting {
namespace {

using litmus::Scope;
using model::Causality;
using model::Edge;
using model::EventSet;
using model::Execution;
using model::Link;
using model::Relation;

constexpr int kNever = model::kSetCapacity;

// The narrowest scope that holds both events' threads; None for one wavefront.
Scope distance_between(const Execution& execution, int one, int other) {
  const model::Seat& first = execution.events[one].seat;
  const model::Seat& second = execution.events[other].seat;
  if (first.warp == second.warp) return Scope::None;
  return first.block == second.block ? Scope::Cta : first.gpu == second.gpu ? Scope::Gpu : Scope::Sys;
}

// Each thread's events in the order of issue, which is that of their numbers, and when each is known to be done.
class Timeline {
 public:
  Timeline(const Execution& execution, Isa isa, const std::vector<const LiftedKernel*>& kernels)
      : execution_(execution),
        isa_(isa),
        kernels_(kernels),
        threads_(kernels.size()),
        done_at_(execution.size(), kNever) {
    for (const int event : execution.all()) threads_[execution.events[event].site.thread].add(event);
    for (const EventSet events : threads_) replay_waits(events);
  }

  EventSet after(int event) const { return threads_[execution_.events[event].site.thread] & EventSet::above(event); }
  bool is_access(int event) const { return (execution_.reads | execution_.writes).has(event); }
  bool is_lds(int event) const {
    return is_access(event) &&
           execution_.facts().test.locations[execution_.events[event].location].space == litmus::Space::Shared;
  }
  bool is_lds_load(int event) const { return execution_.asynchronous.has(event) && is_lds(event); }

  // Whether threads within `distance` must find `first` performed before `second`, caches apart.
  bool is_performed(int first, int second, Scope distance) const {
    const bool needs_wait = distance == Scope::Cta && is_rdna(isa_) && !is_lds(first);
    return needs_wait ? done_at_[first] < second : stays_behind(first, second, distance);
  }

  bool releases(int first, int second, Scope distance, bool carries_dirty_data) const {
    if (!is_performed(first, second, distance)) return false;
    if (!carries_dirty_data || !needs_write_back(isa_, distance)) return true;
    for (const int event : after(first)) {
      if (effect_of(event).writes_back >= distance && done_at_[event] < second) return true;
    }
    return false;
  }

  bool acquires(int first, int second, Scope distance, bool is_cached) const {
    if (!stays_behind(first, second, distance)) return false;
    if (!is_cached) return true;
    unsigned stale = caches_to_invalidate(isa_, splits_workgroups(first), distance);
    for (const int event : after(first) & EventSet::below(second)) {
      // The nearest cache is shared with other wavefronts, which refill it from the next until that is invalidated too.
      const bool is_refilled = is_rdna(isa_) && (stale & ~effect_of(event).invalidates & ~1U) != 0;
      if (done_at_[first] < event) stale &= ~effect_of(event).invalidates | (is_refilled ? 1U : 0U);
    }
    return stale == 0 && !effect_of(second).is_scalar;
  }

 private:
  // Enough for an acquire: the wavefronts of one compute unit share a cache, which takes their accesses in order.
  bool stays_behind(int first, int second, Scope distance) const {
    if (done_at_[first] < second) return true;
    if (is_lds_load(first)) return false;
    if (distance == Scope::None) return true;
    if (is_lds(first)) return is_lds(second) && !is_lds_load(second);
    return distance == Scope::Cta && !splits_workgroups(first);
  }
  const AmdEffect& effect_of(int event) const {
    const model::Site site = execution_.events[event].site;
    return kernels_[site.thread]->origins[site.index].effect;
  }
  bool splits_workgroups(int event) const { return kernels_[execution_.events[event].site.thread]->splits_workgroups; }

  void replay_waits(EventSet events) {
    std::array<std::deque<EventSet>, kCounters> unfinished;
    for (const int event : events) {
      const AmdEffect& effect = effect_of(event);
      for (int counter = 0; counter < kCounters; ++counter) {
        for (auto& queue = unfinished[counter];
             effect.leaves[counter] != kNoWait && std::ssize(queue) > effect.leaves[counter]; queue.pop_front()) {
          for (const int finished : queue.front()) done_at_[finished] = event;
        }
      }
      if (effect.counter == Counter::None) {
        done_at_[event] = event;
      } else if (auto& queue = unfinished[static_cast<int>(effect.counter)]; is_lds_load(event)) {
        queue.back().add(event);  // its read came just before, and is the same operation
      } else {
        queue.push_back(EventSet::of(event));
      }
    }
  }

  const Execution& execution_;
  Isa isa_;
  const std::vector<const LiftedKernel*>& kernels_;
  std::vector<EventSet> threads_;
  std::vector<int> done_at_;
};

// Follows one access from thread to thread, along reads-from and barriers.
EventSet accesses_after(const Execution& execution, const Timeline& timeline, const std::vector<Edge>& handovers,
                        int origin) {
  const bool is_global = !timeline.is_lds(origin);
  EventSet reached;
  struct Arrival {
    int event;
    Scope distance;
    Scope written_back;  // how far the access has already been made visible
  };
  std::vector<std::optional<Scope>> taken(handovers.size());
  std::vector<Arrival> arrivals{
      {origin, Scope::None, is_global && execution.writes.has(origin) ? Scope::None : Scope::Sys}};
  while (!arrivals.empty()) {
    const auto [start, came_from, written_back] = arrivals.back();
    arrivals.pop_back();
    EventSet later;
    for (const int event : timeline.after(start)) {
      if (start == origin || timeline.acquires(start, event, came_from, is_global)) later.add(event);
    }
    if (start != origin) reached |= later;
    for (std::size_t index = 0; index < handovers.size(); ++index) {
      const Edge& handover = handovers[index];
      const Scope distance = distance_between(execution, handover.from, handover.to);
      const Scope visible = std::max(written_back, distance);
      if (taken[index] >= visible || !later.has(handover.from)) continue;
      if (!timeline.releases(start, handover.from, distance, distance > written_back)) continue;
      taken[index] = visible;
      arrivals.push_back({handover.to, distance, visible});
      reached.add(handover.to);
    }
  }
  return reached & (execution.reads | execution.writes);
}

class AmdRules : public model::Rules {
 public:
  AmdRules(Isa isa, std::vector<const LiftedKernel*> kernels) : isa_(isa), kernels_(std::move(kernels)) {}

  void derive(const Execution& execution, Causality& causality) const override {
    const Timeline timeline(execution, isa_, kernels_);
    causality.observation = model::observation_order(execution);
    causality.synchronized = causality.happens_before = causality.preserved = causality.decided =
        Relation(execution.size());
    std::vector<Edge> handovers;
    std::ranges::copy_if(execution.edges, std::back_inserter(handovers),
                         [](const Edge& edge) { return edge.link == Link::Barrier; });
    for (const int write : execution.writes) {
      for (const int read : causality.observation[write] - timeline.after(write)) handovers.push_back({write, read});
    }
    for (const int access : execution.reads | execution.writes) {
      EventSet later = causality.happens_before[access] = accesses_after(execution, timeline, handovers, access);
      for (const int event : timeline.after(access)) {
        if (timeline.is_performed(access, event, Scope::None)) later.add(event);
      }
      causality.preserved[access] = later & execution.at_location[execution.events[access].location];
    }
    causality.order = model::causality_order(execution, causality.observation, causality.preserved);
  }

  // Accesses that bypass the caches between their threads are performed one at a time.
  std::optional<Edge> undecided_pair(const Execution& execution, const Causality& causality) const override {
    for (const int one : execution.reads | execution.writes) {
      for (const int other : (execution.morally_strong[one] & EventSet::above(one)) - execution.fences) {
        const bool is_foreign = execution.events[one].site.thread != execution.events[other].site.thread;
        if (is_foreign && !causality.decided.relates(one, other)) return Edge{one, other, Link::Coherence};
      }
    }
    return std::nullopt;
  }

  // That order and the threads' own form no cycle: this is all that seq_cst adds on AMD.
  bool decide_pair(const Execution& execution, Causality& causality, int first, int second) const override {
    causality.decided[first].add(second);
    causality.preserved[first].add(second);
    causality.order = model::causality_order(execution, causality.observation, causality.preserved);
    const Timeline timeline(execution, isa_, kernels_);
    Relation followed(execution.size());
    std::vector<Edge> edges{{first, second}};
    while (!edges.empty()) {
      const Edge edge = edges.back();
      edges.pop_back();
      for (const int from : (timeline.after(edge.to) | causality.happens_before[edge.to]).with(edge.to)) {
        for (const int to : causality.decided[from] - followed[from]) {
          const Scope distance =
              std::max(distance_between(execution, edge.from, edge.to), distance_between(execution, from, to));
          const bool is_own = timeline.after(edge.to).has(from) && !causality.happens_before.has(edge.to, from);
          if (is_own && !timeline.is_performed(edge.to, from, distance)) continue;
          if (from == first && to == second) return false;
          followed[from].add(to);
          edges.push_back({from, to});
        }
      }
    }
    return true;
  }

 private:
  Isa isa_;
  std::vector<const LiftedKernel*> kernels_;
};

}  // namespace

unsigned caches_to_invalidate(Isa isa, bool splits_workgroups, Scope scope) {
  if (scope <= Scope::Cta) return scope == Scope::Cta && splits_workgroups ? 0b1 : 0;
  if (isa == Isa::Gfx10 || isa == Isa::Gfx11) return 0b11;
  if (isa == Isa::Gfx90a) return scope == Scope::Sys ? 0b11 : 0b1;
  return scope == Scope::Sys ? 0b111 : 0b11;
}

bool needs_write_back(Isa isa, Scope scope) {
  return (isa == Isa::Gfx942 && scope > Scope::Cta) ||
         ((isa == Isa::Gfx90a || isa == Isa::Gfx12) && scope == Scope::Sys);
}

std::unique_ptr<model::Rules> amd_rules(Isa isa, std::vector<const LiftedKernel*> kernels) {
  return std::make_unique<AmdRules>(isa, std::move(kernels));
}

}  // namespace fenceline::lifting
