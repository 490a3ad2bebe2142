#include "runner/kernels/error_counting.h"

#include <algorithm>
#include <cstring>

#include "runner/isolation.h"
#include "runner/kernels/cache_conditioner.h"
#include "runner/kernels/replicated_kernel.h"
#include "support/stopwatch.h"

namespace fenceline::runner {
namespace {

constexpr std::uint64_t kMostReplicaBytes = 24 << 20;  // hot sources must fit in the L2 cache

// Launches are queued in batches, each with a page of counters to itself, so that the host waits once a batch.
class ErrorCounting {
 public:
  ErrorCounting(Device& device, std::string_view ptx, const ptx::Module& module, const ConcreteLaunch& launch,
                std::size_t counter, const Budget& budget)
      : device_(device),
        launch_(launch),
        counter_(counter),
        random_(budget.seed),
        kernels_(load_variants(device, ptx, module, launch, budget.seed)),
        memory_(device, launch,
                std::min<std::uint64_t>(replicas_within(kernels_.front(), launch, kMostReplicaBytes),
                                        budget.instances.value_or(kMostReplicaBytes))),
        conditioner_(device),
        counts_(memory_.replicas() * (device.info().simulated() ? 1 : kernels_.size() * kAllSources.size())),
        pages_(device.allocate(counts_.size() * kErrorCounterBytes)) {}

  void run_batch(Measurement& measurement) {
    device_.fill(pages_->address(), 0, counts_.size() * kErrorCounterBytes / 4);
    std::uint64_t runs = 0;
    for (std::size_t page = 0; page < counts_.size() / memory_.replicas(); ++page) {
      ReplicatedKernel& kernel = kernels_[page / kAllSources.size()];
      const std::size_t replicas = std::min(memory_.replicas(), kernel.capacity());
      memory_.reset();
      conditioner_.prepare(kAllSources[page % kAllSources.size()], memory_, launch_, random_.next());
      kernel.launch(replicas, arguments_for(page));
      runs += replicas;
      ++measurement.launches;
    }
    device_.download(std::as_writable_bytes(std::span(counts_)), pages_->address());
    const auto wrong = std::ranges::count_if(counts_, [](std::uint64_t count) { return count != 0; });
    if (wrong > 0) measurement.histogram[kWrongData] += wrong;
    if (runs > static_cast<std::uint64_t>(wrong)) measurement.histogram[kRightData] += runs - wrong;
  }

 private:
  // The kernel as it is, since the dice of a stall slow even those that do not stall, and then with stalls.
  static std::vector<ReplicatedKernel> load_variants(Device& device, std::string_view ptx, const ptx::Module& module,
                                                     const ConcreteLaunch& launch, std::uint64_t seed) {
    std::vector<ReplicatedKernel> kernels;
    kernels.emplace_back(device, ptx, module, launch);
    if (device.info().simulated()) return kernels;
    kernels.emplace_back(
        device, ptx, module, launch,
        instrumentation::Delays{.before = instrumentation::memory_access_points(module), .seed = seed});
    if (kernels.back().capacity() == 0) kernels.pop_back();
    return kernels;
  }

  Arguments arguments_for(std::size_t page) const {
    Arguments arguments = memory_.arguments();
    const DeviceAddress counters = pages_->address() + page * memory_.replicas() * kErrorCounterBytes;
    for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
      for (const PointerSlot& slot : launch_.pointers[parameter]) {
        if (slot.buffer == counter_) std::memcpy(&arguments[parameter][slot.offset], &counters, sizeof counters);
      }
    }
    return arguments;
  }

  Device& device_;
  const ConcreteLaunch& launch_;
  std::size_t counter_;
  Random random_;
  std::vector<ReplicatedKernel> kernels_;
  ReplicaMemory memory_;
  CacheConditioner conditioner_;
  std::vector<std::uint64_t> counts_;
  std::unique_ptr<Buffer> pages_;
};

}  // namespace

Measurement count_errors(Device& device, std::string_view ptx, const ptx::Module& module, ConcreteLaunch launch,
                         std::size_t counter, const Budget& budget) {
  launch.buffers[counter] = {
      .name = launch.buffers[counter].name, .bytes = kErrorCounterBytes, .alignment = kErrorCounterBytes};
  require_runnable(device.info(), module, launch);
  ErrorCounting counting(device, ptx, module, launch, counter, budget);

  Measurement measurement;
  const Stopwatch clock;
  do {
    counting.run_batch(measurement);
    heartbeat();
  } while (budget.instances ? measurement.instances() < *budget.instances : clock.seconds() < budget.seconds);
  measurement.seconds = clock.seconds();
  return measurement;
}

}  // namespace fenceline::runner
