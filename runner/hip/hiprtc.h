// hiprtc, opened at run time. It needs no GPU.
#pragma once

#include <string>
#include <vector>

namespace fenceline::runner::hip {

// FENCELINE_HIPRTC names the library to use instead of searching.
bool has_hiprtc();

// A code object for `arch`, which may name features ("gfx942:xnack-"); or PTX, for "sm_90" on the NVIDIA platform.
// Throws Unavailable without hiprtc, and InputError, with the compiler's messages, if it fails.
std::string compile_with_hiprtc(const std::string& source, const std::string& arch,
                                const std::vector<std::string>& options = {});

}  // namespace fenceline::runner::hip
