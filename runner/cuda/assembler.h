// A ptxas that stands in for the driver's compiler. Releases differ in what they make of a fence, so one can show
// outcomes that another hides.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"

namespace fenceline::runner::cuda {

struct Assembler {
  std::string program;
  std::string version;  // "12.9.86"
  int ptx_version = 0;  // the newest that it reads: 88 for PTX 8.8

  std::string name() const { return "ptxas " + version; }
  // Changes when the program is replaced, even by one of the same version.
  std::string build() const;
  // Machine code for a GPU of `arch`, 90 for sm_90. A DeviceFault carries the assembler's message.
  std::string assemble(const std::string& ptx, int arch) const;
};

// Takes a path, or a name to look for. Throws Unavailable if nothing is there, and InputError if it is no ptxas.
Assembler find_assembler(const std::string& program);

// Those on the PATH and in /usr/local/cuda*, one of each version.
std::vector<Assembler> installed_assemblers();

// What the installed ptxas has against this PTX. Empty if it accepts it, or if there is none to ask.
std::optional<std::string> assembler_complaint(const std::string& ptx);

// The code of a cubin with its line information, as lifting::read_disassembly takes it.
ProcessResult run_nvdisasm(const std::filesystem::path& nvdisasm, const std::filesystem::path& cubin,
                           double most_seconds);

// Of a driver or a ptxas of this CUDA release.
int newest_ptx_version(int cuda_major, int cuda_minor);

}  // namespace fenceline::runner::cuda
