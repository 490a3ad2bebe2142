#include "analysis/interpreter/kernel_grid.h"

#include <algorithm>

#include "analysis/interpreter/flow.h"
#include "analysis/interpreter/special_registers.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

std::vector<bool> registers_read_by(const Program& program) {
  std::vector<bool> is_read(program.register_count);
  const auto note = [&](Slot slot) {
    if (slot > kSink) is_read[slot] = true;
  };
  for (const Op& op : program.ops) {
    note(op.guard);
    for (const Slot slot : op.in) note(slot);
    for (const AddressOperand& address : op.addresses) note(address.base);
  }
  for (const CallSite& call : program.calls) {
    for (const Passing& argument : call.arguments) note(argument.slot);
  }
  for (const Routine& routine : program.routines) {
    for (const Passing& result : routine.results) note(result.slot);
  }
  return is_read;
}

}  // namespace

KernelGrid::KernelGrid(const Program& program, const LaunchShape& shape)
    : Grid{.blocks = shape.grid.count(),
           .blocks_per_cluster = shape.cluster.count(),
           .threads_per_block = shape.block.count()},
      program_(program),
      shape_(shape) {
  for (const SpecialRegister& special : program.specials) {
    if (name_of(special).starts_with("%reserved_smem")) toolkit_bytes = kFirstSharedByte;
  }
  for (const NamedBytes& variable : program.shared_variables) shared_arrays.push_back(variable.offset);
  const std::vector<bool> is_read = registers_read_by(program);
  for (std::uint32_t index = 0; index < program.ops.size(); ++index) {
    const Op& decoded = op(index);
    OpTraits& traits = ops.emplace_back(OpTraits{decoded.order, decoded.scope});
    const std::string_view name = opcode(index);
    traits.waits_for_grid = name == "griddepcontrol.wait";
    if (decoded.category <= Category::Control) continue;
    traits.result_is_used = std::ranges::any_of(decoded.out, [&](Slot slot) { return is_read[slot]; });
    traits.follows_its_lanes = name.starts_with("tensormap.cp_fenceproxy");
    traits.signals_copies = name.starts_with("cp.async.mbarrier");
    if (decoded.category == Category::Barrier && decoded.in.size() > 1 && decoded.in[1] < 0) {
      const std::uint64_t threads = program.constants[~decoded.in[1]][0];
      traits.waits_for_block = threads == 0 || threads == std::uint64_t{warps_per_block()} * kWarpSize;
    }
    if (decoded.category == Category::Access &&
        (contains(name, ".bulk.") || name.starts_with("tcgen05.ld") || contains(name, "try_cancel")))
      stores_fed_by = [&program](std::uint32_t load) { return interpreter::stores_fed_by(program, load); };
  }
}

std::string_view KernelGrid::opcode(std::uint32_t op) const {
  const ptx::Instruction* instruction = program_.instruction_of(op);
  return instruction == nullptr ? std::string_view("ret") : instruction->opcode;
}

}  // namespace fenceline::interpreter
