// Runs a plan on every device at once. A result is committed before it is reported, and what the store already holds
// of the sweep is not run again, so that a sweep may be killed at any moment.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "results/store/summary.h"
#include "workflows/sweep/lane.h"
#include "workflows/sweep/recorder.h"

namespace fenceline::workflows {

struct SweepRequest {
  std::filesystem::path store;
  std::vector<std::filesystem::path> histories;  // further stores to learn from
  bool learns = true;
  bool expects_holds = false;  // of the tests that were asked for, and not of their twins
  RunOptions options;
  Assemblers assemblers{std::nullopt};  // on each GPU, one after another
  std::vector<int> devices;             // empty for all
  Pace pace;
  Shard shard;
  SweepNaming naming;
  std::string command;
};

// Counts of results, over all devices, for this call alone.
struct SweepProgress {
  std::size_t due = 0;
  std::size_t done = 0;
  std::size_t undrawn = 0;  // of tests that there was no time to draw, and no part of `due`
  std::size_t earlier = 0;  // in the store already, and no part of `due`
  std::size_t forbidden = 0;
  std::size_t devices = 0;
  double seconds = 0;       // since the devices were set to work
  double busy_seconds = 0;  // with launches queued, summed over the devices
  std::optional<double> seconds_left;
};

struct SweepListener {
  // Also gets the earlier results of a resumed sweep, with "resumed" set; and what could not be stored, with no "id".
  std::function<void(const RunRecord& record)> finished;
  std::function<void(const SweepProgress& progress)> progress;
};

struct SweepEnd {
  results::SweepSummary summary;  // of the whole sweep, as far as this store has it
  SweepProgress progress;
  std::vector<std::string> lost_devices;  // what became of each
};

// Throws InputError for a bad store, and Unavailable if there is no device or the disk is full.
SweepEnd run_sweep(const SweepPlan& plan, const SweepRequest& request, const SweepListener& listener);

}  // namespace fenceline::workflows
