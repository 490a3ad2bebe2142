// What one sweep of a store has found, and what it still lacks.
#pragma once

#include <string>
#include <vector>

#include "results/store/store.h"

namespace fenceline::results {

// Counts of results, that is, of pairs of a test and a device.
struct SweepSummary {
  StoredSweep sweep;
  std::vector<ShardState> shards;
  std::uint64_t ran = 0;
  std::uint64_t skipped = 0;
  std::uint64_t failed = 0;
  std::uint64_t forbidden = 0;
  std::uint64_t unjudged = 0;  // ran, with no instance or with an outcome that the model could not judge
  std::uint64_t allowed = 0;   // ran, and the model allows the outcome that it seeks
  std::uint64_t exposed = 0;   // and that outcome was seen
  std::uint64_t violated = 0;  // the condition failed, or the test may hang
  std::uint64_t may_not_end = 0;
  double instances = 0;

  std::uint64_t results() const { return ran + skipped + failed; }
  // The numbers of the shards that are in this state.
  std::vector<int> shards_that_are(ShardState state) const;
  bool is_complete() const { return shards_that_are(ShardState::Complete).size() == shards.size(); }
};

SweepSummary summarize_sweep(const Store& store, Id sweep);

// Two lines.
std::string summary_text(const SweepSummary& summary, bool simulated);
// "missing shards: 2, 5-7 of 8; interrupted: 3". Empty for a complete sweep.
std::string shortfall_text(const SweepSummary& summary);

Record summary_record(const SweepSummary& summary);

}  // namespace fenceline::results
