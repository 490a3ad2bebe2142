// All that can be made of a test before it runs. Making it launches nothing, so it can overlap another test's run.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/hardware/hiding.h"
#include "generator/harness/harness.h"
#include "runner/device.h"
#include "runner/measurement.h"
#include "runner/settings.h"

namespace fenceline::runner {

struct CompiledHarness {
  harness::Harness harness;
  std::string image;        // what Device::load takes
  std::string tally_image;  // likewise, if the tally is a module apart
};

// A compiler's PTX for each thread, as harness::compiled_role gives it, and what that PTX needs.
struct CompiledRoles {
  std::vector<std::string> code;
  harness::Target target;
};

struct PreparedTest {
  // Compiles the variants that the budget can afford to try. `allowed` only sizes the histogram.
  // Throws Unsupported, with the reason, for a test that the device cannot run.
  PreparedTest(const Device& device, litmus::Test test, const std::set<litmus::Outcome>& allowed, const Budget& budget,
               const CompiledRoles& roles = {});

  CompiledHarness compile(const Device& device, const harness::Variant& variant) const;
  // Those that a run with these settings loads.
  CompiledHarness kernels_for(const Device& device, const std::string& settings) const;

  // What this assembler's code would hide on the device. Throws DeviceFault if it makes none.
  hardware::Hiding hiding_under(const cuda::Assembler& assembler, const DeviceInfo& device) const;

  litmus::Test test;
  harness::Layout layout;
  harness::OutcomeCoding coding;
  Knobs knobs;
  std::map<harness::Variant, CompiledHarness> variants;
  hardware::Hiding hiding;  // by the machine code of those
  std::vector<Settings> starting_points;
  bool may_wait_for_ever = false;  // on an mbarrier, as the model finds
};

// The module that a run loads for these settings; empty text means the defaults.
std::string harness_ptx(const litmus::Test& test, const std::set<litmus::Outcome>& allowed,
                        const std::string& settings);

}  // namespace fenceline::runner
