// What one sweep of a store has found, and what it still lacks.
#pragma once

#include <string>
#include <vector>

#include "results/store/standing.h"
#include "results/store/store.h"

namespace fenceline::results {

// How much of a sweep's work has been done. Here and below, counts are of results: pairs of a test and a device.
struct SweepExtent {
  struct LeftOut {
    std::string family;
    std::uint64_t count = 0;
    std::uint64_t planned = 0;
  };

  std::vector<ShardState> shards;
  std::vector<LeftOut> left_out;  // by the shards that began

  // The numbers of the shards that are in this state.
  std::vector<int> shards_that_are(ShardState state) const;
  bool is_complete() const { return shards_that_are(ShardState::Complete).size() == shards.size(); }
};

SweepExtent extent_of_sweep(const Store& store, Id sweep);

// "left out: 120 of 5000 cycles, 12 of 60 pipelines", or nothing.
std::string left_out_text(const SweepExtent& extent);
// "missing: shards 2, 5-7 of 8; interrupted: shard 3 of 8", and what was left out. Empty for a complete sweep.
std::string shortfall_text(const SweepExtent& extent);

struct SweepSummary {
  StoredSweep sweep;
  SweepExtent extent;
  StandingCounts standings;
  std::uint64_t ran = 0;
  std::uint64_t skipped = 0;
  std::uint64_t failed = 0;
  std::uint64_t allowed = 0;      // ran, and the model allows the outcome that it seeks
  std::uint64_t exposed = 0;      // and that outcome was seen
  std::uint64_t explained = 0;    // or a rule hides it
  std::uint64_t refutations = 0;  // results with an outcome that a rule should have hidden
  double instances = 0;
  bool expects_holds = false;
  std::vector<std::string> idle_devices;  // the labels of those that have results, but ran no test
};

SweepSummary summarize_sweep(const Store& store, Id sweep);

// Two lines.
std::string summary_text(const SweepSummary& summary, bool simulated);

Record summary_record(const SweepSummary& summary);

}  // namespace fenceline::results
