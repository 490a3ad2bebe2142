// Independent pieces of work on all cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace fenceline {

// Starts work(0) to work(count - 1). Calls take(index, future) for each in order, on the calling thread; the future
// gives the result or throws what the work threw. No thread outlives the call, so the caller may fork after it.
template <typename Work, typename Take>
void in_parallel(std::size_t count, const Work& work, const Take& take) {
  using Result = decltype(work(count));
  std::vector<std::packaged_task<Result()>> tasks;
  std::vector<std::future<Result>> futures;
  for (std::size_t index = 0; index < count; ++index) {
    futures.push_back(tasks.emplace_back([&work, index] { return work(index); }).get_future());
  }
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::size_t>(std::max(std::thread::hardware_concurrency(), 1U), count)) {
    workers.emplace_back([&](const std::stop_token& stop) {
      for (std::size_t index = next++; index < count && !stop.stop_requested(); index = next++) tasks[index]();
    });
  }
  for (std::size_t index = 0; index < count; ++index) take(index, futures[index]);
}

}  // namespace fenceline
