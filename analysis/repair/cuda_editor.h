#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "analysis/repair/cuda_spelling.h"
#include "analysis/repair/editor.h"

namespace fenceline::repair {

struct CudaContext {
  std::filesystem::path path;
  std::vector<Wrapper> wrappers;  // of the file and its headers
};

// `module` was compiled from the draft. The arguments must outlive the editor.
std::unique_ptr<Editor> make_cuda_editor(const Draft& draft, const ptx::Module& module, const checker::Report& report,
                                         const CudaContext& context);

}  // namespace fenceline::repair
