// Branches, the end of a thread, and hints.
#include <fmt/core.h>
#include <array>
#include <cstdint>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

void branch_to(Step& step, Mask lanes, std::uint32_t target) {
  step.warp.jump(lanes, target);
  if (target <= step.index && (step.warp.polled & lanes) != 0)
    pause_spinning(step.machine, step.warp, step.actor(lanes));
}

void decode_branch(Decoder& decoder) {
  decoder.take("uni");
  decoder.need_operands(1, 1);
  decoder.op.number = decoder.op_at(decoder.label(decoder.operand(0)));
  decoder.op.run = run_branch;
}

void decode_indexed_branch(Decoder& decoder) {
  decoder.take("uni");
  decoder.need_operands(2, 2);
  decoder.source(0);
  std::vector<std::uint32_t> targets;
  for (const int label : decoder.label(decoder.operand(1)).targets)
    targets.push_back(decoder.op_at(decoder.function().labels[label]));
  std::vector<std::vector<std::uint32_t>>& tables = decoder.layout().program().jump_tables;
  decoder.op.number = tables.size();
  tables.push_back(std::move(targets));
  decoder.op.run = run_indexed_branch;
}

template <Handler kHandler>
void decode_bare_control(Decoder& decoder) {
  decoder.take("uni");
  decoder.need_operands(0, 0);
  decoder.op.run = kHandler;
}

void run_exit(Step& step) { step.machine.exit_lanes(step.warp, step.actor()); }

void run_trap(Step& step) {
  step.halt(step.lanes, Halt::Cause::Trap, "the kernel traps with this launch and these inputs");
}

void run_grid_wait(Step& step) {
  if (step.machine.observer != nullptr) step.machine.observer->grid_waited(step.actor());
}

}  // namespace

void run_branch(Step& step) { branch_to(step, step.lanes, step.op.number); }

void run_indexed_branch(Step& step) {
  step.halt_unknown(step.taint_of_inputs(), "a branch");
  open_fork(step, step.op.in[0]);
  const std::vector<std::uint32_t>& targets = step.machine.program.jump_tables[step.op.number];
  const auto choice_of = [&](int lane) { return static_cast<std::uint32_t>(step.in(0)[lane]); };
  for_each_group(step.lanes, choice_of, [&](Mask group) {
    const std::uint32_t choice = choice_of(first_lane(group));
    if (choice < targets.size()) return branch_to(step, group, targets[choice]);
    step.halt(group, Fault::Kind::InvalidAccess,
              fmt::format("has index {} for a list of {} targets", choice, targets.size()));
  });
}

void decode_nothing(Decoder& decoder) {
  decoder.drop_qualifiers();
  decoder.op.run = [](Step& /*step*/) {};
}

void run_unmodelled(Step& step) {
  step.halt(step.lanes, Halt::Cause::UnknownInstruction,
            fmt::format("{} is not modelled", step.machine.program.instruction_of(step.index)->opcode.substr(0, 200)));
}

OpcodeFamily control_opcodes() {
  constexpr std::string_view kTraps = "A thread that gets here makes the verdict `inconclusive`.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"bra", decode_branch, Category::Control},
      {"brx.idx", decode_indexed_branch, Category::Control},
      {"ret", decode_bare_control<run_return>, Category::Control},
      {"exit", decode_bare_control<run_exit>, Category::Control},
      {"call", decode_call, Category::Control, Fidelity::Exact,
       "Indirect and recursive too. Of external functions: the math library (its results are unknown), `vprintf` "
       "(prints only in the stand-in), `malloc`, `free` and "
       "`__assertfail`."},
      {"trap", decode_bare_control<run_trap>, Category::Control, Fidelity::Exact, kTraps},
      {"brkpt", decode_bare_control<run_trap>, Category::Control, Fidelity::Exact, kTraps},
      {"griddepcontrol.wait", decode_bare_control<run_grid_wait>, Category::Synchronization},
      {"setmaxnreg", decode_register_change, Category::Control, Fidelity::Exact,
       "The block's pool follows from `.maxnreg`, or from `.minnctapersm` and the block's size."},
      {"griddepcontrol.launch_dependents", decode_nothing, Category::Compute, Fidelity::NoEffect},
      {"nanosleep", decode_nothing, Category::Compute, Fidelity::NoEffect},
      {"pmevent", decode_nothing, Category::Compute, Fidelity::NoEffect},
  });
  return {"Control", kOpcodes};
}

}  // namespace fenceline::interpreter
