#include "workflows/check/file_launches.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>

#include "analysis/repair/cuda_outline.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

bool has_kernel_named(const DeviceCode& code, const std::string& name) try {
  find_kernel(code.module, name);
  return true;
} catch (const InputError&) {
  return !code.instance.empty();
}

// Arguments fit only one kernel, so a launch that has some is left to ask which.
std::vector<runner::LaunchOptions> one_for_each_kernel(const std::vector<runner::LaunchOptions>& launches,
                                                       DeviceCodeCache& cache) {
  std::vector<runner::LaunchOptions> named;
  for (runner::LaunchOptions launch : launches) {
    const std::vector<const ptx::Function*> kernels = cache.code_for(launch)->module.kernels();
    if (launch.kernel || kernels.size() < 2 || !launch.arguments.empty() || !launch.after.empty() ||
        !launch.setup.empty() || !launch.beside.empty()) {
      named.push_back(std::move(launch));
      continue;
    }
    for (const ptx::Function* kernel : kernels) {
      launch.kernel = kernel->name;
      named.push_back(launch);
    }
  }
  return named;
}

// A template that nothing instantiates leaves no trace in the PTX.
void require_templates_among(const KernelSource& source, const std::set<std::string>& kernels) {
  const repair::CudaOutline outline = repair::outline_cuda(source.text);
  for (const repair::CudaFunction& function : outline.functions) {
    const std::size_t header = outline.code.find_last_of(";{}", function.body_begin - 1) + 1;
    const auto is_instance = [&](const std::string& kernel) { return unqualified_name(kernel) == function.name; };
    if (!function.is_template || !contains(outline.code.substr(header, function.body_begin - header), "__global__") ||
        std::ranges::any_of(kernels, is_instance))
      continue;
    const auto line = std::count(outline.code.begin(),
                                 outline.code.begin() + static_cast<std::ptrdiff_t>(function.body_begin), '\n') +
                      1;
    throw InputError(
        {source.path.string(), static_cast<int>(line)},
        fmt::format("nothing instantiates the kernel {0}; give --kernel '{0}<ARGUMENTS>', or the name of another",
                    function.name));
  }
}

// No kernel of a file is passed over unless the command line chooses one.
void add_other_kernels(std::vector<runner::LaunchOptions>& launches, const KernelSource& source,
                       runner::LaunchOptions given, DeviceCodeCache& cache) {
  launches = one_for_each_kernel(launches, cache);
  std::set<std::string> covered;
  for (const runner::LaunchOptions& launch : launches) {
    const Kernel kernel = cache.kernel_for(launch);
    covered.insert({kernel.launch.kernel, kernel.predecessor.value_or(kernel.launch).kernel});
    for (const interpreter::Launch& other : kernel.setup) covered.insert(other.kernel);
    for (const interpreter::Launch& other : kernel.beside) covered.insert(other.kernel);
  }
  // They are compiled as the first launch is, but are told only what the command line says.
  const runner::LaunchOptions compiled = launches[0];
  const std::shared_ptr<const DeviceCode> code = cache.code_for(compiled);
  given.arch = compiled.arch;
  given.standard = compiled.standard;
  given.defines = compiled.defines;
  given.include_folders = compiled.include_folders;
  for (const ptx::Function* kernel : code->module.kernels()) {
    given.kernel = kernel->name;
    if (covered.insert(kernel->name).second) launches.push_back(given);
  }
  if (source.is_cuda) require_templates_among(source, covered);
}

}  // namespace

std::shared_ptr<const DeviceCode> DeviceCodeCache::code_for(const runner::LaunchOptions& options) {
  const runner::CompileOptions wanted =
      source_.is_cuda ? runner::compile_options_of(options) : runner::CompileOptions{};
  for (const auto& [compiled_with, code] : compiled_) {
    if (compiled_with == wanted) return code;
  }
  return compiled_.emplace_back(wanted, load_device_code(source_, wanted)).second;
}

Kernel DeviceCodeCache::kernel_for(const runner::LaunchOptions& options) {
  return prepare_kernel(source_, code_for(options), options);
}

FileLaunches launches_of_file(const KernelSource& source, const LaunchSources& sources, DeviceCodeCache& cache) {
  FileLaunches found;
  const std::optional<std::string>& chosen = sources.command_line.kernel;
  for (const runner::LaunchEntry* covering : sources.entries.covering(source.path)) {
    const runner::LaunchEntry& entry = *covering;
    if (chosen && entry.options.kernel && chosen != entry.options.kernel) continue;
    runner::LaunchOptions launch = launches_for(source, overlaid(entry.options, sources.command_line)).front();
    const bool by_kernel_alone = entry.file_pattern.empty() && entry.options.kernel;
    if (by_kernel_alone && !has_kernel_named(*cache.code_for(launch), *launch.kernel)) continue;
    found.launches.push_back(std::move(launch));
    found.entry_lines.push_back(entry.position.line);
  }
  if (found.launches.empty()) found.launches = launches_for(source, sources.command_line);
  if (!chosen) add_other_kernels(found.launches, source, sources.command_line, cache);
  return found;
}

}  // namespace fenceline::workflows
