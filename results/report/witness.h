// The execution graph that the page draws for a test.
#pragma once

#include <optional>
#include <string>

#include "results/store/store.h"

namespace fenceline::results {

struct WitnessRequest {
  StoredTest test;
  // The values of a forbidden outcome that was seen, as in a Bin. Without one, the sought outcome is explained.
  std::optional<std::string> forbidden;
};

// JSON text; "null" for a kernel. It shares no state, so it may run on any thread.
std::string witness_json(const WitnessRequest& request);

}  // namespace fenceline::results
