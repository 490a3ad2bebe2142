// Runs a launch in the interpreter and reports the conflicting accesses that happens-before leaves unordered. What the
// launch leaves out is tried in several ways, and a finding that needs one of those guesses is a doubt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/checker/report.h"
#include "analysis/interpreter/launch.h"
#include "analysis/ptx/module.h"
#include "analysis/timeline/kernel_chain.h"

namespace fenceline::checker {

struct Options {
  std::uint64_t most_steps = 100'000'000;  // warp instructions in one schedule
  std::uint64_t most_threads = 1 << 30;
  std::uint64_t most_memory_bytes = std::uint64_t{2} << 30;
  bool strict = false;  // notes count as hazards
  // The most to try where the schedule can matter. By default 8, and 64 for a launch of under 2,000 steps.
  std::optional<int> schedules;
  std::uint64_t seed = 1;
  std::size_t most_hazards = 64;                // the run stops at this many
  std::vector<timeline::KernelLaunch> earlier;  // in its stream, each a programmatic dependent of the one before
  std::vector<timeline::KernelLaunch> setup;    // these run first, one after the other; not with `earlier`
  std::vector<timeline::KernelLaunch> beside;   // these run side by side with it, and are judged too; likewise
  bool judges_company = true;                   // off to judge only the launches of its own kernel
  bool starts_alone = false;                    // with none: nothing is known to overlap it
  bool takes_shortcuts = true;                  // off only to show that they change nothing
  bool volatile_is_relaxed = false;             // as in the model; otherwise only where it serves as a flag
  bool folds_consequences = true;               // off where each race and hang is to be compared with the model's
  std::function<void(const std::string&)> on_progress;  // of a long run; on any thread, one at a time
};

// Throws InputError if the launch does not fit the kernel, an instruction is malformed, or a parameter with no value
// reaches a branch or an address. Calls share no state, so they may run on several threads.
Report check(const ptx::Module& module, const interpreter::Launch& launch, const Options& options = {});

}  // namespace fenceline::checker
