// `run` over many inputs: each test with its twins, in a worker that a hang or a fault costs only that test.
// While one test runs, other threads judge and compile the next ones.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "workflows/run/test_runner.h"

namespace fenceline::workflows {

struct SelfCheck;

struct CampaignListener {
  std::function<void(const RunRecord& record)> finished;
  std::function<void(const std::string& message, bool is_bad_input)> refused;
  std::function<void(std::string_view text)> progress;
  std::function<bool()> should_stop;  // if set, it is asked after each record
  // If set, it sees each record of a job that has a source, a twin's too, before `finished` does.
  std::function<void(const results::StoredTest& source, RunRecord& record)> measured;
};

class Campaign {
 public:
  explicit Campaign(RunOptions options) : options_(std::move(options)) {}

  // With `twins`, the record also holds that of the twin that the test names, under "twin", and, if the test is a
  // correct one, those of its faulty one-step weakenings, under "weakened".
  void add_test(const litmus::Test& test, bool twins);
  // One test with a budget of its own.
  void add_test(const litmus::Test& test, const runner::Budget& budget);

  void add_kernel(SelfCheck check);

  // Any other work, which gives an array of records.
  void add_job(const std::string& name, const std::function<RunRecord(TestRunner&)>& work);
  // The same in two steps, for one record: `prepare` may run early, on another thread, and what it gives runs in turn.
  void add_prepared_job(const std::string& name, const std::function<std::function<RunRecord()>(TestRunner&)>& prepare);

  // Throws Unavailable if there is no device. The process must not have opened the driver.
  void run(const CampaignListener& listener) const;

 private:
  enum class Part { Named, Twin, Weakened };
  // `hint` holds the settings of the group's last test that showed what it sought.
  using Work = std::function<RunRecord(const std::string& hint)>;
  struct Job {
    std::string name;
    Part part = Part::Named;
    std::string change;
    bool ends_group = false;
    // May run early, on another thread.
    std::function<Work(TestRunner&)> prepare;
    std::function<results::StoredTest()> source;
  };
  class Collector;
  class Worker;

  void add_litmus_job(const litmus::Test& test, Part part, const runner::Budget& budget,
                      const std::string& change = "");
  void add_weakenings(const litmus::Test& test);

  RunOptions options_;
  std::vector<Job> jobs_;
};

}  // namespace fenceline::workflows
