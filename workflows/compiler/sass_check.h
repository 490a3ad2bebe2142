// Assembles a compiler's PTX, and compares each kernel with its SASS.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/lifting/lifting.h"
#include "runner/compilers/compiler.h"

namespace fenceline::workflows {

struct SassFinding {
  bool checked = false;
  std::string fault;
  std::string obstacle;  // ptxas or nvdisasm failed on what they should take
  std::string listing;   // for a fault
};

class SassCheck {
 public:
  struct Kernel {
    std::string name;
    const lifting::LiftedKernel* lifted = nullptr;
    SassFinding* finding = nullptr;  // to be filled in
  };

  // If it is not wanted, or the target is AMD's, it does nothing.
  SassCheck(const runner::Compiler& compiler, bool is_wanted);

  // Returns why SASS cannot be checked on this machine, if it cannot. Safe to call from several threads.
  std::string operator()(const std::string& ptx, int level, const std::vector<Kernel>& kernels) const;

 private:
  const runner::Compiler& compiler_;
  bool is_wanted_;
  std::optional<std::filesystem::path> ptxas_;
  std::optional<std::filesystem::path> nvdisasm_;
};

}  // namespace fenceline::workflows
