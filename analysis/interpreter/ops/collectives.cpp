// Instructions that pass registers between the lanes of a warp. A handler runs once all its lanes have come.
#include <array>
#include <cstdint>
#include <optional>

#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/ops/elementwise.h"

namespace fenceline::interpreter {
namespace {

// The member mask is the last operand.
void use_members(Decoder& decoder, std::size_t operands, Handler handler) {
  decoder.need_one_of({"sync"});
  decoder.need_operands(operands, operands);
  for (std::size_t index = 1; index < operands; ++index) decoder.source(index, index == 1 ? decoder.op.type : Type{});
  decoder.op.gathering = Gathering::Members;
  decoder.op.run = handler;
}

void broadcast_result(Step& step, Word word) {
  for (const int lane : Lanes{step.lanes}) step.set(step.op.out[0], lane, word);
}

enum class ShuffleMode : std::uint8_t { Up, Down, Butterfly, Index };

// PTX ISA, shfl.sync. Negative if the source is out of range.
int shuffle_source(ShuffleMode mode, int lane, Bits b, Bits c) {
  const auto distance = static_cast<int>(b & 31);
  const auto segment = static_cast<int>(c >> 8 & 31);
  const int bound = (lane & segment) | (static_cast<int>(c & 31) & ~segment);
  if (mode == ShuffleMode::Up) return lane - distance >= bound ? lane - distance : -1;
  const int source = mode == ShuffleMode::Down        ? lane + distance
                     : mode == ShuffleMode::Butterfly ? lane ^ distance
                                                      : (lane & segment) | (distance & ~segment);
  return source <= bound ? source : -1;
}

void read_absent_lanes(Step& step, Mask readers, Taint& taint) {
  const Schedule& schedule = step.machine.schedule;
  if (!schedule.simulates) taint.add(step.unknown_here(), readers);
  if (step.machine.observer != nullptr) step.machine.observer->read_absent_lane(step.actor(readers));
  const auto chosen = schedule.absent_lanes.find(step.index);
  if (chosen == schedule.absent_lanes.end()) return;
  for (const int lane : Lanes{readers}) step.out(0)[lane] = chosen->second;
}

void run_shuffle(Step& step) {
  const Op& op = step.op;
  const Row values = step.in(0);
  const Taint value_taint = step.taint(op.in[0]);
  Taint choice_taint;
  choice_taint.add(step.taint(op.in[1]), step.lanes);
  choice_taint.add(step.taint(op.in[2]), step.lanes);
  Taint taint = choice_taint;
  Mask undefined = 0;
  PerLane<Symbol> symbols{};
  for (const int lane : Lanes{step.lanes}) {
    const int chosen = shuffle_source(static_cast<ShuffleMode>(op.variant), lane, step.in(1)[lane], step.in(2)[lane]);
    const int source = chosen < 0 ? lane : chosen;
    if (step.machine.traces) {
      const Symbol choice = step.symbol(op.in[1], lane);
      symbols[lane] = choice == 0 ? step.symbol(op.in[0], source) : symbol_of(symbol_across(step, op.in[0]), choice);
    }
    step.out(0)[lane] = values[source];
    step.out(1)[lane] = chosen >= 0;
    if (has_lane(step.lanes, source)) {
      taint.add(value_taint.tag(source), bit_of(lane));
    } else {
      undefined |= bit_of(lane);
    }
  }
  if (undefined != 0) read_absent_lanes(step, undefined, taint);
  for (const int lane : Lanes{step.machine.traces ? step.lanes : 0}) {
    step.set_symbol(op.out[1], lane, 0);
    step.set_symbol(op.out[0], lane, symbols[lane]);
  }
  step.set_taint(op.out[0], taint);
  step.set_taint(op.out[1], choice_taint);
}

void decode_shuffle(Decoder& decoder) {
  decoder.op.variant = decoder.need_one_of({"up", "down", "bfly", "idx"});
  decoder.op.type = decoder.need_type();
  decoder.result_pair(0);
  use_members(decoder, 5, run_shuffle);
}

void run_vote(Step& step) {
  const Mask yes = step.truth(0);
  const std::array<Bits, 4> results{yes == step.lanes, yes != 0, yes == step.lanes || yes == 0, yes};
  broadcast_result(step, {results[step.op.variant], step.taint(step.op.in[0]).tag_across(step.lanes),
                          symbol_across(step, step.op.in[0])});
}

void decode_vote(Decoder& decoder) {
  decoder.op.variant = decoder.need_one_of({"all", "any", "uni", "ballot"});
  decoder.need_type();
  decoder.op.type = {1};
  decoder.result(0);
  use_members(decoder, 3, run_vote);
}

void run_match(Step& step) {
  const Row values = step.in(0);
  const Tag tag = step.taint(step.op.in[0]).tag_across(step.lanes);
  const bool wants_all = step.op.variant == 1;
  for_each_group(
      step.lanes, [&](int lane) { return step.op.type.extend(values[lane]); },
      [&](Mask group) {
        for (const int lane : Lanes{group}) {
          step.set(step.op.out[0], lane, {wants_all && group != step.lanes ? 0 : group, tag});
          step.set(step.op.out[1], lane, {group == step.lanes, tag});
        }
      });
}

void decode_match(Decoder& decoder) {
  decoder.op.variant = decoder.need_one_of({"any", "all"});

  decoder.op.type = decoder.need_type();
  decoder.result_pair(0);
  use_members(decoder, 3, run_match);
}

void run_warp_reduction(Step& step) {
  std::optional<Word> total;
  for (const int lane : Lanes{step.lanes})
    total = fold(step.op, static_cast<Reduction>(step.op.variant), total, step.word(step.op.in[0], lane));
  total->symbol = symbol_across(step, step.op.in[0]);
  broadcast_result(step, *total);
}

void decode_warp_reduction(Decoder& decoder) {
  decoder.op.variant = static_cast<std::uint8_t>(need_reduction(decoder));
  take_extreme_qualifiers(decoder);
  decoder.op.type = decoder.need_type();
  decoder.result(0);
  use_members(decoder, 3, run_warp_reduction);
}

void run_election(Step& step) {
  const int leader = first_lane(step.lanes);
  broadcast_result(step, {static_cast<Bits>(leader)});
  for (const int lane : Lanes{step.lanes}) step.set(step.op.out[1], lane, {lane == leader});
}

void decode_election(Decoder& decoder) {
  decoder.result_pair(0);
  use_members(decoder, 2, run_election);
}

void decode_active_mask(Decoder& decoder) {
  decoder.need_type();
  decoder.plain_operands(0);
  decoder.op.run = [](Step& step) { broadcast_result(step, {step.lanes}); };
}

}  // namespace

OpcodeFamily warp_opcodes() {
  constexpr std::string_view kOrdersNothing =
      "The `.sync` forms. They wait for the lanes of their mask, and order no memory. A shuffle from a lane outside "
      "the mask is unknown.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"shfl", decode_shuffle, Category::Control, Fidelity::Exact, kOrdersNothing},
      {"vote", decode_vote, Category::Control, Fidelity::Exact, kOrdersNothing},
      {"match", decode_match, Category::Control, Fidelity::Exact, kOrdersNothing},
      {"redux", decode_warp_reduction, Category::Control, Fidelity::Exact, kOrdersNothing},
      {"elect", decode_election, Category::Control, Fidelity::Exact, "Elects the lowest lane."},
      {"activemask", decode_active_mask, Category::Control, Fidelity::Exact,
       "Lanes come back together as early as they can."},
  });
  return {"Warp collectives", kOpcodes};
}

}  // namespace fenceline::interpreter
