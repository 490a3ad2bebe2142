// What `sweep` and `run --db` share in writing to a store.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/store/store.h"
#include "workflows/run/test_runner.h"

namespace fenceline::workflows {

// The devices with these numbers, or else all; the simulator then has one. Throws Unavailable.
std::vector<results::StoredDevice> find_devices(const RunOptions& options, const std::vector<int>& numbers);
bool some_device_has_tcgen05(const RunOptions& options, const std::vector<int>& numbers);

// Adds what a replay needs, and a record of `run` lacks.
void add_budget(RunRecord& record, const runner::Budget& budget, const RunOptions& options);

// Adds the time, the host and the versions, and stores it. Gives the result's id.
results::Id store_record(results::Store& store, const results::ResultKey& key, RunRecord record);

struct SweepNaming {
  std::optional<std::string> name;
  bool again = false;  // never go on with a sweep that the store holds
};

// A name is part of a folder's, and of FILE@NAME. Throws InputError.
void require_plain_name(const std::string& name);

// The name given; or that of an interrupted sweep of the same plan; or today's date.
std::string choose_sweep_name(const results::Store& store, const std::string& plan, int shards,
                              const SweepNaming& naming);

// Keeps the records of one `run` as a sweep of their own.
class RunLog {
 public:
  // Throws InputError for a bad store, and Unavailable if there is no device.
  RunLog(const std::filesystem::path& file, RunOptions options, const std::string& command);

  // Gives the command that replays it.
  std::string add(const results::StoredTest& test, RunRecord record);
  void finish();

 private:
  RunOptions options_;
  results::StoredDevice device_;
  results::Store store_;
  results::ResultKey key_;
};

}  // namespace fenceline::workflows
