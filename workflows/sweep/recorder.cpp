#include "workflows/sweep/recorder.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "generator/harness/target.h"
#include "results/store/merge.h"
#include "runner/device.h"
#include "runner/isolation.h"
#include "support/error.h"
#include "support/host_name.h"
#include "support/version.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kLongestSweepName = 100;
constexpr double kLeastSecondsToFindDevices = 60;  // a driver that is not loaded yet takes long to start

RunRecord describe_devices(runner::DeviceChoice choice, std::vector<int> numbers) {
  if (numbers.empty()) {
    numbers.resize(runner::device_count(choice.backend));
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  RunRecord found = RunRecord::array();
  for (const int number : numbers) {
    choice.index = number;
    const runner::DeviceInfo info = runner::describe_device(choice);
    found.push_back({{"name", info.name},
                     {"number", number},
                     {"driver", info.driver},
                     {"has_tcgen05", info.simulated() || harness::has_tcgen05(info.arch)}});
  }
  return found;
}

// In a worker, since a process that has opened the driver cannot fork one that uses it.
RunRecord ask_for_devices(const RunOptions& options, const std::vector<int>& numbers) {
  return RunRecord::parse(runner::run_isolated([&] { return describe_devices(options.device, numbers).dump(); },
                                               std::max(options.timeout_seconds, kLeastSecondsToFindDevices)));
}

}  // namespace

bool some_device_has_tcgen05(const RunOptions& options, const std::vector<int>& numbers) {
  return std::ranges::any_of(ask_for_devices(options, numbers),
                             [](const RunRecord& device) { return device["has_tcgen05"].get<bool>(); });
}

std::vector<results::StoredDevice> find_devices(const RunOptions& options, const std::vector<int>& numbers) {
  const std::string backend = blank_record("", options.device.backend)["backend"];
  std::vector<results::StoredDevice> devices;
  for (const RunRecord& device : ask_for_devices(options, numbers)) {
    devices.push_back({backend, device["name"], device["number"], device["driver"]});
  }
  return devices;
}

void add_budget(RunRecord& record, const runner::Budget& budget, const RunOptions& options) {
  record["seed"] = budget.seed;
  if (const auto& assembler = options.device.assembler) {
    record.update({{"assembler", assembler->name()}, {"ptxas", assembler->program}});
  }
  RunRecord& given = record["budget"];
  given = budget.instances ? RunRecord{{"instances", *budget.instances}} : RunRecord{{"seconds", budget.seconds}};
  given["loop_bound"] = options.limits.loop_bound;
  if (const runner::Grain grain = options.device.grain; grain != runner::Grain::AsNeeded) {
    given["memory"] = grain == runner::Grain::Fine ? "fine" : "coarse";
  }
  given["tuned"] = budget.settings.empty();
  if (record["status"] != "ran") record["settings"] = budget.settings;
}

results::Id store_record(results::Store& store, const results::ResultKey& key, RunRecord record) {
  static const std::string host = host_name();
  record["finished"] = results::unix_time();
  record["host"] = host;
  record["version"] = version();
  // A kernel's headers and data are found from here.
  if (record.contains("known_faulty") && record.contains("file")) record["folder"] = std::filesystem::current_path();
  // The driver or an assembler compiles the PTX of a litmus test, and the simulator reads it as it is.
  if (!record.contains("compiler") && record["status"] == "ran") {
    record["compiler"] =
        record["backend"] == "sim" ? "none" : record.value("assembler", "driver " + record.value("driver", ""));
  }
  return store.add_result(key, record);
}

void require_plain_name(const std::string& name) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte != '/' && byte != '\\' && byte != 0x7F; };
  if (name.empty() || name.size() > kLongestSweepName || !std::ranges::all_of(name, is_plain) || name == "latest" ||
      name == "previous") {
    throw InputError(fmt::format("--name: use 1 to {} characters with no slash, and neither 'latest' nor 'previous'",
                                 kLongestSweepName));
  }
}

std::string choose_sweep_name(const results::Store& store, const std::string& plan, int shards,
                              const SweepNaming& naming) {
  std::string wanted = naming.name.value_or(fmt::format("{:%F}", fmt::localtime(std::time(nullptr))));
  if (naming.again) {
    results::Query taken = store.database().query("SELECT count(*) FROM sweeps WHERE name = ?");
    int number = 1;
    while (taken.with(results::numbered_name(wanted, number)).run() > 0) ++number;
    return results::numbered_name(wanted, number);
  }
  if (naming.name) return wanted;
  results::Query last = store.database().query(
      "SELECT name, EXISTS (SELECT 1 FROM shards WHERE sweep = id AND state = ?) FROM sweeps "
      "WHERE plan = ? AND shards = ? ORDER BY started DESC",
      to_string(results::ShardState::Interrupted), plan, shards);
  return last.next() && (last.integer(1) != 0 || last.view(0).starts_with(wanted + ".")) ? last.text(0) : wanted;
}

RunLog::RunLog(const std::filesystem::path& file, RunOptions options, const std::string& command)
    : options_(std::move(options)),
      device_(find_devices(options_, {options_.device.index}).at(0)),
      store_(file, results::Access::Write) {
  results::Transaction transaction(store_.database());
  key_.device = store_.add_device(device_);
  const std::string name = choose_sweep_name(store_, results::kPlanOfARun, 1, {.again = true});
  key_.sweep = store_.add_sweep({name, results::kPlanOfARun, 1, results::unix_time(), command});
  store_.set_shard(key_.sweep, 1, results::ShardState::Interrupted);
  transaction.commit();
}

std::string RunLog::add(const results::StoredTest& test, RunRecord record) {
  add_budget(record, options_.budget, options_);
  results::Transaction transaction(store_.database());
  key_.test = store_.add_test(test);
  const results::Id id = store_record(store_, key_, std::move(record));
  transaction.commit();
  return store_.record(id)["replay"];
}

void RunLog::finish() { store_.set_shard(key_.sweep, 1, results::ShardState::Complete); }

}  // namespace fenceline::workflows
