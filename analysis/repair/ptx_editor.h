#pragma once

#include <memory>

#include "analysis/repair/editor.h"

namespace fenceline::repair {

// `module` was read from the draft. All three must outlive the editor.
std::unique_ptr<Editor> make_ptx_editor(const Draft& draft, const ptx::Module& module, const checker::Report& report);

}  // namespace fenceline::repair
