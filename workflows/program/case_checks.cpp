#include "workflows/program/case_checks.h"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

#include "analysis/recorded/process.h"
#include "support/stopwatch.h"

namespace fenceline::workflows {

CaseChecks::CaseChecks(std::filesystem::path folder, checker::Options options, unsigned jobs)
    : folder_(std::move(folder)), options_(std::move(options)) {
  while (workers_.size() < std::max(jobs, 1U))
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void CaseChecks::start(const recorded::Case& whole) {
  const std::scoped_lock lock(mutex_);
  results_[&whole] = queue_.emplace_back(&whole, std::promise<Result>()).second.get_future();
  has_work_.notify_one();
}

void CaseChecks::drop(const recorded::Case& whole) {
  const std::scoped_lock lock(mutex_);
  dropped_.insert(&whole);
}

void CaseChecks::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [&] { return !queue_.empty(); }) || stop.stop_requested()) return;
    const recorded::Case* const whole = queue_.front().first;
    std::promise<Result> promise = std::move(queue_.front().second);
    queue_.pop_front();
    lock.unlock();
    checker::Options options = options_;
    options.on_progress = [&](const std::string& text) {
      if (const std::scoped_lock again(mutex_); stop.stop_requested() || dropped_.contains(whole))
        throw std::runtime_error("it is not wanted");
      if (options_.on_progress) options_.on_progress(text);
    };
    try {
      const Stopwatch watch;
      options.on_progress("");
      promise.set_value({recorded::check_case(*whole, folder_, options), watch.seconds()});
    } catch (const std::exception&) {
      promise.set_exception(std::current_exception());
    }
  }
}

}  // namespace fenceline::workflows
