#include "runner/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "runner/isolation.h"
#include "support/error.h"
#include "support/stopwatch.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

constexpr double kTuningShare = 0.4;
constexpr double kDrawingEnds = 0.3;  // shares of the tuning time
constexpr double kBreedingEnds = 0.85;
constexpr double kStartingPointsEnd = 0.6;
constexpr double kExploringShare = 0.8;  // of the measuring time, until something provokes
constexpr double kLongestTrialSeconds = 0.0004;
constexpr double kFewestTrials = 80;  // in the whole budget, as far as launches are short enough
constexpr double kSliceSeconds = 0.1;
constexpr std::size_t kParents = 12;
constexpr std::size_t kFinalists = 6;
constexpr int kDrawAttempts = 200;
constexpr std::uint64_t kNoInstanceLimit = std::numeric_limits<std::uint64_t>::max();

// Compared in order: a forbidden outcome matters most, and with nothing sought in sight, rare outcomes lead the way.
struct Promise {
  double forbidden_rate = 0;
  double sought_rate = 0;
  double variety = 0;

  bool provokes() const { return forbidden_rate > 0 || sought_rate > 0; }
  auto operator<=>(const Promise&) const = default;
};

struct Candidate {
  Settings settings;
  Promise promise;
};

class Tuner {
 public:
  Tuner(const Experiment& experiment, const Goal& goal, const Budget& budget)
      : experiment_(experiment),
        goal_(goal),
        budget_(budget),
        random_(budget.seed),
        trial_seconds_(std::min(kLongestTrialSeconds, tuned_seconds(budget) / kFewestTrials)) {}

  Measurement replay() {
    const Settings settings = experiment_.knobs.parse(budget_.settings);
    if (!experiment_.usable(settings)) {
      throw InputError(
          "--settings: they do not fit this test on this device; lower groups, teams, rounds or spread, but with "
          "rotate=1 leave enough groups and teams to keep the test's blocks and warps apart, or set same_sm=0");
    }
    do {
      measure(settings, kSliceSeconds);
    } while (!finished());
    return result();
  }

  Measurement search() {
    if (experiment_.tune) tune();
    Settings best = ranked_.empty() ? first_usable() : ranked_.front().settings;
    if (!provoked() && experiment_.fallback && experiment_.usable(*experiment_.fallback)) best = *experiment_.fallback;
    // While the outcome is unseen, no setting is known to be good, so most of the time goes on with the search.
    double exploring = 0;
    do {
      const Stopwatch watch;
      if (provoked()) {
        measure_leader();
      } else if (result_.launches == 0 || (experiment_.tune && exploring >= kExploringShare * result_.seconds)) {
        measure(best, experiment_.tune ? tuned_seconds(budget_) / 40 : 0);
      } else if (experiment_.tune) {
        const Settings settings = next_guess();
        tried_.insert(settings);
        rank(settings, measure(settings, trial_seconds_));
        exploring += watch.seconds();
      } else {
        measure(fresh_draw(), 0);
      }
    } while (!finished());
    return result();
  }

 private:
  bool provoked() const { return !ranked_.empty() && ranked_.front().promise.provokes(); }

  // What a trial showed may have been luck, or the doing of a cold first launch. Settings that do not show it again
  // lose their place.
  void measure_leader() {
    const Settings leader = ranked_.front().settings;
    const double seconds = leader_is_proven_ ? kSliceSeconds : std::min(kSliceSeconds, tuned_seconds(budget_) / 8);
    const Measurement sample = measure(leader, seconds);
    leader_is_proven_ |= promise_of(sample).provokes();
    if (leader_is_proven_) return;
    ranked_.erase(ranked_.begin());
    rank(leader, sample);
  }

  Promise promise_of(const Measurement& sample) const {
    // The two extra instances discount a share that rests on few.
    const double cost = experiment_.by_share ? static_cast<double>(sample.instances() + sample.gave_up + 2)
                                             : std::max(sample.seconds, 1e-9);
    Promise promise{sample.count(goal_.forbidden) / cost, sample.count(goal_.sought) / cost};
    for (const auto& [outcome, times] : sample.histogram) promise.variety += std::log1p(times / cost);
    return promise;
  }

  Settings first_usable() const {
    for (const Settings& settings : experiment_.starting_points) {
      if (experiment_.usable(settings)) return settings;
    }
    if (experiment_.usable(experiment_.knobs.defaults())) return experiment_.knobs.defaults();
    throw Unsupported("no launch of it fits this device");
  }

  template <typename Propose>
  Settings usable_proposal(const Propose& propose) {
    for (int attempt = 0; attempt < kDrawAttempts; ++attempt) {
      Settings settings = propose();
      if (!tried_.contains(settings) && experiment_.usable(settings)) return settings;
    }
    return first_usable();
  }

  Settings fresh_draw() {
    return usable_proposal([&] { return experiment_.knobs.draw(random_); });
  }

  Settings offspring() {
    if (ranked_.empty()) return fresh_draw();
    return usable_proposal([&] {
      const std::size_t rank = random_.below(1 + random_.below(ranked_.size()));
      return experiment_.knobs.mutate(ranked_[rank].settings, random_);
    });
  }

  const Settings* next_starting_point() {
    while (points_passed_ < experiment_.starting_points.size()) {
      const Settings& settings = experiment_.starting_points[points_passed_++];
      if (!tried_.contains(settings) && experiment_.usable(settings)) return &settings;
    }
    return nullptr;
  }

  // Until something provokes, the ranking favours mere speed, so most guesses stay near the starting points.
  Settings next_guess() {
    if (const Settings* point = provoked() ? nullptr : next_starting_point()) return *point;
    if (random_.one_in(8)) return fresh_draw();
    if (provoked() || experiment_.starting_points.empty() || random_.one_in(4)) return offspring();
    return usable_proposal([&] {
      const Settings once = experiment_.knobs.mutate(random_.pick(experiment_.starting_points), random_);
      return random_.one_in(2) ? once : experiment_.knobs.mutate(once, random_);
    });
  }

  void try_out(const Settings& settings, double seconds) {
    const Measurement sample = experiment_.sample(settings, seconds, kNoInstanceLimit);
    tried_.insert(settings);
    if (sample.count(goal_.forbidden) > 0) {
      keep(settings, sample);
    } else {
      result_.sought_while_tuning += sample.count(goal_.sought);
      result_.tuning_seconds += sample.seconds;
    }
    rank(settings, sample);
  }

  void rank(const Settings& settings, const Measurement& sample) {
    ranked_.push_back({settings, promise_of(sample)});
    std::ranges::stable_sort(ranked_, std::greater{}, &Candidate::promise);
    if (ranked_.size() > kParents) ranked_.pop_back();
  }

  void tune() {
    const double seconds = tuned_seconds(budget_) * kTuningShare;
    const auto before = [&](double share) { return watch_.seconds() < share * seconds; };
    report_progress("tuning");
    try_out(first_usable(), trial_seconds_);
    while (const Settings* point = before(kStartingPointsEnd) ? next_starting_point() : nullptr) {
      try_out(*point, trial_seconds_);
    }
    while (before(kDrawingEnds)) try_out(fresh_draw(), trial_seconds_);
    while (before(kBreedingEnds)) try_out(next_guess(), trial_seconds_);
    if (before(1) && provoked()) run_off(seconds * (1 - kBreedingEnds) / kFinalists);
    result_.settings_tuned = tried_.size();
  }

  // Short trials flatter the lucky, so the leaders run again for longer.
  void run_off(double seconds_each) {
    std::vector<Candidate> finalists = std::exchange(ranked_, {});
    finalists.resize(std::min(finalists.size(), kFinalists));
    for (const Candidate& finalist : finalists) try_out(finalist.settings, seconds_each);
    // An outcome too rare to show twice still marks the best settings known.
    if (!ranked_.front().promise.provokes() && finalists.front().promise.provokes()) {
      ranked_ = finalists;
    }
  }

  Measurement measure(const Settings& settings, double seconds) {
    Measurement sample =
        budget_.instances
            ? experiment_.sample(settings, seconds, *budget_.instances - std::min(*budget_.instances, done()))
            : experiment_.sample(settings, std::min(seconds, budget_.seconds - watch_.seconds()), kNoInstanceLimit);
    keep(settings, sample);
    if (since_progress_.seconds() >= kSliceSeconds) {
      since_progress_ = {};
      report_progress(fmt::format("{:.3g} instances", static_cast<double>(result_.instances())));
    }
    return sample;
  }

  void keep(const Settings& settings, const Measurement& sample) {
    result_.add(sample);
    measured_.insert(settings);
    Promise promise = promise_of(sample);
    promise.variety = 0;
    if (shown_.settings.empty() || promise > shown_.promise) shown_ = {settings, promise};
  }

  std::uint64_t done() const { return result_.instances() + result_.gave_up; }

  bool finished() const {
    return budget_.instances ? done() >= *budget_.instances : watch_.seconds() >= budget_.seconds;
  }

  Measurement result() {
    result_.settings = experiment_.knobs.print(shown_.settings);
    result_.settings_measured = measured_.size();
    return result_;
  }

  const Experiment& experiment_;
  const Goal& goal_;
  const Budget& budget_;
  Random random_;
  double trial_seconds_;
  Stopwatch watch_;
  Stopwatch since_progress_;
  std::vector<Candidate> ranked_;  // best first
  std::size_t points_passed_ = 0;
  std::set<Settings> tried_;
  std::set<Settings> measured_;
  bool leader_is_proven_ = false;
  Candidate shown_;  // of the measured settings, the one most worth replaying
  Measurement result_;
};

}  // namespace

Measurement tune_and_measure(const Experiment& experiment, const Goal& goal, const Budget& budget) {
  Tuner tuner(experiment, goal, budget);
  return budget.settings.empty() ? tuner.search() : tuner.replay();
}

}  // namespace fenceline::runner
