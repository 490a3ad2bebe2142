#include "workflows/run/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <future>
#include <optional>
#include <thread>

#include "runner/isolation.h"
#include "support/error.h"
#include "workflows/run/twins.h"
#include "workflows/self_check.h"

namespace fenceline::workflows {
namespace {

constexpr double kLeastSecondsForAWeakening = 0.15;
constexpr std::size_t kMostJobsAhead = 64;
constexpr std::size_t kJobsAheadForACore = 4;  // some take much longer than others, and they are used in order
constexpr std::string_view kNoDevice = "\1";   // marks a message that ends the whole campaign

}  // namespace

// Gathers the records of a test and its twins into one.
class Campaign::Collector {
 public:
  explicit Collector(const CampaignListener& listener) : listener_(listener) {}

  void add(const Job& job, RunRecord record) {
    if (listener_.measured && job.source) listener_.measured(job.source(), record);
    if (job.part == Part::Named) {
      named_.push_back(std::move(record));
    } else if (job.part == Part::Twin) {
      twins_["twin"] = std::move(record);
    } else {
      record["change"] = job.change;
      record["exposed"] = was_exposed(record);
      // It has no file or built-in name to be replayed by, unless it left a reproducer or was stored.
      if (!record.contains("reproducer") && !listener_.measured) record.erase("replay");
      twins_["weakened"].push_back(std::move(record));
    }
  }

  void end_group() {
    for (RunRecord& record : named_) {
      record.update(twins_);
      listener_.finished(record);
    }
    named_.clear();
    twins_ = RunRecord::object();
  }

 private:
  const CampaignListener& listener_;
  std::vector<RunRecord> named_;
  RunRecord twins_ = RunRecord::object();
};

// Lives in the worker process, and takes the jobs in order from wherever the last one stopped.
class Campaign::Worker {
 public:
  explicit Worker(const Campaign& campaign)
      : jobs_(campaign.jobs_), runner_(campaign.options_, runner::open_device(campaign.options_.device)) {}

  std::string run(std::size_t index) {
    // The look-ahead grows slowly, so that a job that crashes the compiler costs few others.
    const std::size_t ahead = std::min({++jobs_begun_, kMostJobsAhead, kJobsAheadForACore * cores_});
    for (std::size_t next = index + coming_.size(); next < jobs_.size() && next <= index + ahead; ++next) {
      coming_.push_back(boost::asio::post(
          preparers_, std::packaged_task<Work()>([this, next] { return jobs_[next].prepare(runner_); })));
    }
    std::future<Work> work = std::move(coming_.front());
    coming_.pop_front();
    if (index > 0 && jobs_[index - 1].ends_group) hint_.clear();
    const RunRecord records = work.get()(hint_);
    if (!records.empty() && was_exposed(records.back())) hint_ = records.back().value("settings", "");
    return records.dump(-1, ' ', false, RunRecord::error_handler_t::replace);
  }

 private:
  const std::vector<Job>& jobs_;
  TestRunner runner_;
  std::size_t cores_ = std::max(1U, std::thread::hardware_concurrency());
  // The thread that feeds the GPU needs a core to itself.
  boost::asio::thread_pool preparers_{std::max<std::size_t>(cores_ - 1, 2)};
  std::size_t jobs_begun_ = 0;
  std::deque<std::future<Work>> coming_;
  std::string hint_;
};

void Campaign::add_litmus_job(const litmus::Test& test, Part part, const runner::Budget& budget,
                              const std::string& change) {
  const auto prepare = [test, budget](TestRunner& runner) -> Work {
    return [&runner, budget, ready = runner.prepare(test, budget)](const std::string& hint) {
      runner::Budget hinted = budget;
      if (!hint.empty()) hinted.start = hint;
      return RunRecord::array({runner.run(ready, hinted)});
    };
  };
  jobs_.push_back({.name = test.name, .part = part, .change = change, .prepare = prepare, .source = [test] {
                     return stored_form(test);
                   }});
}

void Campaign::add_weakenings(const litmus::Test& test) {
  const std::vector<generator::Twin> faulty = faulty_weakenings(test, options_.limits, options_.memory_model());
  runner::Budget share = options_.budget;
  const std::size_t ways = std::max<std::size_t>(faulty.size(), 1);
  share.seconds = std::max(share.seconds / ways, std::min(share.seconds, kLeastSecondsForAWeakening));
  if (share.instances) share.instances = (*share.instances + ways - 1) / ways;
  for (const generator::Twin& twin : faulty) add_litmus_job(twin.test, Part::Weakened, share, twin.change);
}

void Campaign::add_test(const litmus::Test& test, bool twins) {
  const std::optional<litmus::Test> twin = twins ? named_twin(test) : std::nullopt;
  // Faulty tests go first, so that the correct one is measured under settings known to provoke.
  const bool is_correct = twins && forbids_sought(test, options_.judge(test));
  if (is_correct) add_weakenings(test);
  if (twin && is_correct) add_litmus_job(*twin, Part::Twin, options_.budget);
  add_litmus_job(test, Part::Named, options_.budget);
  if (twin && !is_correct) add_litmus_job(*twin, Part::Twin, options_.budget);
  jobs_.back().ends_group = true;
}

void Campaign::add_test(const litmus::Test& test, const runner::Budget& budget) {
  add_litmus_job(test, Part::Named, budget);
  jobs_.back().ends_group = true;
}

void Campaign::add_kernel(SelfCheck check) {
  const auto kept = std::make_shared<const SelfCheck>(std::move(check));
  add_job(kept->name, [kept, budget = options_.budget](TestRunner& runner) {
    return RunRecord::array({run_self_check(*kept, runner, budget)});
  });
  jobs_.back().source = [kept] { return stored_form(*kept); };
}

void Campaign::add_job(const std::string& name, const std::function<RunRecord(TestRunner&)>& work) {
  const auto prepare = [work](TestRunner& runner) -> Work {
    return [work, &runner](const std::string&) { return work(runner); };
  };
  jobs_.push_back({.name = name, .ends_group = true, .prepare = prepare});
}

void Campaign::add_prepared_job(const std::string& name,
                                const std::function<std::function<RunRecord()>(TestRunner&)>& prepare) {
  const auto prepare_work = [prepare](TestRunner& runner) -> Work {
    return [work = prepare(runner)](const std::string&) { return RunRecord::array({work()}); };
  };
  jobs_.push_back({.name = name, .ends_group = true, .prepare = prepare_work});
}

void Campaign::run(const CampaignListener& listener) const {
  std::optional<Worker> worker;
  const auto work = [&](std::size_t index) {
    try {
      if (!worker) worker.emplace(*this);
    } catch (const std::runtime_error& error) {
      throw Unavailable(std::string(kNoDevice) + error.what());
    }
    return worker->run(index);
  };

  Collector collector(listener);
  std::size_t current = 0;
  const auto done = [&](std::size_t index, const runner::JobResult& result) {
    using Kind = runner::JobResult::Kind;
    const Job& job = jobs_[index];
    if (result.text.starts_with(kNoDevice)) throw Unavailable(result.text.substr(kNoDevice.size()));
    if (result.kind == Kind::Done) {
      for (const RunRecord& record : RunRecord::parse(result.text)) collector.add(job, record);
    } else if (result.kind == Kind::BadInput || result.kind == Kind::Unavailable) {
      listener.refused(result.text, result.kind == Kind::BadInput);
    } else {
      const std::string reason = (result.kind == Kind::Hang ? "it hung: " : "") + result.text;
      collector.add(job, blank_record(job.name, options_.device.backend, "failed", reason));
    }
    if (job.ends_group) collector.end_group();
    current = index + 1;
    return !job.ends_group || !listener.should_stop || !listener.should_stop();
  };
  const auto progress = [&](std::string_view text) {
    listener.progress(fmt::format("[{}/{}] {}: {}", current + 1, jobs_.size(), jobs_[current].name, text));
  };
  runner::run_isolated({jobs_.size(), work, done, progress, options_.timeout_seconds});
}

}  // namespace fenceline::workflows
