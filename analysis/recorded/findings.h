// From the clashes of a process to its findings: one for each pair of calls. A clash that something unseen may have
// ordered is a doubt.
#pragma once

#include <vector>

#include "analysis/checker/report.h"
#include "analysis/recorded/telling.h"

namespace fenceline::recorded {

// Fills in the hazards, the doubts and the verdict.
checker::Report report_between(const Workload& work, const std::vector<bool>& contested, const Wording& wording);

// Whether what the showing polls for may be written by the host, or by work that was not run beside it.
bool may_wait_for_outsider(const Showing& showing, const Workload& work);

}  // namespace fenceline::recorded
