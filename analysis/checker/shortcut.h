// Decides, over the runs of one launch, whether clusters may be left out for their exemplars, and which must run.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "analysis/checker/checker.h"
#include "analysis/interpreter/alike/exemplars.h"
#include "analysis/race/detector.h"

namespace fenceline::checker {

enum class Sequel { RunHolds, RepeatRun, RepeatAllRuns };

class Shortcut {
 public:
  Shortcut(const LaunchShape& shape, const Options& options);

  bool is_open() const { return is_open_; }
  const std::set<std::uint64_t>& must_run() const { return must_run_; }
  Sequel rule_on(const interpreter::Exemplars& exemplars, const interpreter::Outcome& outcome,
                 const race::Detector& detector);

 private:
  using Hulls = std::vector<interpreter::Footprint::Range>;  // by cluster; empty where `end` is 0

  Sequel close(std::uint64_t left_out);
  bool widen_hulls(std::span<const interpreter::Placement> placements);
  bool hulls_meet() const;

  std::uint64_t clusters_;
  bool wants_every_hazard_;
  bool is_open_;
  bool was_taken_ = false;
  std::set<std::uint64_t> must_run_;
  // Each cluster may find the contents of another fill, so what it touches under any must stay apart from the others.
  std::map<std::pair<std::size_t, interpreter::Manner>, Hulls> hulls_;  // by region
};

}  // namespace fenceline::checker
