// Runs one test after another on one device, and judges what it saw.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "runner/litmus/litmus_runner.h"
#include "workflows/run/run_record.h"

namespace fenceline::workflows {

// Nothing stands for the driver's.
using Assemblers = std::vector<std::optional<runner::cuda::Assembler>>;

struct RunOptions {
  runner::DeviceChoice device;
  runner::Budget budget;
  model::Limits limits;
  std::filesystem::path reproducers;  // where a forbidden outcome leaves its files; empty for nowhere
  double timeout_seconds = 30;        // of silence from the device, before a test counts as hung

  // That of the back end's language: PTX, or HIP's scoped C++.
  const model::MemoryModel& memory_model() const;
  model::Judgement judge(const litmus::Test& test) const { return memory_model().judge(test, limits); }
  // What a command that repeats a run must end with: " --ptxas PROGRAM", or nothing.
  std::string assembler_words() const;
};

// A test judged and compiled, and waiting for the device.
struct ReadyTest {
  litmus::Test test;
  model::Judgement judgement;
  std::optional<runner::PreparedTest> kernels;  // a test with a host thread has none
  std::string skipped;                          // why the device cannot run it
};

class TestRunner {
 public:
  TestRunner(RunOptions options, std::unique_ptr<runner::Device> device);

  // May be called on other threads while a test runs.
  ReadyTest prepare(const litmus::Test& test, const runner::Budget& budget) const;
  // A test that the device cannot run gives a "skipped" record.
  RunRecord run(const ReadyTest& ready, const runner::Budget& budget);
  RunRecord run(const litmus::Test& test, const runner::Budget& budget) { return run(prepare(test, budget), budget); }

  runner::Device& device() { return *device_; }

  // Adds the device, the seed and the command that repeats the measurement of `input`.
  void add_provenance(RunRecord& record, const std::string& input, const runner::Budget& budget) const;

 private:
  runner::Measurement measure(const ReadyTest& ready, const runner::Budget& budget);
  MachineCode run_and_judge(const ReadyTest& ready, const runner::Budget& budget, RunRecord& record);
  std::vector<LoadedKernel> kernels_of(const ReadyTest& ready, const std::string& settings) const;
  void leave_reproducer(RunRecord& record, const ReadyTest& ready, const MachineCode& code,
                        const runner::Budget& budget) const;

  RunOptions options_;
  std::unique_ptr<runner::Device> device_;
  std::unique_ptr<runner::LitmusRunner> litmus_runner_;
};

}  // namespace fenceline::workflows
