// Gives each result its symbol, and a value to each result that is not modelled exactly.
#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <string_view>

#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"

namespace fenceline::interpreter {
namespace {

using Symbols = PerLane<Symbol>;

std::string_view opcode_of(const Step& step) { return step.machine.program.instruction_of(step.index)->opcode; }

// In its first two inputs.
bool commutes(std::string_view opcode) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"add.", "mul.", "mad.", "fma.", "min.", "max.", "and.", "or.", "xor.", "setp.eq", "setp.ne"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return opcode.starts_with(start); });
}

Symbol hash_of_op(const Step& step) {
  const std::uint64_t address = step.op.addresses.empty() ? 0 : step.op.addresses[0].offset;
  return symbol_of(std::hash<std::string_view>()(opcode_of(step)), address + step.op.negated);
}

Symbols hash_of_selection(const Step& step, const Selection& selection) {
  Symbols hashes{};
  for (const int lane : Lanes{step.lanes}) {
    std::uint64_t left = 0;
    std::uint64_t right = 0;
    for (const auto& [first, second] : selection.pairs) {
      left = symbol_of(left, identity_of(step, first, lane));
      right = symbol_of(right, identity_of(step, second, lane));
    }
    hashes[lane] = symbol_of(selection.rule, std::min(left, right) << 32 | std::max(left, right));
  }
  return hashes;
}

Symbols hash_of_inputs(const Step& step) {
  const Op& op = step.op;
  if (opcode_of(step).starts_with("selp.")) {
    if (const auto& selection = step.machine.paths->selection_at(step.index))
      return hash_of_selection(step, *selection);
  }
  const bool is_symmetric = op.in.size() >= 2 && commutes(opcode_of(step));
  Symbols hashes;
  hashes.fill(hash_of_op(step));
  for (const int lane : Lanes{step.lanes}) {
    if (is_symmetric) {
      const std::uint64_t left = identity_of(step, op.in[0], lane);
      const std::uint64_t right = identity_of(step, op.in[1], lane);
      hashes[lane] = symbol_of(hashes[lane], std::min(left, right) << 32 | std::max(left, right));
    }
    for (const Slot slot : std::span(op.in).subspan(is_symmetric ? 2 : 0))
      hashes[lane] = symbol_of(hashes[lane], identity_of(step, slot, lane));
    // A wgmma adds to its results.
    for (const Slot slot : std::span(op.out).first(op.category == Category::Wgmma ? op.out.size() : 0))
      hashes[lane] = symbol_of(hashes[lane], identity_of(step, slot, lane));
  }
  return hashes;
}

// The lanes in which the op only passes an input on, perhaps widened, narrowed or in parts, and that input's symbol.
Mask find_passed_symbols(const Step& step, Symbols& passed) {
  const Op& op = step.op;
  const std::string_view opcode = opcode_of(step);
  if (op.in.empty() || op.run == run_unknown_result) return 0;
  if (opcode.starts_with("selp.")) {
    const Mask first = step.truth(2);
    return lanes_where(step.lanes, [&](int lane) {
      passed[lane] = step.symbol(op.in[has_lane(first, lane) ? 0 : 1], lane);
      return step.symbol(op.in[2], lane) == 0;
    });
  }
  const bool resizes = opcode.starts_with("cvt.") && !op.type.is_float() && !op.source_type.is_float();
  if (op.negated != 0 || (op.category != Category::Move && !resizes)) return 0;
  const std::size_t bytes = op.number / op.in.size() / 8;
  return lanes_where(step.lanes, [&](int lane) {
    passed[lane] = step.symbol(op.in[0], lane);
    for (std::size_t input = 1; input < op.in.size(); ++input) {
      const Symbol part = step.symbol(op.in[input], lane);
      if (part != passed[lane] && part != symbol_from_byte(passed[lane], input * bytes)) return false;
    }
    return true;
  });
}

std::uint64_t stand_in_for(const Step& step, Slot slot, int lane) {
  const Pattern& pattern = step.machine.guesses->stand_ins;
  const std::uint64_t bits = pattern.at(step.symbol(slot, lane));
  const int width = step.machine.paths->bits_of(slot);
  if (!pattern.element.is_float()) return bits;
  const double value = decode_float(bits, pattern.element.format);
  if (width > 32) return encode_float(value, FloatFormat::F64);
  if (pattern.element.bits == 16) return (bits & low_bits(16)) * 0x10001;
  return encode_float(value, width == 32 ? FloatFormat::F32 : FloatFormat::F16);
}

void supply_stand_ins(Step& step, Slot slot) {
  Taint& taint = step.warp.taints[slot];
  const Mask lanes = taint.unknown & step.lanes;
  if (lanes == 0 || !has_stand_in(step.machine, taint.origin)) return;
  taint.unknown &= ~lanes;
  taint.add(kInexact | kDirect, lanes);
  const Op& op = step.op;
  const bool is_approximation =
      op.category == Category::Compute && op.gathering == Gathering::None && op.run != run_unknown_result;
  if (is_approximation && !step.machine.guesses->replaces_approximations) return;
  for (const int lane : Lanes{lanes}) step.warp.registers[slot][lane] = stand_in_for(step, slot, lane);
}

void run_and_name_results(Step& step) {
  const Op& op = step.op;
  Symbols addresses{};
  if (!op.addresses.empty() && op.addresses[0].base >= 0) addresses = step.warp.symbols[op.addresses[0].base];
  Mask symbolic = 0;
  for (const Slot slot : op.in) {
    if (slot >= 0) symbolic |= lanes_where(step.lanes, [&](int lane) { return step.warp.symbols[slot][lane] != 0; });
  }
  Symbols hashes{};
  Symbols passed{};
  Mask passing = 0;
  const auto hash_inputs = [&] {
    hashes = hash_of_inputs(step);
    passing = find_passed_symbols(step, passed);
  };
  // Most results owe nothing to memory. Whether they need a hash is known afterwards, if the inputs are still there.
  const bool is_hashed =
      symbolic != 0 || op.gathering == Gathering::Aligned || std::ranges::find_first_of(op.out, op.in) != op.out.end();
  if (is_hashed) hash_inputs();
  step.machine.read_by_warp = 0;
  step.has_set_symbols = false;
  op.run(step);
  const auto is_unknown_result = [&](Slot slot) { return (step.warp.taints[slot].unknown & step.lanes) != 0; };
  if (!is_hashed && std::ranges::any_of(op.out, is_unknown_result)) hash_inputs();

  const bool has_own_symbols = step.has_set_symbols;
  if (op.gathering == Gathering::Aligned) {
    Symbol whole = step.machine.read_by_warp;
    for (const int lane : Lanes{step.lanes}) whole = symbol_of(whole, hashes[lane]);
    for (const int lane : Lanes{step.lanes}) hashes[lane] = symbol_of(whole, lane);
    symbolic = step.lanes;
  }
  for (std::size_t output = 0; output < op.out.size(); ++output) {
    const Slot slot = op.out[output];
    const Mask named = symbolic | step.warp.taints[slot].unknown;
    for (const int lane : Lanes{step.lanes}) {
      Symbol& symbol = step.warp.symbols[slot][lane];
      if (!has_own_symbols) {
        symbol = has_lane(passing, lane) ? symbol_from_byte(passed[lane], output * op.number / op.out.size() / 8)
                 : has_lane(named, lane) ? symbol_of(hashes[lane], output)
                                         : 0;
      }
      // Two threads may have come to one place only by luck.
      if (addresses[lane] != 0) symbol = symbol_of(identity_of(step, slot, lane), addresses[lane]);
    }
    supply_stand_ins(step, slot);
  }
}

}  // namespace

void run_traced(Step& step) { step.op.out.empty() ? step.op.run(step) : run_and_name_results(step); }

Symbol identity_of(const Step& step, Slot slot, int lane) {
  const Symbol symbol = step.symbol(slot, lane);
  return symbol != 0 ? symbol : symbol_of(0, step.row(slot)[lane] & low_bits(step.machine.paths->bits_of(slot)));
}

Symbol symbol_across(const Step& step, Slot slot) {
  if (!step.machine.traces || lanes_where(step.lanes, [&](int lane) { return step.symbol(slot, lane) != 0; }) == 0)
    return 0;
  Symbol whole = symbol_of(hash_of_op(step), step.lanes);
  for (const int lane : Lanes{step.lanes}) whole = symbol_of(whole, identity_of(step, slot, lane));
  return whole;
}

// A missing argument is asked for, and a shuffle from a lane that takes no part has no right value.
bool has_stand_in(const Machine& machine, Tag unknown) {
  const std::size_t number = unknown - kUnknown;
  return number < machine.origins.size() && machine.origins[number].parameter_bytes == 0 &&
         machine.program.ops[machine.origins[number].op].gathering != Gathering::Members;
}

}  // namespace fenceline::interpreter
