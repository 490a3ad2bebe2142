// A forbidden outcome accuses a GPU or an assembler, so before it counts it must show again, and the code that ran is
// read to see whether it was the test.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/lifting/machine_code.h"
#include "runner/measurement.h"

namespace fenceline::workflows {

// A kernel named `litmus`, as it was written and as it was loaded.
struct LoadedKernel {
  litmus::Test test;
  std::string ptx;
  std::string image;
};

// Those of a test with a host thread, with no image yet.
std::vector<LoadedKernel> launched_kernels(const litmus::Test& test);

struct MachineCode {
  std::vector<lifting::Change> changes;  // the most serious first
  std::string listing;                   // empty if it was not read
  std::string obstacle;                  // why not

  // "kept", "changed" or "unread".
  const char* verdict() const;
};

MachineCode read_machine_code(const std::vector<LoadedKernel>& kernels);

enum class Blame {
  Hardware,
  Assembler,
  Driver,
  Compiler,  // of the roles, where a compiler wrote them
  Unknown,   // the hardware or the assembler
  Harness,
  Unconfirmed,  // it did not show again
};

const char* name_of(Blame blame);

struct Inquiry {
  Blame blame = Blame::Unknown;
  std::string reason;
  runner::Measurement repeat;

  bool is_finding() const { return blame != Blame::Harness && blame != Blame::Unconfirmed; }
};

struct Suspicion {
  MachineCode code;
  bool is_simulated = false;
  bool is_compiled = false;
  bool has_only_calls = false;  // and no kernel
};

// `measure` runs the same kernels again, under the settings that `budget` names.
Inquiry inquire(const Suspicion& suspicion, const runner::Goal& goal, runner::Budget budget,
                const std::function<runner::Measurement(const runner::Budget&)>& measure);

}  // namespace fenceline::workflows
