// What the runs of one launch have shown, sorted into what holds and what rests on a guess.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/checker/caveats.h"
#include "analysis/checker/launch_runner.h"

namespace fenceline::checker {

// Keeps one of each message at a position.
void add_doubt(std::vector<Doubt>& doubts, Doubt doubt);

class Evidence {
 public:
  Evidence(LaunchRunner& runner, const Options& options) : runner_(runner), options_(options) {}

  void add(const Run& run);
  // Fills in the report's findings, doubts, statistics and witness.
  void conclude(Report& report) &&;

  const Reach& reach() const { return reach_; }
  const Statistics& statistics() const { return statistics_; }
  std::uint32_t shared_end() const { return shared_end_; }
  bool has_hazard() const { return first_faulty_fill_.has_value(); }
  bool is_out_of_budget() const;
  // Whether every fill so far has turned out to be no input of the kernel.
  bool lacks_fit_fill() const;
  // The first on which threads hung. Other fills must try it, to show whether the hang needs the contents.
  std::optional<int> hanging_schedule() const { return hanging_schedule_; }

 private:
  struct FillOutcome {
    bool ended = true;  // no thread was halted
    bool hung = false;
  };
  struct Clue {
    Diagnosis diagnosis;
    bool is_hang = false;
    bool needs_guess = false;
    interpreter::Tag rests_on = 0;
  };

  void add_conflicts(const Run& run);
  void add_faults(const Run& run);
  void add_halts(const Run& run);
  void add_unwritten_read(const Run& run);
  void count_unread_bytes(const Run& run);
  void add_overlap(const Overlap& overlap);
  void keep(const Run& run, Clue clue);

  LaunchRunner& runner_;
  const Options& options_;
  std::vector<Clue> clues_;
  std::vector<Doubt> doubts_;
  std::vector<Doubt> unfit_;
  std::map<int, FillOutcome> fills_;
  std::optional<int> hanging_schedule_;
  std::optional<int> first_faulty_fill_;
  std::vector<interpreter::BufferContents> witness_;
  std::vector<Executed> executed_;
  SharedBarriers shared_barriers_;
  Reach reach_;
  Statistics statistics_;
  std::uint32_t shared_end_ = 0;
  // What an earlier run has shown is not kept again.
  std::set<std::tuple<std::uint32_t, std::uint32_t, Kind, Insight, bool, bool>> told_;
  std::set<std::tuple<std::uint32_t, std::uint32_t, Lack>> noted_;
};

}  // namespace fenceline::checker
