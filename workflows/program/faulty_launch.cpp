#include "workflows/program/faulty_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "workflows/fix/fix_file.h"

namespace fenceline::workflows {
namespace {

runner::LaunchOptions options_of_recorded(const timeline::KernelLaunch& recorded, bool by_source_name) {
  const interpreter::Launch& launch = recorded.launch;
  runner::LaunchOptions options{by_source_name ? short_kernel_name(*recorded.module, launch.kernel) : launch.kernel,
                                launch.grid,
                                launch.block,
                                launch.cluster,
                                launch.shared_bytes,
                                launch.multiprocessors};
  for (const interpreter::Argument& argument : launch.arguments)
    options.arguments.push_back({argument, std::nullopt, argument.parameter + "=recorded"});
  options.gpu = launch.device;
  options.buffers = launch.buffers;
  return options;
}

runner::LaunchOptions options_of_recorded(const std::vector<timeline::KernelLaunch>& launches, bool by_source_name) {
  runner::LaunchOptions options = options_of_recorded(launches.back(), by_source_name);
  for (std::size_t index = 0; index + 1 < launches.size(); ++index)
    options.beside.push_back(options_of_recorded(launches[index], by_source_name));
  options.after = {{.kernel = "none"}};
  return options;
}

std::vector<std::string> hazards_beyond(const results::CheckedProgram& program, const std::string& file) {
  std::vector<std::string> left;
  for (const results::CheckedFile& each : files_of(program)) {
    for (const results::FileFinding& hazard : each.hazards) {
      if (each.file != file && !hazard.known)
        left.push_back(fmt::format("{}; {}", hazard.finding.message, hazard.finding.repair));
    }
  }
  return left;
}

results::FixedFile without_repair(const results::CheckedProgram& program, const std::vector<std::string>& left) {
  if (!left.empty())
    return {
        program.program, checker::Verdict::Hazard, {}, "the program's calls must change, and fix edits only kernels"};
  if (program.is_complete()) return {program.program, checker::Verdict::Clean};
  return {program.program,
          checker::Verdict::Inconclusive,
          {},
          "it shows no hazard, but has no verdict either; check says why"};
}

}  // namespace

std::optional<KeptLaunch> kept_launch_of(const recorded::Case& whole, const std::filesystem::path& folder) {
  const recorded::KernelCode& code = *whole.members.back()->code;
  if (!std::ranges::all_of(whole.members,
                           [&](const recorded::Launched* each) { return each->code->module == code.module; }))
    return std::nullopt;
  const std::vector<timeline::KernelLaunch> launches = whole.load(folder);
  return KeptLaunch{0, folder / "blobs" / code.ptx, code.module->target, options_of_recorded(launches, false),
                    options_of_recorded(launches, true)};
}

results::FixedFile fix_program(const results::CheckedProgram& program, const std::vector<KeptLaunch>& kept,
                               const CheckSettings& settings, double most_seconds, std::vector<std::string>& left) {
  const auto file_of = [&](const KeptLaunch& launch) -> const results::CheckedFile& {
    return program.distinct[launch.distinct].file;
  };
  const auto first =
      std::ranges::find_if(kept, [&](const KeptLaunch& launch) { return file_of(launch).new_hazards() != 0; });
  const std::string source = first == kept.end() ? "" : file_of(*first).file;
  left = hazards_beyond(program, source);
  if (first == kept.end()) return without_repair(program, left);
  std::error_code ignored;
  const bool has_source = is_cuda_file(source) && std::filesystem::is_regular_file(source, ignored);
  const runner::LaunchOptions& given = settings.launches.command_line;
  std::vector<runner::LaunchOptions> launches;
  for (const KeptLaunch& launch : kept) {
    if (file_of(launch).file != source || (!has_source && launch.ptx_file != first->ptx_file)) continue;
    launches.push_back(
        overlaid(has_source ? launch.in_source : launch.options, {.arch = given.arch.value_or(launch.target),
                                                                  .standard = given.standard,
                                                                  .compiler = given.compiler,
                                                                  .defines = given.defines,
                                                                  .include_folders = given.include_folders}));
  }
  results::FixedFile fixed =
      fix_launches(has_source ? source : first->ptx_file, launches, settings.checker, most_seconds);
  if (fixed.verdict == checker::Verdict::Clean && fixed.changes.empty())
    throw InputError(
        {source},
        "as it compiles now, it lacks the recorded hazard; give the program's -D and -I options, or record it again");
  return fixed;
}

std::optional<Confirmation> confirm_launch(const KeptLaunch& launch, const CheckSettings& settings,
                                           const ConfirmSettings& confirming) {
  const CheckSettings own{{launch.options}, settings.checker};
  return confirm_file(check_input(launch.ptx_file, own), own, confirming);
}

}  // namespace fenceline::workflows
