#include "analysis/recorded/kernel_code.h"

#include <algorithm>
#include <set>

#include "analysis/interpreter/flow.h"
#include "analysis/ptx/reader.h"
#include "analysis/recording/reader.h"
#include "support/error.h"

namespace fenceline::recorded {
namespace {

void add_variables_in(const std::vector<ptx::Operand>& operands, std::set<int>& variables) {
  for (const ptx::Operand& operand : operands) {
    if (operand.kind == ptx::Operand::Kind::ModuleVariable) variables.insert(operand.index);
    add_variables_in(operand.parts, variables);
  }
}

void note_what_it_uses(KernelCode& code) {
  std::set<int> variables;
  code.waits_for_grid = false;
  bool releases_early = false;
  const std::vector<bool> keeps_threads = interpreter::ops_that_keep_threads(code.program);
  for (std::uint32_t op = 0; op < code.program.ops.size(); ++op) {
    const ptx::Instruction* instruction = code.program.instruction_of(op);
    if (instruction == nullptr) continue;
    add_variables_in(instruction->operands, variables);
    const interpreter::Op& decoded = code.program.ops[op];
    code.polls |=
        keeps_threads[op] && decoded.category == interpreter::Category::Access && decoded.order != trace::Order::Weak;
    code.waits_for_grid |= instruction->opcode == "griddepcontrol.wait";
    releases_early |= instruction->opcode == "griddepcontrol.launch_dependents" && !code.waits_for_grid;
  }
  code.holds_back_dependents = code.waits_for_grid && !releases_early;
  for (const int variable : variables) code.variables.push_back(code.module->variables[variable].name);
}

}  // namespace

const interpreter::Influence& KernelCode::influence(const interpreter::ParameterPointers& pointers) {
  const auto [known, is_new] = influences_.try_emplace(pointers);
  if (is_new) known->second = interpreter::influence_on(program, pointers);
  return known->second;
}

KernelCode& KernelCodes::of(const recording::Launch& launch, bool is_wanted) {
  const recording::Module& module = modules_[launch.module];
  const auto [known, is_new] = kernels_.try_emplace({module.ptx.empty() ? module.library : module.ptx, launch.kernel});
  KernelCode& code = known->second;
  if (!is_new) return code;
  code.name = launch.kernel;
  code.library = module.library;
  code.ptx = module.ptx;
  if (is_wanted && !code.ptx.empty()) read(code);
  return code;
}

// A library may hold PTX for only some of its kernels.
void KernelCodes::read(KernelCode& code) try {
  std::shared_ptr<const ptx::Module>& module = read_[code.ptx];
  if (module == nullptr) {
    const std::string name = code.library.empty() ? "a module" : code.library;
    module =
        std::make_shared<ptx::Module>(ptx::read_module(recording::read_blob(folder_, code.ptx), name + " (as PTX)"));
  }
  const auto kernel = std::ranges::find(module->functions, code.name, &ptx::Function::name);
  if (kernel == module->functions.end() || !kernel->is_kernel || !kernel->has_body) return;
  interpreter::Memory scratch;
  code.program = interpreter::link(*module, *kernel, interpreter::load_variables(*module, scratch));
  code.module = module;
  note_what_it_uses(code);
} catch (const InputError& error) {
  code.flaw = error.what();
}

}  // namespace fenceline::recorded
