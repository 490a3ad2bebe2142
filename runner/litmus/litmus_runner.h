// Runs litmus tests whose threads make one kernel, on hardware or in the simulator.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "runner/device.h"
#include "runner/measurement.h"

namespace fenceline::runner {

struct Workspace;

class LitmusRunner {
 public:
  explicit LitmusRunner(Device& device);
  ~LitmusRunner();

  // `allowed` only sizes the histogram. `hint` is the settings that provoked a similar test, and is measured in place
  // of a guess if tuning provokes nothing. Throws Unsupported, with the reason, for a test that the device cannot run.
  Measurement measure(const litmus::Test& test, const std::set<litmus::Outcome>& allowed, const Goal& goal,
                      const Budget& budget, const std::string& hint = "");

 private:
  std::unique_ptr<Workspace> workspace_;
};

// The module that `measure` loads for these settings; empty text means the defaults.
std::string harness_ptx(const litmus::Test& test, const std::set<litmus::Outcome>& allowed,
                        const std::string& settings);

}  // namespace fenceline::runner
