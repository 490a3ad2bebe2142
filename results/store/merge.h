// Copies stores into one. Doing it again changes nothing, and no result is ever dropped for another.
#pragma once

#include <vector>

#include "results/store/store.h"

namespace fenceline::results {

// All of `source` or nothing. Shards of one sweep join. A sweep that has the name and plan of one in `target`, but
// another result for some test and device, is a separate run of it, and becomes NAME.2. Gives the sweeps of `target`.
std::vector<Id> merge_store(const Store& source, Store& target);

// NAME, then NAME.2, NAME.3 and so on.
std::string numbered_name(const std::string& name, int number);

}  // namespace fenceline::results
