#include "analysis/lifting/lifting.h"

#include <algorithm>

namespace fenceline::lifting {

std::vector<LiftedKernel> lift(const std::string& output, const Architecture& architecture,
                               const std::vector<Signature>& signatures) {
  return architecture.is_amd() ? lift_amd(output, architecture.isa, signatures) : lift_ptx(output, signatures);
}

litmus::Test lifted_test(litmus::Test source, const std::vector<Signature>& signatures,
                         const std::vector<const LiftedKernel*>& kernels) {
  for (std::size_t index = 0; index < source.threads.size(); ++index) {
    const Signature& signature = signatures[index];
    const int results = static_cast<int>(signature.results.size());
    const int globals = static_cast<int>(signature.parameters.size());
    const int first_temporary = results == 0 ? 0 : std::ranges::max(signature.results) + 1;
    const auto rename_register = [&](int& number) {
      if (number != litmus::kNone)
        number = number < results ? signature.results[number] : number - results + first_temporary;
    };
    const auto rename_location = [&](int& slot) {
      if (slot != litmus::kNone)
        slot = slot < globals ? signature.parameters[slot] : signature.shared[slot - globals].location;
    };
    litmus::Thread& thread = source.threads[index];
    thread.initial_registers.clear();
    thread.code = kernels[index]->code;
    for (litmus::Instruction& instruction : thread.code) {
      rename_register(instruction.result);
      for (litmus::Operand& operand : instruction.operands) rename_register(operand.reg);
      for (int* slot : {&instruction.location, &instruction.source, &instruction.mbarrier}) rename_location(*slot);
    }
  }
  return source;
}

}  // namespace fenceline::lifting
