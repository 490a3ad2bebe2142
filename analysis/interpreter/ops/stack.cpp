// alloca and the stack pointer. The stack grows upwards here, from the end of the function's frame.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint64_t kStackAlignment = 16;

const Routine& routine_of(const Step& step) {
  const Program& program = step.machine.program;
  return program.routines[program.routine_of_function[step.op.function]];
}

std::uint64_t end_of_frame(const Step& step, int lane) {
  return step.row(routine_of(step).frame)[lane] + routine_of(step).frame_bytes;
}

std::uint64_t stack_top(const Step& step, int lane) {
  return end_of_frame(step, lane) + step.row(routine_of(step).stack_bytes)[lane];
}

void set_stack_top(Step& step, int lane, std::uint64_t top) {
  if (top > kMostLocalBytes)
    return step.halt(bit_of(lane), Fault::Kind::InvalidAccess,
                     "needs more than the 512 KiB of stack that a thread can have");
  step.warp.registers[routine_of(step).stack_bytes][lane] = top - end_of_frame(step, lane);
}

// `number` is the alignment.
void run_alloca(Step& step) {
  step.need_known_inputs("how much stack is taken");
  const auto aligned = [](std::uint64_t bytes, std::uint64_t unit) { return (bytes + unit - 1) / unit * unit; };
  for (const int lane : Lanes{step.lanes}) {
    const std::uint64_t start = aligned(stack_top(step, lane), step.op.number);
    const std::uint64_t bytes = std::min<std::uint64_t>(step.op.type.extend(step.in(0)[lane]), kMostLocalBytes + 1);
    set_stack_top(step, lane, aligned(start + bytes, kStackAlignment));
    step.set(step.op.out[0], lane, {start});
  }
}

void decode_alloca(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  decoder.need_operands(2, 3);
  decoder.result(0);
  decoder.source(1);
  const std::uint64_t alignment = decoder.operand_count() == 3 ? decoder.immediate(2) : kStackAlignment;
  if (!std::has_single_bit(alignment) || alignment > 1 << 23)
    decoder.malformed("takes a power of two up to 2^23 as its alignment");
  decoder.op.number = alignment;
  decoder.op.run = run_alloca;
}

void decode_stack_save(Decoder& decoder) {
  decoder.need_type();
  decoder.plain_operands(0);
  decoder.op.run = [](Step& step) {
    for (const int lane : Lanes{step.lanes}) step.set(step.op.out[0], lane, {stack_top(step, lane)});
  };
}

void run_stack_restore(Step& step) {
  step.need_known_inputs("the stack pointer");
  for (const int lane : Lanes{step.lanes}) {
    const std::uint64_t top = step.op.type.extend(step.in(0)[lane]);
    if (top < end_of_frame(step, lane)) {
      step.halt(bit_of(lane), Fault::Kind::InvalidAccess, "has a value that no stacksave of its function gave");
    } else {
      set_stack_top(step, lane, top);
    }
  }
}

void decode_stack_restore(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  decoder.need_operands(1, 1);
  decoder.source(0);
  decoder.op.run = run_stack_restore;
}

}  // namespace

OpcodeFamily stack_opcodes() {
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"alloca", decode_alloca, Category::Control},
      {"stacksave", decode_stack_save, Category::Control},
      {"stackrestore", decode_stack_restore, Category::Control},
  });
  return {"The stack", kOpcodes};
}

}  // namespace fenceline::interpreter
