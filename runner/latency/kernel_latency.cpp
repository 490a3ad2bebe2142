#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/model/model.h"
#include "generator/harness/tensor_maps.h"
#include "generator/latency/latency_kernel.h"
#include "runner/device_target.h"
#include "runner/isolation.h"
#include "runner/latency/latency.h"
#include "runner/litmus/prepared_test.h"
#include "support/stopwatch.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

// Latency depends on which part of the L2 cache holds a flag, so every variant is timed at the same few addresses.
constexpr int kFlagPlacements = 16;
constexpr std::size_t kPlacementStep = 33 * 128;
constexpr std::size_t kWordBytes = sizeof(std::int32_t);

// The memory that all variants take turns in.
class LatencyBench {
 public:
  LatencyBench(const litmus::Test& original, Device& device)
      : original_(original),
        device_(device),
        workload_(harness::latency_workload(original, device.info().multiprocessors)),
        variables_(litmus::observed_variables(original)),
        slot_bytes_(harness::emit_latency_kernel(original, workload_).slot_bytes),
        readback_words_(harness::kFirstOutcome + rows() * variables_.size()),
        readback_(device.allocate(readback_words_ * kWordBytes)),
        tensor_map_bytes_(original.locations.size() * workload_.blocks * harness::kTensorMapBytes),
        tensor_maps_(device.allocate(tensor_map_bytes_)) {
    for (std::size_t location = 0; location < slot_bytes_.size(); ++location) {
      locations_.push_back(device.allocate(bytes_at(location) + kFlagPlacements * kPlacementStep));
    }
  }

  const harness::LatencyWorkload& workload() const { return workload_; }

  struct Sample {
    std::optional<double> microseconds;  // none if a spin gave up
    bool is_wrong = false;
  };

  Sample sample(Module& module, const harness::LatencyKernel& kernel, int placement) {
    std::map<std::string, DeviceAddress> addresses{{"readback", readback_->address()},
                                                   {"tensor_maps", tensor_maps_->address()}};
    device_.fill(readback_->address(), 0, readback_words_);
    device_.fill(tensor_maps_->address(), 0, tensor_map_bytes_ / kWordBytes);
    for (int location = 0; location < std::ssize(locations_); ++location) {
      addresses[harness::latency_parameter(location)] = address_of(location, placement);
      device_.fill(address_of(location, placement), original_.locations[location].initial,
                   bytes_at(location) / kWordBytes);
    }
    Arguments arguments;
    for (const std::string& name : kernel.parameters) {
      arguments.push_back(name == "zero" ? bytes_of(0) : bytes_of(addresses.at(name)));
    }
    module.launch("latency", kernel.shape, arguments);
    const std::vector<std::int32_t> readback = download(readback_->address(), readback_words_);
    if (readback[harness::kGaveUp] != 0) return {};
    return {static_cast<std::uint32_t>(readback[harness::kNanoseconds]) / 1e3 / workload_.rounds / workload_.passes,
            can_check() && has_sought_outcome(readback, placement)};
  }

 private:
  std::size_t rows() const { return static_cast<std::size_t>(workload_.copies) * workload_.slots(); }
  std::size_t bytes_at(std::size_t location) const { return rows() * workload_.passes * slot_bytes_[location]; }
  DeviceAddress address_of(int location, int placement) const {
    return locations_[location]->address() + placement * kPlacementStep;
  }

  std::vector<std::int32_t> download(DeviceAddress from, std::size_t words) {
    std::vector<std::int32_t> values(words);
    device_.download(std::as_writable_bytes(std::span(values)), from);
    return values;
  }

  bool can_check() const {
    return workload_.passes == 1 && std::ranges::all_of(variables_, [&](litmus::Variable variable) {
             return variable.is_register() || original_.locations[variable.index].space == litmus::Space::Global;
           });
  }

  // One value for each copy and slot. Only the registers of wide threads differ from slot to slot.
  std::vector<std::int32_t> column_of(std::size_t column, const std::vector<std::int32_t>& readback, int placement) {
    const litmus::Variable variable = variables_[column];
    std::vector<std::int32_t> memory;
    if (!variable.is_register())
      memory = download(address_of(variable.index, placement), bytes_at(variable.index) / kWordBytes);
    std::vector<std::int32_t> values(rows());
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::size_t first_of_copy = row - row % workload_.slots();
      if (variable.is_register()) {
        values[row] = readback[harness::kFirstOutcome +
                               (workload_.wide[variable.thread] ? row : first_of_copy) * variables_.size() + column];
      } else {
        values[row] =
            memory[workload_.common[variable.index] ? 0 : first_of_copy * slot_bytes_[variable.index] / kWordBytes];
      }
    }
    return values;
  }

  bool has_sought_outcome(const std::vector<std::int32_t>& readback, int placement) {
    std::vector<std::int32_t> registers(readback.begin() + harness::kFirstOutcome, readback.end());
    if (registers == right_registers_ && std::ranges::all_of(variables_, &litmus::Variable::is_register)) return false;
    std::vector<std::vector<std::int32_t>> columns;
    for (std::size_t column = 0; column < variables_.size(); ++column)
      columns.push_back(column_of(column, readback, placement));
    litmus::Outcome outcome(columns.size());
    for (std::size_t row = 0; row < rows(); ++row) {
      bool is_new = row == 0;
      for (std::size_t column = 0; column < columns.size(); ++column) {
        is_new |= std::exchange(outcome[column], columns[column][row]) != columns[column][row];
      }
      if (is_new && model::is_sought(original_, variables_, outcome)) return true;
    }
    right_registers_ = std::move(registers);
    return false;
  }

  const litmus::Test& original_;
  Device& device_;
  harness::LatencyWorkload workload_;
  std::vector<litmus::Variable> variables_;
  std::vector<int> slot_bytes_;
  std::size_t readback_words_;
  std::unique_ptr<Buffer> readback_;
  std::size_t tensor_map_bytes_;
  std::unique_ptr<Buffer> tensor_maps_;
  std::vector<std::unique_ptr<Buffer>> locations_;
  std::vector<std::int32_t> right_registers_;  // most launches end alike
};

struct Contestant {
  harness::LatencyKernel kernel;
  std::unique_ptr<Module> module;  // none if it cannot be timed
  std::string problem;
  std::vector<double> microseconds;
  int wrong_samples = 0;
};

Contestant load_contestant(const litmus::Test& test, const harness::LatencyWorkload& workload, harness::Spins spins,
                           Device& device) {
  Contestant contestant{harness::emit_latency_kernel(test, workload, spins)};
  LaunchShape& shape = contestant.kernel.shape;
  contestant.module =
      device.load(harness::with_target(contestant.kernel.ptx, target_for(device.info(), contestant.kernel.target)));
  // Over half of an SM's shared memory, so that no two blocks share one.
  if (!device.info().simulated()) shape.shared_bytes = device.info().shared_bytes_per_block / 2 + 1024;
  if (contestant.module->resident_blocks("latency", shape) < shape.grid.count()) {
    throw Unsupported(fmt::format("the device cannot hold its {} blocks with one on each SM", workload.blocks));
  }
  heartbeat();
  return contestant;
}

// The trial run also warms up the device.
Contestant enter_contest(const litmus::Test& test, LatencyBench& bench, Device& device) {
  const Contestant trial = load_contestant(test, bench.workload(), harness::Spins::Bounded, device);
  if (!bench.sample(*trial.module, trial.kernel, 0).microseconds)
    throw Unsupported("a spin reached its bound in the trial run");
  return load_contestant(test, bench.workload(), harness::Spins::AsWritten, device);
}

std::string describe_workload(const harness::LatencyWorkload& workload, const DeviceInfo& device) {
  std::string text =
      workload.passes == 1 ? fmt::format("one round of {}", workload.rounds) : "one pass with its start line";
  if (workload.blocks > 1) text += fmt::format(", {} blocks with an SM each", workload.blocks);
  return fmt::format("{}, on {}", text, device.name);
}

}  // namespace

Timings measure_kernel_latencies(const std::vector<litmus::Test>& tests, Device& device, double seconds) {
  LatencyBench bench(tests.front(), device);
  std::vector<Contestant> contestants;
  for (const litmus::Test& test : tests) {
    try {
      contestants.push_back(enter_contest(test, bench, device));
    } catch (const Unsupported& reason) {
      if (contestants.empty()) throw;
      contestants.push_back({.problem = reason.what()});
    }
  }
  // In turns, so that a drifting clock rate treats all alike.
  const Stopwatch watch;
  for (int turn = 0; turn == 0 || turn % kFlagPlacements != 0 || watch.seconds() < seconds; ++turn) {
    for (Contestant& contestant : contestants) {
      if (!contestant.module) continue;
      const LatencyBench::Sample sample = bench.sample(*contestant.module, contestant.kernel, turn % kFlagPlacements);
      contestant.wrong_samples += sample.is_wrong;
      contestant.microseconds.push_back(sample.microseconds.value());
    }
  }
  Timings timings{.description = describe_workload(bench.workload(), device.info())};
  for (Contestant& contestant : contestants) {
    Latency& latency = timings.latencies.emplace_back(summarize_latency(std::move(contestant.microseconds)));
    latency.wrong_samples = contestant.wrong_samples;
    if (!contestant.module) latency.problem = contestant.problem;
  }
  return timings;
}

}  // namespace fenceline::runner
