#include "workflows/confirm/confirm_file.h"

#include "workflows/check/built_file.h"
#include "workflows/confirm/confirm.h"
#include "workflows/confirm/steering.h"
#include "workflows/fix/fix_kernel.h"

namespace fenceline::workflows {
namespace {

Confirmation not_run(const results::CheckedFile& file, const ConfirmSettings& settings, const std::string& reason) {
  Confirmation confirmation{.simulated = settings.device.backend == runner::Backend::Sim,
                            .has_hazard = !file.hazards.empty()};
  confirmation.conclude(Confirmation::Status::NotRun, reason);
  return confirmation;
}

// Without a hazard, a launch that matched must not hide one that could not be compared.
bool tells_more(const Confirmation& found, const Confirmation& kept) {
  if (found.misbehaved()) return true;
  if (found.has_hazard != kept.has_hazard) return found.has_hazard;
  return found.has_hazard ? found.status < kept.status : found.status > kept.status;
}

}  // namespace

std::optional<Confirmation> confirm_file(const results::CheckedFile& file, const CheckSettings& checking,
                                         const ConfirmSettings& settings) {
  if (file.failure || (file.hazards.empty() && !settings.against)) return std::nullopt;
  if (file.language == results::CheckedFile::Language::Litmus) {
    return not_run(file, settings, "a litmus test has no output to compare (use 'fenceline run')");
  }
  if (std::error_code ignored; !std::filesystem::is_regular_file(file.file, ignored)) {
    return not_run(file, settings, "a pipe cannot be read again (save it to a file)");
  }
  if (is_built_file(file.file)) return not_run(file, settings, "a built file is not run (check its source)");
  const KernelSource source = read_kernel_source(file.file);
  DeviceCodeCache cache(source);
  std::vector<runner::LaunchOptions> launches = launches_of_file(source, checking.launches, cache).launches;
  // Only the smallest grid gives a hazard, so that is the one to repair and run.
  for (runner::LaunchOptions& launch : launches) launch.grid = launch.grid.value_or(Extent{});

  KernelSource trusted = settings.against.value_or(source);
  if (!settings.against) {
    KernelRepair repair = fix_kernel(source, launches, checking.checker);
    if (repair.changes.empty())
      return not_run(file, settings, "no repair was found (name a right kernel with --against)");
    trusted.text = std::move(repair.text);
  }
  DeviceCodeCache trusted_cache(trusted);
  const std::string name = settings.against ? trusted.path.string() : "the repaired kernel";

  std::optional<Confirmation> kept;
  for (std::size_t index = 0; index < launches.size() && !(kept && kept->misbehaved()); ++index) {
    Kernel suspect = cache.kernel_for(launches[index]);
    checker::Report report = check_kernel(suspect, checking.checker);
    if (report.hazards.empty() && !settings.against) continue;
    Kernel reference = trusted_cache.kernel_for(launches[index]);
    if (!report.witness.empty()) {
      for (const interpreter::BufferContents& buffer : report.witness) {
        give_contents(suspect.launch, buffer.name, buffer.contents);
        give_contents(reference.launch, buffer.name, buffer.contents);
      }
      report = check_kernel(suspect, checking.checker);
    }
    Confirmation found = confirm(suspect, report, {name, reference}, settings.device, settings.seconds);
    found.launch = index;
    if (!kept || tells_more(found, *kept)) kept = std::move(found);
  }
  return kept;
}

}  // namespace fenceline::workflows
