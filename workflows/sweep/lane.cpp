#include "workflows/sweep/lane.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <utility>

#include "litmus/parser.h"
#include "support/error.h"
#include "workflows/run/campaign.h"
#include "workflows/sweep/pacer.h"
#include "workflows/sweep/recorder.h"

namespace fenceline::workflows {
namespace {

constexpr double kWeightOfARepeat = 0.5;
constexpr double kGrowthOfARetry = 4;
constexpr std::uint64_t kSeedsForARun = 1000;  // leaves each of its tries a seed of its own
// A kernel, or a test with a host thread, has few instances in a launch and much to set up.
constexpr double kLeastSecondsForASlowTest = 0.1;
constexpr std::size_t kTestsInTheTimeOfASlowOne = 10;

bool repeats_settings(const runner::Budget& given, const Lesson& lesson) {
  return given.settings.empty() && lesson.can_repeat();
}

void let_families_take_turns(std::vector<LaneTest>& tests) {
  std::map<std::string, std::size_t> spent;
  std::multimap<std::size_t, LaneTest> by_start;
  for (LaneTest& each : tests) {
    std::size_t& time = spent[each.test->family];
    const std::size_t cost = each.test->is_slow ? kTestsInTheTimeOfASlowOne : 1;
    by_start.emplace(std::exchange(time, time + cost), std::move(each));
  }
  tests.clear();
  for (auto& [start, each] : by_start) tests.push_back(std::move(each));
}

// Its jobs run in the campaign's worker, and so does all that changes in it.
class LaneJobs {
 public:
  LaneJobs(const Lane& lane, const Pace& pace) : lane_(lane), pace_(pace), unit_(lane.options.budget.seconds) {
    if (!pace.fills_deadline) return;
    std::vector<double> weights;
    weights.reserve(lane.tests.size());
    for (const LaneTest& each : lane.tests) {
      weights.push_back(repeats_settings(lane.options.budget, each.lesson) ? kWeightOfARepeat : 1);
    }
    pacer_.emplace(weights, *pace.deadline);
    if (!weights.empty()) unit_ = Pacer(*pacer_).unit_for(0, pace.watch.seconds());
  }

  // On any thread.
  std::function<RunRecord()> prepare(std::size_t index, TestRunner& runner) {
    const PlannedTest& planned = *lane_.tests[index].test;
    if (planned.kernel) {
      const auto check = std::make_shared<SelfCheck>(*planned.kernel);
      compile_and_check(*check);
      return [this, index, &runner, check] {
        return run(index, [&](const runner::Budget& budget) { return run_self_check(*check, runner, budget); });
      };
    }
    const litmus::Test test =
        litmus::parse(planned.source.text, planned.file.empty() ? planned.source.name : planned.file);
    // The time that a test may come to have decides which kernel variants are worth compiling.
    runner::Budget longest = first_budget(lane_.options.budget, lane_.tests[index].lesson, unit_);
    if (longest.settings.empty()) longest.seconds *= std::pow(kGrowthOfARetry, retries());
    longest.settings = lane_.options.budget.settings;
    return [this, index, &runner, ready = runner.prepare(test, longest)] {
      return run(index, [&](const runner::Budget& budget) { return runner.run(ready, budget); });
    };
  }

 private:
  int retries() const {
    const RunOptions& options = lane_.options;
    const bool is_fixed = options.budget.instances || !options.budget.settings.empty();
    return is_fixed || options.device.backend == runner::Backend::Sim ? 0 : pace_.retries;
  }

  RunRecord run(std::size_t index, const std::function<RunRecord(const runner::Budget&)>& measure) {
    const LaneTest& each = lane_.tests[index];
    if (pacer_) unit_ = pacer_->unit_for(index, pace_.watch.seconds());
    runner::Budget budget = first_budget(lane_.options.budget, each.lesson, unit_);
    if (each.test->is_slow) budget.seconds = std::max(budget.seconds, kLeastSecondsForASlowTest);
    if (const auto twin = provoked_twins_.extract(each.test->source.name); twin && budget.start.empty()) {
      budget.start = twin.mapped();
    }
    const auto attempt = [&](const runner::Budget& given) {
      RunRecord record = measure(given);
      add_budget(record, given, lane_.options);
      return record;
    };
    if (repeats_settings(lane_.options.budget, each.lesson)) {
      try {
        return attempt(budget);
      } catch (const InputError&) {
        budget.settings.clear();  // they come from another version, or no longer fit the device
      }
    }
    const auto can_spare = [&](double seconds) {
      return !pacer_ || pacer_->can_spare(index, seconds, pace_.watch.seconds());
    };
    RunRecord record = with_retries(budget, retries(), can_spare, attempt);
    if (!each.test->twin_of.empty() && was_exposed(record)) provoked_twins_[each.test->twin_of] = record["settings"];
    return record;
  }

  const Lane& lane_;
  const Pace& pace_;
  std::optional<Pacer> pacer_;
  std::atomic<double> unit_;
  std::map<std::string, std::string> provoked_twins_;  // settings, by the name of the correct test
};

}  // namespace

Lane lane_for(const RunOptions& options, const std::vector<const PlannedTest*>& tests, const History& history,
              const Pace& pace) {
  Lane lane{options};
  for (const PlannedTest* test : tests) lane.tests.push_back({test, history.of(test->source)});
  std::ranges::stable_sort(lane.tests, {}, [](const LaneTest& each) { return each.lesson.last_run; });
  if (pace.deadline) let_families_take_turns(lane.tests);
  // A simulated result depends on its seed alone.
  if (options.device.backend == runner::Backend::Sim) {
    for (LaneTest& each : lane.tests) each.lesson = {};
  }
  return lane;
}

runner::Budget first_budget(const runner::Budget& given, const Lesson& lesson, double seconds) {
  runner::Budget budget = given;
  budget.seconds = seconds;
  if (!given.settings.empty()) return budget;
  // Last night's seed would search last night's settings again.
  budget.seed += lesson.runs * kSeedsForARun;
  budget.start = lesson.settings;
  budget.suggestions = lesson.of_relatives;
  if (lesson.can_repeat()) {
    budget.settings = lesson.settings;
    budget.seconds *= kWeightOfARepeat;
  }
  return budget;
}

RunRecord with_retries(runner::Budget budget, int retries, const std::function<bool(double seconds)>& can_spare,
                       const std::function<RunRecord(const runner::Budget&)>& attempt) {
  RunRecord record = attempt(budget);
  for (int tries = 2; tries <= retries + 1; ++tries) {
    const bool has_news = was_exposed(record) || record["forbidden"] != 0 || record.value("unknown", 0ULL) > 0 ||
                          record.contains("unseen_because");
    if (has_news || record["status"] != "ran" || record.value("sought_verdict", "") != "allowed") break;
    budget.seconds *= kGrowthOfARetry;
    ++budget.seed;
    if (!can_spare(budget.seconds)) break;
    const double spent = record.value("seconds", 0.0) + record.value("tuning_seconds", 0.0);
    record = attempt(budget);
    record["tuning_seconds"] = record.value("tuning_seconds", 0.0) + spent;
    record["tries"] = tries;
  }
  return record;
}

void run_lane(const Lane& lane, const Pace& pace, const std::function<void(const RunRecord&)>& finished) {
  LaneJobs jobs(lane, pace);
  Campaign campaign(lane.options);
  for (std::size_t index = 0; index < lane.tests.size(); ++index) {
    campaign.add_prepared_job(lane.tests[index].test->source.name,
                              [&jobs, index](TestRunner& runner) { return jobs.prepare(index, runner); });
  }
  std::size_t done = 0;
  const auto pass_on = [&](RunRecord record) {
    const LaneTest& each = lane.tests[done++];
    const runner::Budget budget = first_budget(lane.options.budget, each.lesson, lane.options.budget.seconds);
    if (!record.contains("budget")) add_budget(record, budget, lane.options);
    finished(record);
  };
  const auto refused = [&](const std::string& message, bool is_bad_input) {
    RunRecord record = blank_record(lane.tests[done].test->source.name, lane.options.device.backend, "failed", message);
    if (is_bad_input) record["bad_input"] = true;
    pass_on(record);
  };
  campaign.run({.finished = pass_on, .refused = refused, .progress = [](std::string_view) {}});
}

}  // namespace fenceline::workflows
