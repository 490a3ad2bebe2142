// An execution as moments on a GPU: each access is issued, and is done some time later. The machine code and the rules
// put some moments before others, and so does what each read returned. If that makes a ring, it cannot happen.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/hardware/hiding.h"
#include "analysis/model/execution.h"

namespace fenceline::hardware {

class Timing {
 public:
  // The execution must outlive it. Throws model::TooLarge.
  Timing(const model::Execution& execution, model::EventSet last_writes, const Orderings& orderings);

  // Applies them one by one, and returns the one that closes a ring.
  std::optional<Rule> first_that_forbids(std::span<const Rule> rules);
  // After none has: how it could happen.
  void add_leeway(Leeway& leeway) const;

 private:
  // Of one instruction, or one part of an asynchronous one. The numbers are moments.
  struct Step {
    int event = 0;  // its first
    Ordering code;
    int issued = 0;
    int served = 0;    // by the multiprocessor, mostly in the order of issue
    int returned = 0;  // its result; an atomic's may be back before everyone can see its write
    int done = 0;
    int start = 0;      // when its instruction was issued
    int drain = kNone;  // the start; the next moment is its end
    int flush = kNone;
  };
  // What a thread issues in order.
  struct Slot {
    int start = 0;
    int end = 0;
    int place = kNone;  // in the machine code
    int event = 0;
  };
  struct Precedence {
    int from = 0;
    int to = 0;
    Rule rule = Rule::OneMultiprocessor;
    int if_from = kNone;  // it holds only if this moment comes before the next
    int if_to = kNone;
  };

  void add_step(int event);
  void add_issue_order(const std::vector<Slot>& slots);
  void add_queue_order(const Slot& first, const Slot& second);
  void add_same_path(const model::Edge& missed, const model::Edge& seen);
  void add_links();
  void add_drain(const Step& fence);
  void add_communication(const model::Edge& edge);
  bool breaks_order_of_location(Rule rule) const;
  int new_moment(int after = kNone);

  const model::Event& event_of(const Step& step) const { return execution_.events[step.event]; }
  const Step& step_of(int event) const { return steps_[step_numbers_[event]]; }
  bool is_in_pipeline(int event) const;
  bool is_prompt(int event) const;
  bool is_bulk(int event) const;
  bool is_posted(int event) const;
  bool is_global(int event) const;
  bool may_hit_l1(int event) const;
  bool may_pass(int later, int earlier) const;
  bool may_go_back(int first, int second) const;
  bool share_block(int one, int other) const;
  Rule rule_of_scope(const Step& fence, Rule usual) const;

  const model::Execution& execution_;
  const Orderings& orderings_;
  std::vector<model::Edge> communication_;
  std::vector<Step> steps_;
  std::vector<int> step_numbers_;         // by event
  std::vector<std::vector<Slot>> slots_;  // by thread
  std::vector<Precedence> precedences_;
  model::Relation before_;
};

}  // namespace fenceline::hardware
