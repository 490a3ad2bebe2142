// The judges as the fuzzer calls them. Each is a function, so that a test can plant a fault in one.
#pragma once

#include <functional>
#include <memory>

#include "analysis/checker/report.h"
#include "analysis/model/model.h"
#include "runner/device.h"
#include "runner/measurement.h"

namespace fenceline::workflows::fuzz {

inline constexpr model::Limits kModelLimits{.max_steps = 1'000'000};

// Most programs get a quick look. One that seems to divide the judges gets a thorough one, which covers the quick one.
enum class Effort { Quick, Thorough };

// Throws Unsupported for a test that the device cannot run.
using Executor = std::function<runner::Measurement(const litmus::Test&, const model::Judgement&, Effort)>;

struct Judges {
  std::function<model::Judgement(const litmus::Test&)> model;
  std::function<checker::Report(const litmus::Test&, Effort)> checker;
  Executor simulator;
  Executor hardware;  // empty with no GPU
};

// The model, the checker and the simulator.
Judges software_judges();

Executor executor_on(std::unique_ptr<runner::Device> device);

}  // namespace fenceline::workflows::fuzz
