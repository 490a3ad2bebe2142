// call and ret. Each function has registers of its own, which are saved only if it is entered again.
#include <fmt/core.h>
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/externals.h"
#include "analysis/interpreter/ops/printing.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

constexpr std::size_t kDeepestCall = 1024;
constexpr std::size_t kMostAllocations = 1 << 20;

Place frame_place(const Step& step, int lane, const Routine& routine) {
  return local_place(std::uint64_t{step.warp.number} * kWarpSize + lane, step.row(routine.frame)[lane]);
}

// Values on their way from one function to another. Those in a frame stay there until they are delivered.
struct Parcel {
  Word word;
  Place place = 0;
  std::uint32_t bytes = 0;
};

using Parcels = boost::container::small_vector<Parcel, 8>;

Parcels collect_parcels(Step& step, int lane, const Routine& routine, const std::vector<Passing>& passings) {
  Parcels parcels;
  for (const Passing& passing : passings) {
    Parcel& parcel = parcels.emplace_back();
    if (!passing.in_frame) {
      parcel.word = step.word(passing.slot, lane);
      continue;
    }
    parcel.place = frame_place(step, lane, routine) + passing.offset;
    parcel.bytes = passing.bytes;
    const auto bytes = std::as_writable_bytes(std::span(&parcel.word.bits, 1));
    parcel.word.tag =
        step.machine.memory.read(parcel.place, bytes.first(std::min<std::size_t>(passing.bytes, bytes.size())));
    if (step.machine.traces) parcel.word.symbol = step.machine.memory.symbol_at(parcel.place, passing.bytes);
  }
  return parcels;
}

void deliver_parcels(Step& step, int lane, const Routine& routine, const std::vector<Passing>& passings,
                     const Parcels& parcels) {
  for (std::size_t at = 0; at < std::min(passings.size(), parcels.size()); ++at) {
    const Passing& passing = passings[at];
    const Parcel& parcel = parcels[at];
    const Place place = frame_place(step, lane, routine) + passing.offset;
    if (!passing.in_frame) {
      step.set(passing.slot, lane, parcel.word);
    } else if (parcel.place != 0) {
      step.machine.memory.copy(place, parcel.place, std::min(passing.bytes, parcel.bytes));
    } else if (passing.bytes == 4 || passing.bytes == 8) {
      step.machine.memory.store(place, static_cast<int>(passing.bytes), parcel.word);
    } else {
      const auto bytes = std::as_bytes(std::span(&parcel.word.bits, 1));
      step.machine.memory.write(place, bytes.first(std::min<std::size_t>(passing.bytes, bytes.size())),
                                parcel.word.tag);
    }
  }
}

// The result is not known, but is the same for the same arguments.
Word call_harmless(Step& step, int lane, const ptx::Function& function, const SideResults& side,
                   const Parcels& arguments) {
  const std::size_t values = arguments.size() - std::min(side.pointers, arguments.size());
  Word result{0, step.unknown_here(), symbol_of(std::hash<std::string>()(function.name), 0)};
  for (std::size_t at = 0; at < arguments.size() && has_lane(step.lanes, lane); ++at) {
    const Word& argument = arguments[at].word;
    if (at < values) {
      result.symbol = symbol_of(result.symbol, argument.symbol != 0 ? argument.symbol : argument.bits);
    } else if (const Place place = step.locate(lane, Space::Generic, argument, side.bytes, side.bytes, true)) {
      step.machine.memory.store(place, side.bytes, {0, result.tag, symbol_of(result.symbol, at)});
      step.observe(bit_of(lane), {.writes = true}, place, side.bytes);
    }
  }
  return result;
}

void call_external(Step& step, Mask lanes, const ptx::Function& function) {
  const CallSite& site = step.machine.program.calls[step.op.number];
  const Routine& caller = step.machine.program.routines[site.caller];
  if (is_failed_assertion(function)) return step.halt(lanes, Halt::Cause::Trap, std::string(kFailedAssertion));
  const std::optional<SideResults> side = as_harmless(function);
  if (!side && function.name != "malloc") {
    return step.halt(lanes, Halt::Cause::UnknownInstruction,
                     fmt::format("the function {} has no body here; link it in", function.name));
  }
  Memory& memory = step.machine.memory;
  for (const int lane : Lanes{lanes}) {
    Word result;
    const Parcels arguments = collect_parcels(step, lane, caller, site.arguments);
    if (step.machine.schedule.simulates && function.name == "vprintf" && arguments.size() == 2) {
      result = print_formatted(step, lane, arguments[0].word, arguments[1].word);
    } else if (side) {
      result = call_harmless(step, lane, function, *side, arguments);
    } else if (memory.regions().size() < kMostAllocations) {
      result.bits = memory.add_region({.name = "memory from malloc"});
    }
    deliver_parcels(step, lane, caller, site.results, {Parcel{result}});
  }
}

void enter_routine(Step& step, Mask lanes, int number) {
  const Program& program = step.machine.program;
  const CallSite& site = program.calls[step.op.number];
  const Routine& caller = program.routines[site.caller];
  const Routine& callee = program.routines[number];
  step.warp.stacks.resize(kWarpSize);
  for (const int lane : Lanes{lanes}) {
    std::vector<CallFrame>& stack = step.warp.stacks[lane];
    const std::uint64_t frame = step.row(caller.frame)[lane] + caller.frame_bytes + step.row(caller.stack_bytes)[lane];
    if (stack.size() == kDeepestCall || frame + callee.frame_bytes > kMostLocalBytes) {
      step.halt(bit_of(lane), Halt::Cause::Budget, "calls are nested over 1024 deep, or need over 512 KiB of stack");
      continue;
    }
    CallFrame entered{step.index, number};
    if (std::ranges::count(stack, number, &CallFrame::routine) != 0) {
      for (Slot slot = callee.frame; slot < callee.end_of_registers; ++slot)
        entered.saved_registers.push_back(step.word(slot, lane));
    }
    stack.push_back(std::move(entered));
    const Parcels arguments = collect_parcels(step, lane, caller, site.arguments);
    step.set(callee.frame, lane, {frame});
    if (callee.stack_bytes != kZero) step.set(callee.stack_bytes, lane, {});
    step.warp.local_end = std::max<std::uint32_t>(step.warp.local_end, frame + callee.frame_bytes);
    deliver_parcels(step, lane, callee, callee.parameters, arguments);
  }
  if ((lanes & step.lanes) != 0) step.warp.jump(lanes & step.lanes, callee.entry);
}

void run_call(Step& step) {
  step.need_known_inputs("which function is called");
  const Program& program = step.machine.program;
  const auto function_of = [&](int lane) { return step.in(0)[lane] - kCodeWindow; };
  for_each_group(step.lanes, function_of, [&](Mask group) {
    const std::uint64_t function = function_of(first_lane(group));
    if (function >= program.module->functions.size() || program.module->functions[function].is_kernel) {
      return step.halt(group, Halt::Cause::UnknownValue, "the pointer that is called is to no function of this module");
    }
    const int routine = program.routine_of_function[function];
    routine == ptx::kNone ? call_external(step, group, program.module->functions[function])
                          : enter_routine(step, group, routine);
  });
}

std::vector<Passing> decode_passings(Decoder& decoder, const ptx::Operand& list, bool are_results) {
  std::vector<Passing> passings;
  for (const ptx::Operand& operand : list.parts) {
    if (operand.kind != ptx::Operand::Kind::LocalVariable) {
      const Slot slot = decoder.slot_of(operand);
      if (are_results && operand.kind != ptx::Operand::Kind::Register)
        decoder.malformed("must put its results in registers or .param variables");
      passings.push_back({.slot = slot});
      continue;
    }
    const AddressOperand address = decoder.address_of(operand);
    if (address.space != Space::Local || operand.bits != 0) throw Unmodelled{};
    passings.push_back({true, kZero, static_cast<std::uint32_t>(address.offset),
                        static_cast<std::uint32_t>(decoder.function().variables[operand.index].bytes)});
  }
  return passings;
}

std::uint32_t leave_routine(Step& step, int lane) {
  const Program& program = step.machine.program;
  const CallFrame frame = std::move(step.warp.stacks[lane].back());
  step.warp.stacks[lane].pop_back();
  const Routine& callee = program.routines[frame.routine];
  const CallSite& site = program.calls[program.ops[frame.call].number];
  const Parcels results = collect_parcels(step, lane, callee, callee.results);
  Slot slot = callee.frame;
  for (const Word& saved : frame.saved_registers) step.set(slot++, lane, saved);
  deliver_parcels(step, lane, program.routines[site.caller], site.results, results);
  return frame.call + 1;
}

}  // namespace

void decode_call(Decoder& decoder) {
  decoder.take("uni");
  const auto is_list = [&](std::size_t index) {
    return index < decoder.operand_count() && decoder.operand(index).kind == ptx::Operand::Kind::List;
  };
  CallSite site{.caller = decoder.routine()};
  std::size_t next = 0;
  if (is_list(next)) site.results = decode_passings(decoder, decoder.operand(next++), true);
  decoder.source(next++);
  if (is_list(next)) site.arguments = decode_passings(decoder, decoder.operand(next), false);
  std::vector<CallSite>& calls = decoder.layout().program().calls;
  decoder.op.number = calls.size();
  calls.push_back(std::move(site));
  decoder.op.run = run_call;
}

void run_return(Step& step) {
  if (step.op.function == step.machine.program.routines[0].function)
    return step.machine.exit_lanes(step.warp, step.actor());
  PerLane<std::uint32_t> targets{};
  for (const int lane : Lanes{step.lanes}) targets[lane] = leave_routine(step, lane);
  for_each_group(
      step.lanes, [&](int lane) { return targets[lane]; },
      [&](Mask group) { step.warp.jump(group, targets[first_lane(group)]); });
}

}  // namespace fenceline::interpreter
