// From a kernel's handle to the code that the program loaded.
#pragma once

#include <string>

#include "runner/capture/cupti/driver_call.h"

namespace fenceline::runner::capture {

// The recording's module for a CUfunction or CUkernel, with its variables recorded. 0 if its loading was not seen.
Handle module_of_kernel(const DriverCall& call, Handle kernel, const std::string& name);

}  // namespace fenceline::runner::capture
