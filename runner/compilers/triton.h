// Triton, run by a Python that has it, in processes of its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/lifting/architecture.h"
#include "runner/compilers/compiler.h"
#include "support/files.h"

namespace fenceline::runner {

class Triton {
 public:
  // Throws Unavailable if that Python cannot be run, or has no Triton that compiles for the architecture.
  Triton(std::string python, const CompilerChoice& choice, bool assembles = true);

  // Each is a file as triton_driver.py takes it, and gets its PTX and launch beside it. The outputs of the results are
  // empty. Safe to call from several threads.
  std::vector<Compilation> compile(const std::vector<std::filesystem::path>& programs) const;

  const std::filesystem::path& driver() const { return driver_; }
  const lifting::Architecture& architecture() const { return architecture_; }
  const std::string& version() const { return version_; }

 private:
  Compilation compile_empty_program() const;

  std::string python_;
  std::vector<std::string> environment_;
  lifting::Architecture architecture_;
  double timeout_seconds_;
  TemporaryFolder folder_;
  std::filesystem::path driver_;
  std::string version_;
};

}  // namespace fenceline::runner
