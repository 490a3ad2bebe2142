// The ways to order a stream's copies and reads that are right for any mapping.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/kernels/kernel.h"

namespace fenceline::kernels {

struct Form {
  std::string name;               // empty for a meeting on each side of the reads
  bool releases_by_lane = false;  // one lane hands a stage back for its warp
  bool leader_fences = false;     // the proxy fence is the copier's, and not each reader's
  bool multiplies = false;        // wgmma reads in the async proxy, and so needs none
};

// Their names. `sm` is 0 for what HIP can say.
std::vector<std::string_view> forms_of(Transport transport, int stages, int sm);
Schedule schedule_of(Transport transport, const Form& form);

}  // namespace fenceline::kernels
