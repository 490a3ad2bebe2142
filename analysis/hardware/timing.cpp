#include "analysis/hardware/timing.h"

#include <algorithm>
#include <utility>

#include "analysis/hardware/communication.h"
#include "analysis/lifting/machine_code.h"
#include "analysis/model/budget.h"
#include "litmus/traits.h"

namespace fenceline::hardware {

using model::Agent;
using model::Event;
using model::Link;

namespace {

// The code of a cluster barrier has a second path for a launch with no clusters, and that one has no fence.
bool is_barrier_of_lone_block(const model::Execution& execution, int event) {
  const litmus::Op op = execution.instruction(event).op;
  const auto& seat = execution.events[event].seat;
  return (op == litmus::Op::ClusterArrive || op == litmus::Op::ClusterWait) &&
         std::ranges::none_of(execution.facts().threads, [&](const model::ThreadFacts& other) {
           return other.seat.cluster == seat.cluster && other.seat.block != seat.block;
         });
}

}  // namespace

Timing::Timing(const model::Execution& execution, model::EventSet last_writes, const Orderings& orderings)
    : execution_(execution),
      orderings_(orderings),
      communication_(forced_communication(execution, last_writes)),
      slots_(execution.facts().threads.size()) {
  for (int event = 0; event < execution.size(); ++event) {
    if (execution.events[event].in_instruction.index == 0) add_step(event);
    step_numbers_.push_back(static_cast<int>(steps_.size()) - 1);
  }
  for (const std::vector<Slot>& slots : slots_) add_issue_order(slots);
  add_links();
  for (const Step& step : steps_) {
    if (step.drain != kNone) add_drain(step);
  }
  for (const model::Edge& edge : communication_) {
    add_communication(edge);
    for (const model::Edge& next : communication_) add_same_path(edge, next);
  }
}

int Timing::new_moment(int after) {
  const int moment = before_.size();
  if (moment == model::kSetCapacity) throw model::TooLarge::with_more_than(execution_.facts().test, moment, "moments");
  before_.grow();
  if (after != kNone) before_.add_transitively(after, moment);
  return moment;
}

void Timing::add_step(int id) {
  const Event& event = execution_.events[id];
  const bool is_later_part = id > 0 && event.agent != Agent::Thread && execution_.events[id - 1].site == event.site;
  const auto code = orderings_.find(lifting::origin_of(event.site.thread, event.site.index));
  Step step{.event = id, .issued = new_moment()};
  step.served = is_prompt(id) || is_posted(id) ? new_moment(step.issued) : step.issued;
  step.returned = execution_.reads.has(id) ? new_moment(step.served) : step.served;
  step.done = execution_.writes.has(id) ? new_moment(step.returned) : step.returned;
  step.start = is_later_part ? steps_.back().start : step.issued;
  if (code != orderings_.end() && !is_later_part && !is_barrier_of_lone_block(execution_, id)) step.code = code->second;
  std::vector<Slot>& slots = slots_[event.site.thread];
  if (step.code.drain != kNone) {
    step.drain = new_moment();
    slots.push_back({step.drain, new_moment(step.drain), step.code.drain, id});
  }
  if (!is_later_part) slots.push_back({step.issued, step.issued, step.code.access, id});
  if (step.code.flush != kNone) {
    step.flush = new_moment();
    slots.push_back({step.flush, step.flush, step.code.flush, id});
  }
  steps_.push_back(step);
}

void Timing::add_issue_order(const std::vector<Slot>& slots) {
  for (auto first = slots.begin(); first != slots.end(); ++first) {
    const Step& step = step_of(first->event);
    const bool is_awaited_load = first->start == step.issued && event_of(step).returns_value &&
                                 event_of(step).agent == Agent::Thread && step.code.awaited_at != kNone;
    const bool acquires =
        execution_.acquires.has(first->event) || execution_.instruction(first->event).op == litmus::Op::MbarrierWait;
    for (auto second = first + 1; second != slots.end(); ++second) {
      if (second->place != kNone && second->place < first->place) continue;
      before_.add_transitively(first->end, second->start);
      add_queue_order(*first, *second);
      if (!is_awaited_load || second->place < step.code.awaited_at) continue;
      const bool is_asked_for = acquires || execution_.dependencies(second->event).has(first->event) ||
                                (step_of(second->event).flush == second->start && second->event != first->event);
      precedences_.push_back({step.returned, second->start, is_asked_for ? Rule::LoadWaits : Rule::ExtraWait});
    }
  }
}

void Timing::add_queue_order(const Slot& first, const Slot& second) {
  const Step& access = step_of(first.event);
  const Step& next = step_of(second.event);
  if (first.start != access.issued || !is_prompt(first.event) || &access == &next) return;
  if (second.start == next.drain || execution_.releases.has(second.event) ||
      litmus::is_barrier(execution_.instruction(second.event).op)) {
    before_.add_transitively(access.served, second.start);
  } else if (second.start == next.issued && is_prompt(second.event) && !may_pass(second.event, first.event)) {
    before_.add_transitively(access.served, next.served);
  }
}

// A load that a cache lacks takes its value only once the line has come, with whatever was stored meanwhile. And a load
// can leave before a store that a jam holds back.
bool Timing::may_pass(int later, int earlier) const {
  if (is_global(earlier) != is_global(later)) return true;
  const auto is_load = [&](int event) { return execution_.events[event].kind == model::Kind::Read; };
  return is_global(earlier) && (is_load(earlier) || is_load(later)) && !(may_hit_l1(earlier) && may_hit_l1(later));
}

void Timing::add_same_path(const model::Edge& missed, const model::Edge& seen) {
  if (missed.link == Link::ReadsFrom || seen.link != Link::ReadsFrom || missed.to != seen.from) return;
  const int older = missed.from;
  const int newer = seen.to;
  if (step_numbers_[older] != step_numbers_[newer] && share_block(older, newer) && is_prompt(older) &&
      is_prompt(newer) && !may_go_back(newer, older))
    precedences_.push_back({step_of(older).served, step_of(newer).served, Rule::SamePath});
}

void Timing::add_links() {
  for (const model::Edge& edge : execution_.edges) {
    if (edge.from == kNone || step_numbers_[edge.from] == step_numbers_[edge.to]) continue;
    const Step& first = step_of(edge.from);
    if (edge.link == Link::Completion)
      before_.add_transitively(is_posted(edge.from) ? first.served : first.done, step_of(edge.to).issued);
    if (edge.link == Link::Barrier) before_.add_transitively(first.issued, step_of(edge.to).issued);
  }
}

// Whether it passes through the queue that a multiprocessor has for loads and stores.
bool Timing::is_in_pipeline(int event) const {
  const litmus::Instruction& instruction = execution_.instruction(event);
  return execution_.events[event].location != kNone &&
         (execution_.events[event].agent == Agent::Thread || instruction.op == litmus::Op::CpAsync) &&
         instruction.proxy == litmus::Proxy::Generic;
}

// Whether it keeps its turn there. A copy's write comes back later.
bool Timing::is_prompt(int event) const {
  return is_in_pipeline(event) && (execution_.events[event].agent == Agent::Thread || !execution_.writes.has(event));
}

bool Timing::is_bulk(int event) const {
  const litmus::Instruction& instruction = execution_.instruction(event);
  const int location = execution_.events[event].location;
  return litmus::traits_of(instruction.op).group == litmus::Group::Bulk && location != kNone &&
         !execution_.facts().test.locations[location].is_mbarrier;
}

// A bulk write to global memory counts as complete once its own multiprocessor sees it.
bool Timing::is_posted(int event) const { return is_bulk(event) && is_global(event) && execution_.writes.has(event); }

bool Timing::is_global(int event) const {
  return execution_.facts().test.locations[execution_.events[event].location].space == litmus::Space::Global;
}

bool Timing::may_hit_l1(int event) const {
  return execution_.events[event].kind == model::Kind::Read && is_in_pipeline(event) &&
         !step_of(event).code.bypasses_l1 && is_global(event);
}

// A load that passed L1 by leaves an older line there.
bool Timing::may_go_back(int first, int second) const {
  return may_hit_l1(second) && execution_.reads.has(first) && !may_hit_l1(first);
}

bool Timing::share_block(int one, int other) const {
  const std::vector<model::ThreadFacts>& threads = execution_.facts().threads;
  return threads[execution_.events[one].site.thread].seat.block ==
         threads[execution_.events[other].site.thread].seat.block;
}

Rule Timing::rule_of_scope(const Step& fence, Rule usual) const {
  const Event& event = event_of(fence);
  const auto is_outside = [&](const model::ThreadFacts& other) { return other.seat.cluster != event.seat.cluster; };
  const bool is_widened =
      event.scope == litmus::Scope::Cluster && std::ranges::any_of(execution_.facts().threads, is_outside);
  return is_widened ? Rule::WidenedScope : usual;
}

void Timing::add_drain(const Step& fence) {
  const int end = fence.drain + 1;
  for (int event = 0; event < execution_.size(); ++event) {
    const bool is_plain = is_prompt(event) && execution_.events[event].agent == Agent::Thread;
    if (!(is_plain || is_posted(event)) || !share_block(event, fence.event)) continue;
    const Step& earlier = step_of(event);
    precedences_.push_back({earlier.done, end, rule_of_scope(fence, Rule::FullFence), earlier.served, fence.drain});
    for (const model::Edge& edge : communication_) {
      if (edge.link != Link::ReadsFrom || edge.to != event || !is_prompt(edge.from)) continue;
      precedences_.push_back(
          {step_of(edge.from).done, end, rule_of_scope(fence, Rule::CumulativeFence), earlier.served, fence.drain});
    }
  }
}

// In general, the first of the two is only known to be served before the second is done.
void Timing::add_communication(const model::Edge& edge) {
  const Step& first = step_of(edge.from);
  const Step& second = step_of(edge.to);
  if (&first == &second) return;
  const bool is_local = share_block(edge.from, edge.to) && is_in_pipeline(edge.from) && is_in_pipeline(edge.to);
  if (is_local && is_prompt(edge.to)) precedences_.push_back({first.served, second.served, Rule::OneMultiprocessor});
  if (edge.link == Link::Coherence) precedences_.push_back({first.done, second.done, Rule::UnscopedAccess});
  // What a bulk copy brings to shared memory may land after a later one has read or written there.
  const bool keeps_turn = edge.link == Link::ReadsFrom || is_global(edge.to);
  if (keeps_turn && share_block(edge.from, edge.to) && is_bulk(edge.from) && is_bulk(edge.to) &&
      first.start != second.start)
    precedences_.push_back({first.start, second.start, Rule::BulkInOrder});
  const int to = is_posted(edge.to) && share_block(edge.from, edge.to) ? second.served
                 : edge.link == Link::ReadsFrom                        ? second.returned
                                                                       : second.done;
  const Rule rule = is_local || execution_.morally_strong.has(edge.from, edge.to) ? Rule::OneMultiprocessor
                    : is_in_pipeline(edge.from) && is_in_pipeline(edge.to)        ? Rule::UnscopedAccess
                                                                                  : Rule::CompletedAccess;
  if (edge.link != Link::FromRead || is_local || !may_hit_l1(edge.from))
    return precedences_.push_back({first.served, to, rule});
  // The line may have been in the cache ever since that was last emptied.
  for (const Step& acquire : steps_) {
    if (acquire.flush == kNone || !share_block(acquire.event, edge.from)) continue;
    precedences_.push_back({acquire.flush, to, rule_of_scope(acquire, rule), acquire.flush, first.served});
  }
}

bool Timing::breaks_order_of_location(Rule rule) const {
  model::Relation order(static_cast<int>(steps_.size()));
  const auto add = [&](int from, int to) {
    if (step_numbers_[from] != step_numbers_[to]) order[step_numbers_[from]].add(step_numbers_[to]);
  };
  for (const model::Edge& edge : communication_) {
    if (is_prompt(edge.from) && is_prompt(edge.to)) add(edge.from, edge.to);
  }
  for (const int first : rule == Rule::Coherent ? execution_.reads | execution_.writes : model::EventSet()) {
    for (const int second : execution_.program_order_after(first) & execution_.overlapping(first)) {
      if (!may_go_back(first, second) && before_.has(step_of(first).issued, step_of(second).issued)) add(first, second);
    }
  }
  return !order.leading_to_cycle(model::EventSet::below(order.size())).empty();
}

std::optional<Rule> Timing::first_that_forbids(std::span<const Rule> rules) {
  model::SmallSet in_force;
  for (const Rule rule : rules) {
    if (rule <= Rule::Coherent && breaks_order_of_location(rule)) return rule;
    in_force.add(static_cast<int>(rule));
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Precedence& each : precedences_) {
        if (!in_force.has(static_cast<int>(each.rule)) || before_.has(each.from, each.to) ||
            (each.if_from != kNone && !before_.has(each.if_from, each.if_to)))
          continue;
        if (each.from == each.to || before_.has(each.to, each.from)) return rule;
        before_.add_transitively(each.from, each.to);
        has_grown = true;
      }
    }
  }
  return std::nullopt;
}

void Timing::add_leeway(Leeway& leeway) const {
  const auto has_access = [&](int event, model::EventSet among, auto fits) {
    for (const int other : among&(execution_.reads | execution_.writes)) {
      if (execution_.events[other].location != execution_.events[event].location && fits(step_of(other))) return true;
    }
    return false;
  };
  for (const model::Edge& edge : communication_) {
    const Event& first = execution_.events[edge.from];
    const Event& second = execution_.events[edge.to];
    const Step& late = step_of(edge.to);
    const bool is_local = share_block(edge.from, edge.to);
    if (is_local && !is_prompt(edge.to)) continue;
    const int moment = is_local ? late.served : edge.link == Link::ReadsFrom ? late.returned : late.done;
    if (has_access(edge.to, execution_.program_order_after(edge.to),
                   [&](const Step& next) { return !before_.has(moment, is_local ? next.served : next.issued); }))
      (edge.link == Link::ReadsFrom ? leeway.late_loads : leeway.late_stores)
          .emplace(second.site.thread, second.location);
    if (!is_local && edge.link == Link::FromRead && may_hit_l1(edge.from) &&
        has_access(edge.from, execution_.program_order_before(edge.from),
                   [&](const Step& earlier) { return !before_.has(earlier.issued, late.done); }))
      leeway.stale_loads.emplace(first.site.thread, first.location);
  }
}

}  // namespace fenceline::hardware
