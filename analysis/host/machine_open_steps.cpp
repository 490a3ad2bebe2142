// A thread that has left a read open goes on with all that does not need it. An access or a sum that does need it is
// left open in its turn; anything else waits.
#include <algorithm>

#include "analysis/host/late_reads.h"
#include "analysis/host/machine.h"
#include "litmus/flow.h"
#include "litmus/traits.h"

namespace fenceline::host {

using litmus::Op;

bool Machine::overlaps(const Step& step, const Words& words) const {
  const Words own = layout_->words_of(step.site, step.element);
  return std::ranges::find_first_of(own, words) != own.end();
}

bool Machine::follows(const trace::Actor& actor, const OpenStep& open) const {
  const race::WarpClocks& clocks = engine_.ordering().clocks(actor.warp);
  return clocks.lanes_known_of(layout_->seat(open.step.site.thread), open.step.actor.time, 0) != 0;
}

// A strong write needs no value from the one open step at its words, which then has to find a place before it.
bool Machine::may_overtake(const Step& write, const OpenStep& open) const {
  const litmus::Instruction& instruction = at(test(), write.site);
  if (instruction.op == Op::Load || instruction.order == litmus::Order::Weak || acquires(instruction.order))
    return false;
  const Words words = layout_->words_of(write.site, write.element);
  return !has_closed_ && write.site.thread == open.step.site.thread && &open != &open_.front() &&
         !releases(at(test(), open.step.site).order) && layout_->words_of(open.step.site, open.step.element) == words &&
         std::ranges::count_if(open_, [&](const OpenStep& each) { return overlaps(each.step, words); }) == 1;
}

void Machine::access_in_order(const Step& step, int position) {
  const Words words = layout_->words_of(step.site, step.element);
  const std::vector<Write>& writes = memory_[words.front()];
  const auto open =
      std::ranges::find_if(open_, [&](const OpenStep& each) { return !each.between && may_overtake(step, each); });
  if (open != open_.end()) open->between.emplace(writes[oldest_turn(step, words)].name, 0);
  access(step, position);
  if (open != open_.end()) open->between->second = writes[position + 1].name;
}

// Whether the thread's next instruction cannot take effect before some open step has.
bool Machine::needs_open_step(int thread) const {
  if (open_.empty()) return false;
  const Step next = step_of(thread);
  const litmus::Instruction& instruction = at(test(), next.site);
  const bool is_own = is_ahead(thread);
  const auto is_needed = [&](const OpenStep& open) {
    const litmus::Instruction& waiting = at(test(), open.step.site);
    if (is_own && share_register(waiting, instruction)) return true;
    if (is_own && instruction.op == Op::TmemFenceAfter && waiting.result != litmus::kNone) return true;
    const Words words = layout_->words_of(open.step.site, open.step.element);
    if (words.empty() || !follows(next.actor, open)) return false;
    if (is_access(instruction.op)) return overlaps(next, words) && !may_overtake(next, open);
    const int location = layout_->words()[words.front()].location;
    if (is_own && lands_on(instruction, location)) return open.holds_back_copies;
    return names_location(test(), instruction, location);
  };
  return std::ranges::any_of(open_, is_needed) ||
         (is_own && takes_jump(thread, instruction) &&
          litmus::label_index(test().threads[thread], instruction.label) < next.site.index);
}

bool Machine::must_leave_open(int thread) const {
  if (!is_ahead(thread) || has_closed_) return false;
  const litmus::Instruction& instruction = at(test(), site_of(thread));
  return (is_access(instruction.op) || updates_mbarrier(instruction) || instruction.op == Op::CpAsyncArrive ||
          instruction.op == Op::Move || instruction.op == Op::Arithmetic) &&
         needs_open_step(thread);
}

void Machine::leave_open(int thread) {
  ThreadState& state = threads_[thread];
  const Step step = take_step(thread);
  open_.push_back({step, ordering().clocks(step.actor.warp).clock_of(0)[race::Past::Ordered]});
  state.path.add(step.site.index, litmus::kNone);
  if (state.element == 0) ++state.next;
}

// Our reading of an H200: a copy may overtake the arrivals since its thread last acquired or met a barrier.
void Machine::note_passing(int thread, const litmus::Instruction& instruction) {
  if (!is_ahead(thread)) return;
  for (OpenStep& open : open_) {
    open.is_fenced |= instruction.op == Op::Fence && acquires(instruction.order);
    open.is_passed_on |= releases(instruction.order) || is_barrier(instruction.op) || is_host_call(instruction.op) ||
                         instruction.op == Op::ProxyFence || is_tcgen05(instruction.op);
    open.holds_back_copies |= is_barrier(instruction.op) || instruction.op == Op::MbarrierWait ||
                              (acquires(instruction.order) && instruction.op != Op::Reduction);
  }
}

void Machine::add_closing_moves(std::vector<Move>& moves) const {
  if (open_.empty() || !is_overtaken_) return;
  const OpenStep& open = open_.front();
  const auto turn = [&](std::uint64_t name) {
    return *turn_of(layout_->words_of(open.step.site, open.step.element).front(), name);
  };
  for (Move move : open.between ? choices_between(open.step, turn(open.between->first), turn(open.between->second) - 1)
                                : choices_for(open.step)) {
    move.kind = Move::Kind::Close;
    moves.push_back(move);
  }
}

// What the thread did meanwhile lacked whatever the step has now acquired. If that has come after one of its
// accesses, the schedule is impossible; if it may bear on them or on a release, the schedule may lack some order.
bool Machine::ran_ahead_in_vain(const OpenStep& open) {
  const race::Frontier& known = ordering().clocks(open.step.actor.warp).clock_of(0)[race::Past::Ordered];
  if (known == open.known) return false;
  const auto lies_in = [](const race::Frontier& frontier, const Touch& touch) {
    return frontier.lanes_through(touch.block, touch.channel, touch.time) != 0;
  };
  if (open.is_passed_on) late_acquire_ = open.step.site;
  const auto rank_of = [&](const Touch& touch) { return std::pair(*turn_of(touch.word, touch.after), touch.writes); };
  for (const Touch& own : touches_) {
    if (own.thread != open.step.site.thread || own.time <= open.step.actor.time) continue;
    for (const Touch& other : touches_) {
      if (other.word != own.word || !lies_in(known, other) || lies_in(open.known, other)) continue;
      if (rank_of(other) > rank_of(own)) return true;
      late_acquire_ = open.step.site;
    }
  }
  return false;
}

void Machine::close(Move move) {
  const OpenStep open = open_.front();
  open_.erase(open_.begin());
  has_closed_ = true;
  const litmus::Instruction& instruction = at(test(), open.step.site);
  if (updates_mbarrier(instruction)) return use_mbarrier(open.step, move.position);
  if (instruction.op == Op::CpAsyncArrive) return arrive_after_copies(open.step);
  if (!is_access(instruction.op)) return compute(open.step.site);
  const bool may_acquire = instruction.result != litmus::kNone && instruction.order != litmus::Order::Weak &&
                           (open.is_fenced || acquires(instruction.order)) && may_read_release(test(), open.step.site);
  access(open.step, move.position, may_acquire && open.is_fenced);
  if (may_acquire && ran_ahead_in_vain(open)) rule_out();
}

void Machine::rule_out() {
  faults_ = {};
  cut_off_ = true;
}

}  // namespace fenceline::host
