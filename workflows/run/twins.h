// The tests that run beside a given one, to show that its stress could have exposed a fault.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/model.h"
#include "generator/weaken.h"

namespace fenceline::workflows {

// What the test's Twin line names: a file beside its own, or else a built-in test.
std::optional<litmus::Test> named_twin(const litmus::Test& test);

// Those one step weaker for which the model no longer rules out the sought outcome.
std::vector<generator::Twin> faulty_weakenings(const litmus::Test& test, const model::Limits& limits,
                                               const model::MemoryModel& judge = model::ptx_model());

}  // namespace fenceline::workflows
