// Executables, libraries, objects, archives, fat binaries and cubins as inputs.
#pragma once

#include <filesystem>
#include <vector>

#include "workflows/check/kernel.h"

namespace fenceline::workflows {

bool is_built_file(const std::filesystem::path& path);
// Throws InputError if it is one, for the commands that cannot take it.
void refuse_built_file(const std::filesystem::path& path);

struct BuiltFile {
  std::vector<KernelSource> units;  // of compilation, as PTX: those with a kernel, or with the one that is asked for
  std::size_t units_without_ptx = 0;
};

// Throws InputError if that leaves none.
BuiltFile read_built_file(const std::filesystem::path& path, const runner::LaunchOptions& given);

}  // namespace fenceline::workflows
