// Runs litmus tests whose threads make one kernel, on hardware or in the simulator.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "runner/litmus/experience.h"
#include "runner/litmus/prepared_test.h"

namespace fenceline::runner {

struct Workspace;

class LitmusRunner {
 public:
  explicit LitmusRunner(Device& device);
  ~LitmusRunner();

  // Throws Unsupported, with the reason, if no launch of the test fits the device.
  Measurement measure(const PreparedTest& prepared, const Goal& goal, const Budget& budget);

 private:
  // So that a retry goes on with other settings.
  struct LastTest {
    std::string test;
    std::set<Settings> in_vain;
  };

  std::unique_ptr<Workspace> workspace_;
  Experience experience_;
  LastTest last_;
};

}  // namespace fenceline::runner
