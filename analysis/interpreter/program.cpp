#include "analysis/interpreter/program.h"

#include <algorithm>
#include <iterator>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/layout.h"
#include "analysis/interpreter/opcodes.h"

namespace fenceline::interpreter {
namespace {

bool try_decoding(Layout& layout, int routine, const ptx::Instruction& instruction, const Opcode& row, Op& op) {
  Op decoded = op;
  decoded.category = row.category;
  try {
    Decoder decoder(layout, routine, instruction, std::string_view(instruction.opcode).substr(row.name.size()),
                    decoded);
    row.decode(decoder);
    if (decoder.has_qualifiers_left()) return false;
  } catch (const Unmodelled&) {
    return false;
  }
  op = std::move(decoded);
  return true;
}

void decode(Layout& layout, int routine, const ptx::Instruction& instruction, Op& op) {
  if (instruction.guard != ptx::kNone) op.guard = layout.slot_of(routine, instruction.guard);
  op.guard_negated = instruction.guard_negated;
  const Opcode* row = find_opcode(instruction.opcode);
  if (row != nullptr && try_decoding(layout, routine, instruction, *row, op)) return;
  if (row != nullptr && row->category <= Category::Move &&
      try_decoding(layout, routine, instruction, {row->name, decode_unknown_result}, op)) {
    return;
  }
  op.category = Category::Control;
  op.run = run_unmodelled;
}

void relocate(const ptx::Module& module, const std::vector<Place>& addresses, Place base,
              const ptx::Relocation& relocation, Memory& memory) {
  const ptx::Operand& target = relocation.target;
  std::uint64_t address = target.bits;
  if (target.kind == ptx::Operand::Kind::Function) address += kCodeWindow + target.index;
  if (target.kind == ptx::Operand::Kind::ModuleVariable && module.variables[target.index].space != Space::Shared) {
    address += addresses[target.index];
  }
  const auto bytes = std::as_bytes(std::span(&address, 1));
  memory.write(base + relocation.offset,
               relocation.only_byte == ptx::kNone ? bytes : bytes.subspan(relocation.only_byte, 1), 0);
}

}  // namespace

const ptx::Instruction* Program::instruction_of(std::uint32_t op) const {
  const std::vector<ptx::Instruction>& instructions = module->functions[ops[op].function].instructions;
  return static_cast<std::size_t>(ops[op].instruction) < instructions.size() ? &instructions[ops[op].instruction]
                                                                             : nullptr;
}

SourcePosition Program::position_of(std::uint32_t op) const {
  if (const ptx::Instruction* instruction = instruction_of(op)) return module->position_of(*instruction);
  const ptx::Function& function = module->functions[ops[op].function];
  return {module->file, function.instructions.empty() ? function.line : function.instructions.back().line};
}

const NamedBytes& Program::shared_variable_at(std::uint64_t offset) const {
  return *std::prev(
      std::ranges::upper_bound(shared_variables.begin() + 1, shared_variables.end(), offset, {}, &NamedBytes::offset));
}

std::vector<Place> load_variables(const ptx::Module& module, Memory& memory) {
  std::vector<Place> addresses(module.variables.size());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const ptx::Variable& variable = module.variables[index];
    if (variable.space != Space::Global && variable.space != Space::Const) continue;
    addresses[index] = memory.add_region({.name = variable.name,
                                          .bytes = variable.bytes == 0 ? kLargestRegion : variable.bytes,
                                          .is_constant = variable.space == Space::Const,
                                          .is_variable = true});
    // The host, or an earlier launch, sets such a variable.
    if (variable.initial.empty() && variable.relocations.empty()) memory.leave_to_guess(addresses[index]);
  }
  initialize_variables(module, addresses, memory);
  return addresses;
}

void initialize_variables(const ptx::Module& module, const std::vector<Place>& addresses, Memory& memory) {
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (addresses[index] == 0) continue;
    const Place base = memory.place_of(addresses[index]);
    memory.write(base, module.variables[index].initial, 0);
    for (const ptx::Relocation& relocation : module.variables[index].relocations)
      relocate(module, addresses, base, relocation, memory);
  }
}

Program link(const ptx::Module& module, const ptx::Function& kernel, const std::vector<Place>& variables) {
  Program program{.module = &module, .kernel = &kernel};
  Layout layout(program, variables);
  for (int routine = static_cast<int>(program.routines.size()); routine-- > 0;) {
    const int function = program.routines[routine].function;
    int number = 0;
    for (const ptx::Instruction& instruction : module.functions[function].instructions) {
      decode(layout, routine, instruction, program.ops.emplace_back(Op{.function = function, .instruction = number++}));
    }
    program.ops.push_back(
        {.run = run_return, .category = Category::Control, .function = function, .instruction = number});
  }
  return program;
}

}  // namespace fenceline::interpreter
