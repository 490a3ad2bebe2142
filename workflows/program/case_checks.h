// Checks the distinct launches of a program on other cores, as they come.
#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "analysis/checker/checker.h"
#include "analysis/recorded/cases.h"

namespace fenceline::workflows {

class CaseChecks {
 public:
  struct Result {
    checker::Report report;
    double seconds = 0;
  };

  // The cases must outlive it. `options.on_progress` is called before each check too, and may end it by throwing.
  CaseChecks(std::filesystem::path folder, checker::Options options, unsigned jobs);

  void start(const recorded::Case& whole);
  // It is not checked, unless that has begun.
  void drop(const recorded::Case& whole);
  // Throws what the check threw.
  Result await(const recorded::Case& whole) { return results_.extract(&whole).mapped().get(); }

 private:
  void work(const std::stop_token& stop);

  std::filesystem::path folder_;
  checker::Options options_;
  std::map<const recorded::Case*, std::future<Result>> results_;
  std::mutex mutex_;  // for the next two
  std::deque<std::pair<const recorded::Case*, std::promise<Result>>> queue_;
  std::set<const recorded::Case*> dropped_;
  std::condition_variable_any has_work_;
  std::vector<std::jthread> workers_;
};

}  // namespace fenceline::workflows
