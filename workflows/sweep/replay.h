// Runs a stored result again, from the store alone.
#pragma once

#include <string>

#include "results/store/store.h"
#include "workflows/run/campaign.h"

namespace fenceline::workflows {

// A result's id, or a test's name, which stands for its last result with a forbidden outcome, or else its last.
// Throws InputError.
results::Id find_result(const results::Store& store, const std::string& id_or_name);

// The seed, settings, device and budget of a stored record.
RunOptions replay_options(const RunRecord& record, runner::Backend backend);

// Throws InputError, or Unavailable for a kernel with no compiler.
Campaign replay_campaign(const results::StoredTest& test, const RunRecord& record, const RunOptions& options);

}  // namespace fenceline::workflows
