// The functions that a kernel may call though its PTX has no body for them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "analysis/ptx/module.h"

namespace fenceline::interpreter {

inline constexpr std::string_view kFailedAssertion = "an assertion fails with this launch and these inputs";

bool is_failed_assertion(const ptx::Function& function);
bool uses_heap(const ptx::Module& module);

// Of a function that only computes or prints, so that its result is simply unknown.
struct SideResults {
  std::size_t pointers = 0;  // its last arguments, through which it stores more results
  int bytes = 0;             // of each
};

std::optional<SideResults> as_harmless(const ptx::Function& function);

}  // namespace fenceline::interpreter
