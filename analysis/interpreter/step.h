// Some lanes of a warp running one op: all that a handler sees.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/interpreter/machine.h"

namespace fenceline::interpreter {

class Step {
 public:
  Machine& machine;
  Warp& warp;
  const Op& op;
  std::uint32_t index;  // of the op
  Mask lanes;           // shrinks when lanes are halted

  // The guessed contents that its guard and its addresses rest on.
  Tag guarded_by = 0;
  Tag shared_address_tag = 0;
  Tag other_address_tag = 0;
  bool has_set_symbols = false;
  std::uint32_t multimem_copy = 0;  // the one that a multimem address now stands for

  void run();
  const Row& row(Slot slot) const { return slot >= 0 ? warp.registers[slot] : machine.program.constants[~slot]; }
  Taint taint(Slot slot) const { return slot >= 0 ? warp.taints[slot] : Taint{}; }
  const Row& in(std::size_t input) const { return row(op.in[input]); }
  Row& out(std::size_t output) { return warp.registers[op.out[output]]; }
  // The lanes in which a predicate input holds.
  Mask truth(std::size_t input) const;
  Symbol symbol(Slot slot, int lane) const { return machine.traces && slot >= 0 ? warp.symbols[slot][lane] : 0; }
  Word word(Slot slot, int lane) const {
    Word value{row(slot)[lane], taint(slot).tag(lane), symbol(slot, lane)};
    // The lanes of a register share one tag, but one with no symbol owes nothing to memory.
    if (machine.traces && value.symbol == 0 && !is_unknown(value.tag)) value.tag &= kGuessedGrid;
    return value;
  }
  void set(Slot slot, int lane, Word word);
  // A handler that sets none has its results named for its op and inputs.
  void set_symbol(Slot slot, int lane, Symbol symbol) {
    if (machine.traces) warp.symbols[slot][lane] = symbol;
    has_set_symbols = true;
  }

  Taint taint_of_inputs() const;
  void set_taint(Slot slot, const Taint& taint);
  void set_result_taints(const Taint& taint);
  // The results are as trustworthy as the inputs.
  void derive_results() { set_result_taints(taint_of_inputs()); }
  Tag unknown_here() { return machine.unknown_from({.op = index}); }

  Actor actor(Mask who) const { return {warp.number, who, index, machine.time}; }
  Actor actor() const { return actor(lanes); }

  // The value decides `what` ("a branch"): lanes in which it is unknown are halted.
  void need_known(const Taint& taint, std::string_view what);
  // The same, where the caller sees to what rests on a guess.
  void halt_unknown(const Taint& taint, std::string_view what);
  void note_dependence(Tag tag, bool wants_fills);
  void need_known_inputs(std::string_view what) { need_known(taint_of_inputs(), what); }
  // For an .aligned instruction.
  void need_uniform_guard();
  // The instruction breaks a condition of the ISA, but the run can go on.
  void raise(Mask who, Fault::Kind kind, const std::string& detail, Place place = 0) {
    machine.raise(Fault{.kind = kind, .detail = detail, .actor = actor(who), .place = place});
  }
  void halt(Mask who, Halt::Cause cause, const std::string& message);
  void halt(Mask who, Fault::Kind kind, const std::string& detail, Place place = 0);

  // The place of op.addresses[operand] in each lane. Lanes whose address is unknown or invalid are halted.
  PerLane<Place> locate(std::size_t operand, std::uint64_t bytes, std::uint32_t alignment, bool writes,
                        Mask among = kAllLanes);
  // The same for one address. Returns 0 if it halted the lane.
  Place locate(int lane, Space space, Word address, std::uint64_t bytes, std::uint32_t alignment, bool writes);
  Word address(std::size_t operand, int lane) const;

  // Tells the observer, unless the place is private to the thread or constant.
  void observe(Mask who, const MemoryAccess& access, Place place, std::uint32_t bytes) const;
  // Whether the observer follows the values of this strong access, so that a load may return an old one.
  bool may_be_stale() const { return op.order != Order::Weak && machine.schedule.staleness != Staleness::Never; }
  // Loads with a missing argument's tag made specific.
  Word load(Place place, int bytes);
  void note_store(int lane, Place place);
  // The lane looked at something that another thread may change, so a loop around it may be a spin.
  void note_poll(int lane, Place place);
  // An op that moves many bytes takes more of the budget.
  void charge_for(std::uint64_t bytes) { machine.outcome.steps += bytes / 512; }

 private:
  [[noreturn]] void ask_for_argument(const Origin& origin, std::string_view what) const;
  Place reject(int lane, Word address, std::string_view why);
  bool leaves_its_array(std::uint32_t offset, std::uint64_t bytes) const;
  Place locate_shared(int lane, Space space, Word address, std::uint64_t bytes);
};

// unknown_branches.cpp: takes the lanes whose guard is unknown out of the step, if their way cannot matter.
void bypass_unknown_branch(Step& step, const Taint& guard);

}  // namespace fenceline::interpreter
