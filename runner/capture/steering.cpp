#include "runner/capture/steering.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace fenceline::runner::capture {
namespace {

using ptx::Operand;

struct Descent {
  Sources pointers;  // the value may point into their memory
  Sources contents;  // it may depend on what their memory holds

  Descent& operator|=(const Descent& other) {
    pointers |= other.pointers;
    contents |= other.contents;
    return *this;
  }
  bool operator==(const Descent&) const = default;
};

// Follows values forward, in whatever order the instructions run. Shared and local memory are one cell.
class ContentsFlow {
 public:
  ContentsFlow(const ptx::Module& module, const ptx::Function& kernel)
      : module_(module), kernel_(kernel), registers_(kernel.register_bits.size()) {}

  Sources steering() {
    do {
      has_grown_ = false;
      for (const ptx::Instruction& instruction : kernel_.instructions) follow(instruction);
    } while (has_grown_);
    return steering_;
  }

 private:
  Descent of(std::span<const Operand> operands) const {
    Descent descent;
    for (const Operand& operand : operands) {
      descent |= of(operand.parts);
      const auto index = static_cast<std::size_t>(operand.index);
      if (operand.kind == Operand::Kind::Register) descent |= registers_[index];
      if (operand.kind == Operand::Kind::LocalVariable && index < kernel_.parameter_count)
        descent.pointers.set(source_of_parameter(index));
      if (operand.kind == Operand::Kind::ModuleVariable && module_.variables[index].space != ptx::Space::Shared)
        descent.pointers.set(kModuleVariables);
    }
    return descent;
  }

  void add(Descent& to, const Descent& more) {
    const Descent before = to;
    has_grown_ |= (to |= more) != before;
  }

  void define(const Operand& result, const Descent& descent) {
    if (result.kind == Operand::Kind::Register) add(registers_[result.index], descent);
    if (result.kind == Operand::Kind::Address) return;
    for (const Operand& part : result.parts) define(part, descent);
  }

  void follow(const ptx::Instruction& instruction) {
    const std::span<const Operand> operands = instruction.operands;
    const std::string_view stem = std::string_view(instruction.opcode).substr(0, instruction.opcode.find('.'));
    const bool has_address = std::ranges::count(operands, Operand::Kind::Address, &Operand::kind) != 0;
    const bool orders = stem.starts_with("bar") || stem == "brx" || stem == "mbarrier" || stem == "tensormap";
    const Descent guard = instruction.guard == ptx::kNone ? Descent{} : registers_[instruction.guard];
    if (has_address || orders || stem == "bra" || stem == "call" || operands.empty()) steering_ |= guard.contents;
    if (orders || stem == "cp") steering_ |= of(operands).contents;
    if (stem == "call") return follow_call(operands);
    if (has_address && !orders) return follow_access(instruction, stem);
    if (!operands.empty() && !orders) define(operands[0], of(operands.subspan(1)) |= guard);
  }

  void follow_call(std::span<const Operand> operands) {
    const auto callee = std::ranges::find(operands, Operand::Kind::Function, &Operand::kind);
    if (callee != operands.end() && !module_.functions[callee->index].has_body) return;
    steering_ |= on_chip_.pointers | on_chip_.contents | of(operands).pointers | of(operands).contents;
    steering_.set(kModuleVariables);
  }

  void follow_access(const ptx::Instruction& instruction, std::string_view stem) {
    const std::span<const Operand> operands = instruction.operands;
    Descent addresses;
    for (const Operand& operand : operands) {
      if (operand.kind == Operand::Kind::Address) addresses |= of(operand.parts);
    }
    steering_ |= addresses.contents;
    const bool is_global = contains(instruction.opcode, ".global") || contains(instruction.opcode, ".const");
    const bool is_on_chip = !is_global && (contains(instruction.opcode, ".shared") || stem == "tcgen05" ||
                                           contains(instruction.opcode, ".local"));
    // A pointer that is loaded counts with the memory that held it.
    Descent loaded = is_on_chip ? Descent{} : Descent{addresses.pointers, addresses.pointers};
    if (contains(instruction.opcode, ".param"))
      loaded = addresses.pointers.any() ? addresses : on_chip_;
    else if (!is_global)
      loaded |= on_chip_;
    if (stem == "cp") return add(on_chip_, loaded);
    if (!is_global && stem != "ld" && stem != "ldmatrix") add(on_chip_, of(operands.subspan(1)));
    define(operands[0], loaded);
  }

  const ptx::Module& module_;
  const ptx::Function& kernel_;
  std::vector<Descent> registers_;
  Descent on_chip_;
  Sources steering_;
  bool has_grown_ = false;
};

}  // namespace

Sources steering_sources(const ptx::Module& module, const ptx::Function& kernel) {
  return ContentsFlow(module, kernel).steering();
}

}  // namespace fenceline::runner::capture
