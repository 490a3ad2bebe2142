#include "workflows/check/launch_plan.h"

namespace fenceline::workflows {
namespace {

bool has_kernel_named(const Program& program, const std::string& name) try {
  find_kernel(program.module, name);
  return true;
} catch (const InputError&) {
  return !program.instance.empty();
}

}  // namespace

std::shared_ptr<const Program> ProgramCache::program_for(const runner::LaunchOptions& options) {
  const runner::CompileOptions wanted =
      source_.is_cuda ? runner::compile_options_of(options) : runner::CompileOptions{};
  for (const auto& [compiled_with, program] : programs_) {
    if (compiled_with == wanted) return program;
  }
  return programs_.emplace_back(wanted, load_program(source_, wanted)).second;
}

Kernel ProgramCache::kernel_for(const runner::LaunchOptions& options) {
  return prepare_kernel(source_, program_for(options), options);
}

PlannedLaunches plan_launches(const KernelSource& source, const LaunchSources& sources, ProgramCache& programs) {
  PlannedLaunches plan;
  const std::optional<std::string>& chosen = sources.command_line.kernel;
  for (const runner::LaunchEntry& entry : sources.entries) {
    if (!entry.covers(source.path) || (chosen && entry.options.kernel && chosen != entry.options.kernel)) continue;
    runner::LaunchOptions launch = launches_for(source, overlaid(entry.options, sources.command_line)).front();
    const bool by_kernel_alone = entry.file_pattern.empty() && entry.options.kernel;
    if (by_kernel_alone && !has_kernel_named(*programs.program_for(launch), *launch.kernel)) continue;
    plan.launches.push_back(std::move(launch));
    plan.entry_lines.push_back(entry.position.line);
  }
  if (plan.launches.empty()) plan.launches = launches_for(source, sources.command_line);
  return plan;
}

}  // namespace fenceline::workflows
