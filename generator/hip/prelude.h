// The fixed text of HIP device code. It needs no header, so a bare clang compiles it as well as hiprtc or hipcc.
#pragma once

#include <string>
#include <string_view>

#include "generator/hip/target.h"

namespace fenceline::hip {

// The definitions that `code` needs. On the NVIDIA platform they include clang's AMD builtins, in CUDA's terms.
std::string prelude_for(std::string_view code, const Target& target, int most_spins);

}  // namespace fenceline::hip
