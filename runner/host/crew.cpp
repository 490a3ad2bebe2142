#include "runner/host/crew.h"

#include <utility>

namespace fenceline::runner::host {
namespace {

// Long enough for every member to learn of a round before it starts.
constexpr std::chrono::microseconds kNotice{2};

template <typename Condition>
void spin_then_yield_until(const Condition& is_met) {
  const Moment patience = now() + std::chrono::microseconds(200);
  while (!is_met()) {
    if (now() > patience) std::this_thread::yield();
  }
}

}  // namespace

Crew::Crew(int members, std::function<void(int)> job) : job_(std::move(job)), failures_(members) {
  for (int member = 1; member < members; ++member) threads_.emplace_back([this, member] { serve(member); });
}

Crew::~Crew() {
  dismissed_ = true;
  ++round_;
}

void Crew::run_round() {
  start_ = threads_.empty() ? now() : now() + kNotice;
  working_ = static_cast<int>(failures_.size());
  ++round_;
  do_job(0);
  spin_then_yield_until([&] { return working_ == 0; });
  for (std::exception_ptr& failure : failures_) {
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
  }
}

void Crew::serve(int member) {
  for (std::uint64_t done = 0;; ++done) {
    spin_then_yield_until([&] { return round_ > done; });
    if (dismissed_) return;
    do_job(member);
  }
}

void Crew::do_job(int member) {
  idle_until(start_);
  try {
    job_(member);
  } catch (...) {
    failures_[member] = std::current_exception();
  }
  --working_;
}

}  // namespace fenceline::runner::host
