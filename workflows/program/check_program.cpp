#include "workflows/program/check_program.h"

#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "runner/capture/injection.h"
#include "runner/cuda/driver.h"
#include "support/interruption.h"
#include "support/process.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

constexpr double kSecondsToFindGpu = 60;
constexpr double kSecondsToEnd = 2;     // for a program that has been asked to
constexpr double kSecondsToWindUp = 5;  // for the checks, after an interruption
constexpr std::chrono::milliseconds kPauseBetweenLooks{5};

// Settings whose checks give up a while after an interruption.
class InterruptibleChecks {
 public:
  explicit InterruptibleChecks(const CheckSettings& given) : settings(given) {
    settings.checker.on_progress = [this, show = given.checker.on_progress](const std::string& text) {
      const std::scoped_lock lock(mutex_);
      if (HeldInterruptions::signal() != 0 && !since_) since_.emplace();
      if (since_ && since_->seconds() > kSecondsToWindUp) throw std::runtime_error("the check was interrupted");
      if (show) show(text);
    };
  }

  CheckSettings settings;

 private:
  HeldInterruptions held_;
  std::mutex mutex_;
  std::optional<Stopwatch> since_;
};

// The driver is opened in a child, so that --confirm can still fork.
bool runs_simulated(const ProgramRun& run) {
  if (run.is_simulated == true) return true;
  const ProcessResult search = run_forked([] { runner::cuda::driver(); }, kSecondsToFindGpu);
  if (search.status != 0 && run.is_simulated) throw Unavailable(std::string(trim(search.err)));
  return search.status != 0;
}

std::vector<std::string> environment_of(const ProgramRun& run, const runner::LaunchOptions& given, bool is_simulated) {
  std::vector<std::string> settings = runner::capture::capture_environment(is_simulated);
  settings.push_back(fmt::format("{}={}", recording::kFolderVariable, std::filesystem::absolute(run.folder).string()));
  if (given.arch) settings.push_back("FENCELINE_ARCH=" + *given.arch);
  if (given.multiprocessors) settings.push_back(fmt::format("FENCELINE_MULTIPROCESSORS={}", *given.multiprocessors));
  return settings;
}

void follow_program(AttachedProcess& program, const ProgramRun& run, RecordingCheck& check,
                    recording::Manifest& manifest) {
  std::optional<Stopwatch> since_asked;
  for (const Stopwatch watch; !(manifest.status = program.status());) {
    const int signal = HeldInterruptions::signal();
    if (!since_asked && (signal != 0 || (run.most_seconds && watch.seconds() > *run.most_seconds))) {
      since_asked.emplace();
      manifest.stopped_by = signal != 0 ? "an interruption" : "--timeout";
      if (signal == 0 || !HeldInterruptions::came_from_terminal()) program.send(signal != 0 ? signal : SIGKILL);
    }
    if (since_asked && since_asked->seconds() > kSecondsToEnd) program.send(SIGKILL);
    if (!check.read_on(false)) std::this_thread::sleep_for(kPauseBetweenLooks);
  }
  if (HeldInterruptions::signal() != 0) manifest.stopped_by = "an interruption";
}

}  // namespace

ProgramReport check_program(const ProgramRun& run, const ProgramSettings& settings) {
  recording::Manifest manifest{run.words[0], runs_simulated(run)};
  const std::vector<std::string> environment =
      environment_of(run, settings.check.launches.command_line, manifest.is_simulated);
  recording::start_recording(run.folder, manifest);
  InterruptibleChecks checks(settings.check);
  AttachedProcess program(run.words, environment, run.prints_to_standard_error);
  RecordingCheck check(
      run.folder, run.keeps_recording ? RecordingCheck::Origin::BeingMadeToKeep : RecordingCheck::Origin::BeingMade,
      checks.settings, settings.jobs);
  follow_program(program, run, check, manifest);
  recording::write_manifest(run.folder, manifest);
  return check.conclude(manifest, settings.keeps_faulty_launches);
}

ProgramReport check_recording(const std::filesystem::path& folder, const ProgramSettings& settings) {
  const recording::Manifest manifest = recording::read_manifest(folder);
  InterruptibleChecks checks(settings.check);
  return RecordingCheck(folder, RecordingCheck::Origin::Earlier, checks.settings, settings.jobs)
      .conclude(manifest, settings.keeps_faulty_launches);
}

}  // namespace fenceline::workflows
