// The JSON record of one test's run, which is also what its text report is made from.
// docs/reference/run.md lists the keys.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "analysis/hardware/hiding.h"
#include "analysis/model/model.h"
#include "results/store/stored_test.h"
#include "runner/device.h"
#include "runner/measurement.h"
#include "workflows/run/inquiry.h"

namespace fenceline::workflows {

using RunRecord = nlohmann::ordered_json;

// An outcome is sought if it meets an `exists` or `~exists`, or breaks a `forall`. Both arguments must outlive the
// goal.
runner::Goal goal_of(const litmus::Test& test, const model::Judgement& judgement);

// Whether the model rules out every sought outcome: the test is a correct one.
bool forbids_sought(const litmus::Test& test, const model::Judgement& judgement);

// A record with no instances. `status` is "ran", "skipped" or "failed"; the last two need a reason.
RunRecord blank_record(const std::string& name, runner::Backend backend, const std::string& status = "ran",
                       const std::string& reason = "");

void add_measurement(RunRecord& record, const runner::Measurement& measurement);

// What the model says, which is known even of a test that does not run.
void add_judgement(RunRecord& record, const litmus::Test& test, const model::Judgement& judgement);

// Every allowed or seen outcome, with its count and verdict, and the totals. What the model forbids is "unknown"
// if an inquiry found no one to accuse.
void add_outcomes(RunRecord& record, const litmus::Test& test, const model::Judgement& judgement,
                  const runner::Measurement& measurement, const std::optional<Inquiry>& inquiry);

// After add_outcomes. Names the rule that hides each unseen outcome, and any that an outcome has refuted.
void add_hiding(RunRecord& record, const hardware::Hiding& hiding);

void add_machine_code(RunRecord& record, const MachineCode& code);

// Whether the sought outcome showed, if only while tuning.
bool was_exposed(const RunRecord& record);

results::StoredTest stored_form(const litmus::Test& test);

}  // namespace fenceline::workflows
