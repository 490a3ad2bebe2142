// Runs one launch under a fill and some schedules, as often as it takes for each run to agree with what it teaches.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/checker/checker.h"
#include "analysis/checker/fills.h"
#include "analysis/checker/schedules.h"
#include "analysis/checker/shortcut.h"
#include "analysis/diagnose/diagnosis.h"
#include "analysis/interpreter/binding.h"
#include "analysis/race/detector.h"

namespace fenceline::checker {

inline constexpr std::uint64_t kStepsOfSmallLaunch = 2000;

using timeline::BoundKernel;

struct Run {
  const Fill& fill;
  int schedule = 0;
  const interpreter::Outcome& outcome;
  std::span<const interpreter::Outcome> earlier_outcomes;  // by launch
  interpreter::Tag steering_buffers = 0;                   // of all the launches
  std::uint64_t blocks_left_out = 0;
  const Detector& detector;
  const std::vector<Conflict>& conflicts;
  const Regions& regions;
  // Costs more runs, so it looks only on the first schedule of a fill.
  std::function<std::optional<Diagnosis>()> find_unwritten_read;
  std::optional<Event> reset;  // the store that zeroed the word on which the last fault's thread spins
};

class LaunchRunner {
 public:
  // The launch and the options must outlive it.
  LaunchRunner(const ptx::Module& module, const interpreter::Launch& launch, const Options& options);
  LaunchRunner(const LaunchRunner&) = delete;

  struct Job {
    const Fill& fill;
    std::uint64_t most_steps = 0;
    std::function<bool(const Run&)> take;  // of each schedule in turn; returns whether the rest are wanted
  };
  // Returns false, and does not show the run to `take`, if it needed tracing, which is then on, took a volatile flag
  // for data, or left out clusters that must run. Earlier runs may have done the same.
  bool run(const Job& job, std::span<const int> schedules);

  const BoundKernel& kernel() const { return kernels().back(); }
  const std::deque<BoundKernel>& kernels() const { return chain_.kernels(); }
  interpreter::Guesses& guesses() { return guesses_; }
  interpreter::Paths& paths() { return guesses_.paths_of(kernel().program); }
  Names& names() { return names_; }
  // As far as any run has touched them.
  const Regions& regions() const { return regions_; }
  std::vector<BufferUse> buffer_uses() const;

 private:
  struct Attempt;
  // What a run takes from those before it, apart from the guesses.
  struct Premises {
    int run = 0;
    std::size_t zeros = 0;  // grows with the words that start at zero
    VolatileRoles volatiles;
    std::set<Place> watched_arrays;
    std::optional<std::set<std::uint64_t>> must_run;  // if other clusters may be left out

    bool still_hold(const Premises& now) const {
      return zeros == now.zeros && watched_arrays == now.watched_arrays && must_run == now.must_run;
    }
  };

  Premises premises() const;
  // These three may be called on any thread.
  std::unique_ptr<Attempt> attempt(const Job& job, int number, const Premises& premises,
                                   interpreter::Guesses& guesses) const;
  void prepare(Attempt& attempt, const Fill& fill, interpreter::Guesses& guesses) const;
  std::function<void(std::uint64_t, std::uint64_t)> progress_of(const BoundKernel& each,
                                                                const Premises& premises) const;

  void attempt_side_by_side(const Job& job, std::span<const int> schedules,
                            const std::function<bool(Attempt&)>& settle);
  Sequel learn_from(Attempt& run, int& repeats_for_zeros);
  bool show(const Job& job, Attempt& run);
  void add_regions(const Regions& regions);
  bool watch_indexed_arrays(const Detector& detector);

  const Options& options_;
  interpreter::Memory initial_;
  timeline::KernelChain chain_;
  Regions regions_;
  Names names_;
  std::map<std::string, Place> addresses_;

  VolatileRoles volatiles_;
  interpreter::Guesses guesses_;
  std::set<Place> watched_arrays_;
  std::atomic<int> awaited_run_ = 1;  // the one that shows its progress
  std::uint64_t runs_ahead_ = 0;      // how many like the last are worth making at once
  Shortcut shortcut_;
};

}  // namespace fenceline::checker
