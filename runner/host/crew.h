// Real host threads that start each instance at the same moment.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace fenceline::runner::host {

using Moment = std::chrono::steady_clock::time_point;

inline Moment now() { return std::chrono::steady_clock::now(); }

// Busy, since sleeping is too coarse for gaps of a few microseconds.
inline void idle_until(Moment end) {
  while (now() < end) {
  }
}

class Crew {
 public:
  // Member 0 is the caller; the others keep their threads, and so their per-thread streams, from round to round.
  Crew(int members, std::function<void(int member)> job);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  // Every member does its job once. Throws what one of them threw, after all have ended.
  void run_round();

 private:
  void serve(int member);
  void do_job(int member);

  std::function<void(int)> job_;
  std::vector<std::exception_ptr> failures_;
  Moment start_;
  bool dismissed_ = false;
  std::atomic<std::uint64_t> round_ = 0;
  std::atomic<int> working_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace fenceline::runner::host
