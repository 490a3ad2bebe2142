#pragma once

#include <string>
#include <vector>

namespace fenceline::runner::capture {

// What to try for CUPTI of this major version, best first: the library that FENCELINE_CUPTI names, alone; or one that
// is loaded or on the loader's path, that of the program's Python packages, a toolkit's, and any Python's on PATH.
std::vector<std::string> cupti_candidates(int major);

}  // namespace fenceline::runner::capture
