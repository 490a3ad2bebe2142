#include "workflows/run/test_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/model/explanation.h"
#include "generator/cuda/reproducer.h"
#include "generator/hip/judge.h"
#include "generator/hip/reproducer.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "results/explanation_text.h"
#include "runner/hip/runtime.h"
#include "runner/host/host_runner.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/unsupported.h"
#include "workflows/run/runnable.h"

namespace fenceline::workflows {
namespace {

// The disassembler takes about this long, so a shorter run reads its code only when an outcome calls for it.
constexpr double kLeastSecondsToReadCode = 0.25;

std::string folder_name_of(const RunRecord& record) {
  std::string name = record["test"].get<std::string>().substr(0, 100);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '+' && letter != '-'; }, '_');
  return name + "-" + record["hash"].get<std::string>();
}

// Why the model forbids each outcome of the record that it does not allow.
std::string explain_forbidden(const RunRecord& record, const litmus::Test& test, const model::Limits& limits) {
  std::string text;
  for (const RunRecord& seen : record["outcomes"]) {
    if (seen["verdict"] == "allowed") continue;
    const litmus::Outcome outcome(seen["values"].begin(), seen["values"].end());
    text += results::to_text(test, model::explain(test, outcome, limits)) + "\n";
  }
  return text;
}

bool has_only_host_threads(const litmus::Test& test) {
  return std::ranges::all_of(test.threads, [](const litmus::Thread& thread) { return thread.placement.host; });
}

std::optional<runner::cuda::Assembler> assembler_that_shows(const runner::PreparedTest& kernels,
                                                            const runner::DeviceInfo& device) {
  for (const runner::cuda::Assembler& assembler : runner::cuda::installed_assemblers()) {
    try {
      if (kernels.hiding_under(assembler, device).has_open_sought) return assembler;
    } catch (const runner::DeviceFault&) {
      continue;  // it is too old for the test
    }
  }
  return std::nullopt;
}

bool is_compiled(const ReadyTest& ready) { return ready.kernels && !ready.kernels->layout.compiled_roles.empty(); }

}  // namespace

const model::MemoryModel& RunOptions::memory_model() const {
  return device.backend == runner::Backend::Hip ? hip::source_model() : model::ptx_model();
}

std::string RunOptions::assembler_words() const {
  return device.assembler ? " --ptxas " + shell_quoted(device.assembler->program) : "";
}

TestRunner::TestRunner(RunOptions options, std::unique_ptr<runner::Device> device)
    : options_(std::move(options)), device_(std::move(device)) {}

ReadyTest TestRunner::prepare(const litmus::Test& test, const runner::Budget& budget) const {
  ReadyTest ready{test, options_.judge(test)};
  try {
    require_runnable(test, ready.judgement);
    if (!runner::host::needs_host_runner(test)) {
      ready.kernels.emplace(*device_, test, ready.judgement.allowed, budget);
      ready.kernels->may_wait_for_ever = !ready.judgement.endless_waits.empty();
    } else if (device_->info().simulated()) {
      throw Unsupported("cannot run here: the simulator has one GPU and no host threads");
    }
  } catch (const Unsupported& reason) {
    ready.skipped = reason.what();
  }
  return ready;
}

runner::Measurement TestRunner::measure(const ReadyTest& ready, const runner::Budget& budget) {
  if (!ready.skipped.empty()) throw Unsupported(ready.skipped);
  const runner::Goal goal = goal_of(ready.test, ready.judgement);
  if (!ready.kernels) return runner::host::measure(ready.test, options_.device, goal, budget);
  if (!litmus_runner_) litmus_runner_ = std::make_unique<runner::LitmusRunner>(*device_);
  return litmus_runner_->measure(*ready.kernels, goal, budget);
}

std::vector<LoadedKernel> TestRunner::kernels_of(const ReadyTest& ready, const std::string& settings) const {
  if (options_.device.backend == runner::Backend::Hip || is_compiled(ready)) return {};
  if (ready.kernels) {
    runner::CompiledHarness compiled = ready.kernels->kernels_for(*device_, settings);
    return {{ready.test, std::move(compiled.harness.ptx), std::move(compiled.image)}};
  }
  std::vector<LoadedKernel> kernels = launched_kernels(ready.test);
  for (LoadedKernel& kernel : kernels) kernel.image = device_->compile(kernel.ptx);
  return kernels;
}

MachineCode TestRunner::run_and_judge(const ReadyTest& ready, const runner::Budget& budget, RunRecord& record) {
  const runner::Goal goal = goal_of(ready.test, ready.judgement);
  const runner::Measurement measurement = measure(ready, budget);
  const bool is_simulated = device_->info().simulated();
  const bool is_suspect = measurement.count(goal.forbidden) > 0;
  MachineCode code{.obstacle = "the run was too short"};
  if (is_suspect || (!is_simulated && runner::tuned_seconds(budget) >= kLeastSecondsToReadCode)) {
    code = read_machine_code(kernels_of(ready, measurement.settings));
  }
  std::optional<Inquiry> inquiry;
  if (is_suspect) {
    runner::Budget again = budget;
    again.settings = measurement.settings;
    inquiry = inquire({code, is_simulated, is_compiled(ready), has_only_host_threads(ready.test)}, goal, again,
                      [&](const runner::Budget& repeat) { return measure(ready, repeat); });
  }
  add_measurement(record, measurement);
  add_outcomes(record, ready.test, ready.judgement, measurement, inquiry);
  add_machine_code(record, code);
  if (ready.kernels) add_hiding(record, ready.kernels->hiding);
  if (options_.device.backend == runner::Backend::Hip && ready.judgement.racy) {
    record["notes"].push_back("it has a data race, so C++ promises nothing and no outcome is forbidden");
  }
  return code;
}

RunRecord TestRunner::run(const ReadyTest& ready, const runner::Budget& budget) {
  const litmus::Test& test = ready.test;
  RunRecord record = blank_record(test.name, options_.device.backend);
  MachineCode code;
  try {
    code = run_and_judge(ready, budget, record);
  } catch (const Unsupported& reason) {
    record = blank_record(test.name, options_.device.backend, "skipped", reason.what());
  }
  add_judgement(record, test, ready.judgement);
  const std::string input = std::filesystem::exists(test.file) ? test.file : test.name;
  add_provenance(record, input, budget);
  if (record.contains("unseen_because") && is_of_assembler(*ready.kernels->hiding.of_sought) &&
      runner::tuned_seconds(budget) >= kLeastSecondsToReadCode) {
    if (const auto other = assembler_that_shows(*ready.kernels, device_->info()))
      record["may_show_with"] =
          fmt::format("fenceline run {} --ptxas {}", shell_quoted(input), shell_quoted(other->program));
  }
  if (record.contains("blame") && !options_.reproducers.empty()) leave_reproducer(record, ready, code, budget);
  return record;
}

void TestRunner::add_provenance(RunRecord& record, const std::string& input, const runner::Budget& budget) const {
  const runner::DeviceInfo& info = device_->info();
  record["device"] = info.name;
  record["driver"] = info.driver;
  if (info.assembler) record["assembler"] = info.assembler->name();
  record["simulated"] = info.simulated();
  record["seed"] = budget.seed;
  if (record["status"] != "ran") return;
  std::string replay = "fenceline run " + shell_quoted(input);
  if (options_.device.backend != runner::Backend::Cuda)
    replay += fmt::format(" --backend {}", name_of(options_.device.backend));
  if (options_.device.grain != runner::Grain::AsNeeded) {
    replay += options_.device.grain == runner::Grain::Fine ? " --memory fine" : " --memory coarse";
  }
  replay += options_.assembler_words();
  if (options_.device.index != 0) replay += fmt::format(" --device {}", options_.device.index);
  if (options_.limits.loop_bound != model::Limits().loop_bound)
    replay += fmt::format(" --loop-bound {}", options_.limits.loop_bound);
  replay += budget.instances ? fmt::format(" --instances {}", *budget.instances)
                             : fmt::format(" --seconds {:g}", budget.seconds);
  replay += fmt::format(" --seed {}", budget.seed);
  // The simulator draws its settings from the seed, so the seed alone repeats it.
  const std::string settings = info.simulated() ? budget.settings : record["settings"].get<std::string>();
  record["replay"] = settings.empty() ? replay : replay + " --settings " + shell_quoted(settings);
}

void TestRunner::leave_reproducer(RunRecord& record, const ReadyTest& ready, const MachineCode& code,
                                  const runner::Budget& budget) const {
  const litmus::Test& test = ready.test;
  const std::filesystem::path folder = options_.reproducers / folder_name_of(record);
  try {
    write_file(folder / "test.litmus", litmus::print(test));
    add_provenance(record, (folder / "test.litmus").string(), budget);
    record["reproducer"] = folder.string();
    write_file(folder / "run.json", record.dump(2, ' ', false, RunRecord::error_handler_t::replace) + "\n");
    if (options_.device.backend == runner::Backend::Hip) {
      return write_file(folder / "test.hip", hip::emit_reproducer(test, runner::hip::target_of(device_->info())));
    }
    write_file(folder / "why.txt", explain_forbidden(record, test, options_.limits));
    if (ready.kernels) {
      write_file(folder / "harness.ptx",
                 ready.kernels->kernels_for(*device_, record["settings"]).harness.as_one_module());
    }
    if (!code.listing.empty()) write_file(folder / "harness.sass", code.listing);
    if (!is_compiled(ready)) write_file(folder / "test.cu", cuda::emit_reproducer(test));
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): not every test can be a program of its own.
  } catch (const InputError& error) {
    // The finding matters more than its files.
    record["notes"].push_back(fmt::format("no reproducer was saved: {}", error.what()));
  }
}

}  // namespace fenceline::workflows
