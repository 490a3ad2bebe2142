#include "workflows/compiler/sass_check.h"

#include <fmt/core.h>

#include "analysis/lifting/sass.h"
#include "runner/cuda/assembler.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace fenceline::workflows {

SassCheck::SassCheck(const runner::Compiler& compiler, bool is_wanted)
    : compiler_(compiler),
      is_wanted_(is_wanted && !compiler.architecture().is_amd()),
      ptxas_(compiler.find_tool("ptxas")),
      nvdisasm_(compiler.find_tool("nvdisasm")) {}

std::string SassCheck::operator()(const std::string& ptx, int level, const std::vector<Kernel>& kernels) const {
  if (!is_wanted_ || kernels.empty()) return "";
  if (!ptxas_ || !nvdisasm_) return fmt::format("{} was not found", ptxas_ ? "nvdisasm" : "ptxas");
  const TemporaryFolder folder;
  const std::string input = (folder.path() / "kernels.ptx").string();
  write_file(input, lifting::with_origins_as_lines(ptx));
  ProcessResult result = run_process({ptxas_->string(), "-lineinfo", fmt::format("-O{}", level),
                                      "-arch=" + compiler_.architecture().name, input, "-o", input + ".cubin"},
                                     compiler_.timeout_seconds());
  const bool assembled = result.status == 0;
  if (assembled) result = runner::cuda::run_nvdisasm(*nvdisasm_, input + ".cubin", compiler_.timeout_seconds());
  std::string complaint =
      fmt::format("{}: {}", assembled ? "nvdisasm" : "ptxas",
                  result.timed_out ? "it did not finish" : runner::Compilation{.messages = result.err}.complaint());
  // Tools of another release than the compiler's say nothing about it.
  if (result.status != 0 &&
      (assembled || contains(result.err, "Unsupported .version") || contains(result.err, "gpu-name")))
    return complaint;
  lifting::Disassembly disassembly = lifting::read_disassembly(result.out);
  for (const Kernel& kernel : kernels) {
    SassFinding& finding = *kernel.finding;
    const lifting::Sass& sass = disassembly[kernel.name];
    finding.checked = !sass.empty();
    if (sass.empty()) finding.obstacle = assembled ? "the disassembly lacks the kernel" : complaint;
    if (!sass.empty()) finding.fault = lifting::sass_fault(*kernel.lifted, sass, lifting::Losses::Redundant);
    for (const lifting::SassInstruction& instruction : sass) {
      if (!finding.fault.empty() && instruction.opcode != "NOP")
        finding.listing += fmt::format("  {}\n", instruction.text);
    }
  }
  return "";
}

}  // namespace fenceline::workflows
