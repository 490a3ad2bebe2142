#include "analysis/interpreter/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/interpreter/special_registers.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint32_t kMostParameterBytes = 32764;
constexpr std::uint32_t kDynamicSharedAlignment = 1024;
constexpr std::uint32_t kFrameAlignment = 128;

std::uint64_t round_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

bool mentions(const ptx::Function& function, std::string_view word) {
  return std::ranges::any_of(function.instructions,
                             [&](const ptx::Instruction& instruction) { return contains(instruction.opcode, word); });
}

bool is_dynamic(const ptx::Variable& variable) { return variable.bytes == 0; }

}  // namespace

Layout::Layout(Program& program, const std::vector<Place>& variables)
    : program_(program), module_(*program.module), variables_(variables), used_variables_(variables.size()) {
  constant(0);
  find_reachable();
  for (const Routine& routine : program_.routines) {
    const ptx::Function& function = module_.functions[routine.function];
    program_.cancels_clusters |= mentions(function, "try_cancel");
    if (program_.odd_block_bit == kZero && mentions(function, "cta_group::2"))
      program_.odd_block_bit = program_.register_count++;
  }
  place_shared_variables();
  place_parameters();
  std::uint32_t entry = 0;
  for (std::size_t number = program_.routines.size(); number-- > 0;) {
    place_routine(number);
    program_.routines[number].entry = entry;
    entry += module_.functions[program_.routines[number].function].instructions.size() + 1;
  }
  program_.ops.reserve(entry);
}

void Layout::reach(int function) {
  if (program_.routine_of_function[function] != ptx::kNone || !module_.functions[function].has_body) return;
  if (module_.functions[function].is_kernel && !program_.routines.empty()) return;
  program_.routine_of_function[function] = static_cast<int>(program_.routines.size());
  program_.routines.push_back({.function = function});
  frames_.push_back({.variables = std::vector<std::uint64_t>(module_.functions[function].variables.size())});
}

void Layout::visit(const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::Function) reach(operand.index);
  if (operand.kind == ptx::Operand::Kind::ModuleVariable) used_variables_[operand.index] = true;
  for (const ptx::Operand& part : operand.parts) visit(part);
}

void Layout::find_reachable() {
  program_.routine_of_function.assign(module_.functions.size(), ptx::kNone);
  reach(static_cast<int>(program_.kernel - module_.functions.data()));
  for (const ptx::Variable& variable : module_.variables) {
    for (const ptx::Relocation& relocation : variable.relocations) visit(relocation.target);
  }
  for (std::size_t next = 0; next < program_.routines.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    for (const ptx::Instruction& instruction : module_.functions[program_.routines[next].function].instructions) {
      for (const ptx::Operand& operand : instruction.operands) visit(operand);
    }
  }
}

std::uint32_t Layout::place_shared(const ptx::Variable& variable) {
  const std::uint64_t offset = round_up(kFirstSharedByte + program_.static_shared_bytes, variable.alignment);
  if (offset + variable.bytes > kFirstSharedByte + kMostSharedBytes) {
    throw InputError({module_.file, variable.line}, "the shared variables need more than the 227 KiB that a block has");
  }
  program_.static_shared_bytes = offset + variable.bytes - kFirstSharedByte;
  program_.shared_variables.push_back(
      {variable.name, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(variable.bytes)});
  return offset;
}

void Layout::place_shared_variables() {
  std::vector<std::uint64_t*> dynamic;
  std::string dynamic_name = "dynamic shared memory";
  const auto place = [&](const ptx::Variable& variable, std::uint64_t& address) {
    if (variable.space != Space::Shared) return;
    if (!is_dynamic(variable)) {
      address = place_shared(variable);
      return;
    }
    dynamic.push_back(&address);
    dynamic_name = variable.name;
  };
  for (std::size_t index = 0; index < variables_.size(); ++index) {
    if (used_variables_[index]) place(module_.variables[index], variables_[index]);
  }
  for (std::size_t routine = 0; routine < frames_.size(); ++routine) {
    const std::vector<ptx::Variable>& own = module_.functions[program_.routines[routine].function].variables;
    for (std::size_t index = 0; index < own.size(); ++index) place(own[index], frames_[routine].variables[index]);
  }
  program_.dynamic_shared_offset = round_up(kFirstSharedByte + program_.static_shared_bytes, kDynamicSharedAlignment);
  program_.has_dynamic_shared = !dynamic.empty();
  for (std::uint64_t* address : dynamic) *address = program_.dynamic_shared_offset;
  program_.shared_variables.push_back({dynamic_name, program_.dynamic_shared_offset, kMostSharedBytes});
}

void Layout::place_parameters() {
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < program_.kernel->parameter_count; ++index) {
    const ptx::Variable& parameter = program_.kernel->parameter(index);
    const std::uint64_t offset = round_up(end, parameter.alignment);
    end = offset + parameter.bytes;
    if (end > kMostParameterBytes) {
      throw InputError({module_.file, parameter.line}, "a kernel's parameters may take at most 32764 bytes");
    }
    program_.parameters.push_back(
        {parameter.name, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(parameter.bytes)});
    frames_[0].variables[index] = region_base(kParameterRegion) + offset;
  }
}

void Layout::place_routine(std::size_t number) {
  Routine& routine = program_.routines[number];
  Frame& frame = frames_[number];
  const ptx::Function& function = module_.functions[routine.function];
  if (!function.is_kernel) routine.frame = program_.register_count++;
  for (const std::uint8_t bits : function.register_bits) {
    frame.registers.push_back(program_.register_count);
    program_.register_count += bits > 64 ? 2 : 1;
  }
  if (mentions(function, "alloca.") || mentions(function, "stackrestore"))
    routine.stack_bytes = program_.register_count++;
  routine.end_of_registers = program_.register_count;

  std::uint64_t end = 0;
  for (std::size_t index = function.is_kernel ? function.parameter_count : 0; index < function.variables.size();
       ++index) {
    const ptx::Variable& variable = function.variables[index];
    Passing passing;
    if (variable.register_index != ptx::kNone) {
      passing.slot = frame.registers[variable.register_index];
    } else if (variable.space == Space::Local || variable.space == Space::Param) {
      frame.variables[index] = round_up(end, variable.alignment);
      end = frame.variables[index] + variable.bytes;
      if (end > kMostLocalBytes) {
        throw InputError({module_.file, variable.line}, "a thread has at most 512 KiB of local memory");
      }
      passing = {true, kZero, static_cast<std::uint32_t>(frame.variables[index]),
                 static_cast<std::uint32_t>(variable.bytes)};
    }
    if (index < function.result_count + function.parameter_count) {
      (index < function.result_count ? routine.results : routine.parameters).push_back(passing);
    }
  }
  routine.frame_bytes = round_up(end, kFrameAlignment);
}

Slot Layout::constant(std::uint64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits, ~static_cast<Slot>(program_.constants.size()));
  if (is_new) program_.constants.emplace_back().fill(bits);
  return entry->second;
}

Slot Layout::carry() {
  if (carry_ == kSink) carry_ = program_.register_count++;
  return carry_;
}

Slot Layout::special(const std::string& name) {
  std::optional<SpecialRegister> wanted = special_register_named(name);
  if (!wanted) throw Unmodelled{};
  for (const SpecialRegister& known : program_.specials) {
    if (known.kind == wanted->kind && known.axis == wanted->axis) return known.slot;
  }
  wanted->slot = program_.register_count++;
  return program_.specials.emplace_back(*wanted).slot;
}

AddressOperand Layout::address_of(int routine, const ptx::Operand& variable) {
  if (variable.kind == ptx::Operand::Kind::ModuleVariable) {
    const Space space = module_.variables[variable.index].space;
    if (space == Space::Local || space == Space::Param) throw Unmodelled{};
    return {space == Space::Shared ? program_.odd_block_bit : kZero, variables_[variable.index] + variable.bits, space};
  }
  const ptx::Function& function = module_.functions[program_.routines[routine].function];
  const Space space = function.variables[variable.index].space;
  const std::uint64_t address = frames_[routine].variables[variable.index] + variable.bits;
  if (space == Space::Global || space == Space::Const) throw Unmodelled{};
  const bool is_kernel_parameter =
      function.is_kernel && static_cast<std::size_t>(variable.index) < function.parameter_count;
  if (space == Space::Shared) return {program_.odd_block_bit, address, space};
  if (is_kernel_parameter) return {kZero, address, space};
  return {program_.routines[routine].frame, address, Space::Local};
}

}  // namespace fenceline::interpreter
