#include "workflows/check/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/core/demangle.hpp>
#include <set>

#include "analysis/checker/glance.h"
#include "analysis/ptx/mangling.h"
#include "analysis/ptx/reader.h"
#include "analysis/repair/cuda_outline.h"
#include "analysis/repair/editor.h"
#include "runner/launch/launch_file.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/check/built_file.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kMostCudaBytes = std::size_t{16} << 20;
constexpr std::size_t kMostOwnHeaders = 5000;

std::string demangled_kernel(const std::string& name) {
  return name.starts_with("_Z") ? boost::core::demangle(name.c_str()) : name;
}

// Without blanks, and with "128" for "128u".
std::string plainly_spelled(std::string_view name) {
  std::string plain;
  bool in_number = false;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at == 0 || !repair::is_name_letter(name[at - 1])) in_number = name[at] >= '0' && name[at] <= '9';
    if (!contains(in_number ? " ulUL" : " ", name.substr(at, 1))) plain += name[at];
  }
  return plain;
}

bool is_instance_named(const ptx::Function& kernel, const std::string& name) {
  const std::string full = demangled_kernel(kernel.name);
  const std::string qualified = "::" + plainly_spelled(full.substr(full.find(' ') + 1));
  return contains(qualified, "::" + plainly_spelled(name) + "(");
}

std::vector<std::string> cuda_parameter_names(const KernelSource& source, const ptx::Function& kernel,
                                              const runner::LaunchOptions& options) {
  const std::string name = unqualified_name(kernel.name);
  const auto names_in = [&](const std::string& text) -> std::vector<std::string> {
    if (!contains(text, name)) return {};
    for (const repair::CudaFunction& function : repair::outline_cuda(text).functions) {
      if (function.name == name && function.parameters.size() == kernel.parameter_count) return function.parameters;
    }
    return {};
  };
  std::vector<std::string> names = names_in(source.text);
  if (!names.empty() || kernel.parameter_count == 0) return names;
  for (const KernelSource& header : own_headers(source, options.include_folders)) {
    if (names.empty()) names = names_in(header.text);
  }
  return names;
}

// The name of an extern "C" kernel does not carry its signature.
void mark_declared_pointers(const KernelSource& source, ptx::Module& module) {
  for (const repair::CudaFunction& declared : repair::outline_cuda(source.text).functions) {
    const auto kernel = std::ranges::find(module.functions, declared.name, &ptx::Function::name);
    if (kernel == module.functions.end() || kernel->parameter_count != declared.pointers.size()) continue;
    for (std::size_t index = 0; index < kernel->parameter_count; ++index)
      kernel->variables[kernel->result_count + index].is_pointer |= declared.pointers[index];
  }
}

std::string parameter_index(const std::string& target, const KernelSource& source, const ptx::Function& kernel,
                            const runner::LaunchOptions& options) {
  if (target.find_first_not_of("0123456789") == std::string::npos) return target;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < kernel.parameter_count; ++i) names.push_back(kernel.parameter(i).name);
  if (source.is_cuda && std::ranges::count(names, target) == 0) {
    if (auto written = cuda_parameter_names(source, kernel, options); !written.empty()) names = std::move(written);
  }
  const auto found = std::ranges::find(names, target);
  if (found != names.end()) return std::to_string(found - names.begin());
  throw InputError({source.path.string()},
                   fmt::format("the kernel has no parameter '{}'; give --arg an index from 0, or one of: {}", target,
                               fmt::join(names, ", ")));
}

// The contents that the argument gives to a variable of the module, if that is what it names.
std::optional<interpreter::BufferContents> variable_contents(const ptx::Module& module,
                                                             const runner::LaunchArgument& given) {
  const auto variable = std::ranges::find(module.variables, given.argument.parameter, &ptx::Variable::name);
  if (variable == module.variables.end() || variable->space == ptx::Space::Shared || !given.buffer) return std::nullopt;
  return interpreter::BufferContents{variable->name, given.buffer->contents};
}

interpreter::Launch resolved_launch(const KernelSource& source, const ptx::Module& module, const ptx::Function& kernel,
                                    runner::LaunchOptions options) {
  options.kernel = kernel.name;
  std::vector<interpreter::BufferContents> variables;
  std::erase_if(options.arguments, [&](const runner::LaunchArgument& given) {
    std::optional<interpreter::BufferContents> contents = variable_contents(module, given);
    if (contents) variables.push_back(std::move(*contents));
    return contents.has_value();
  });
  for (runner::LaunchArgument& given : options.arguments) {
    given.argument.parameter = parameter_index(given.argument.parameter, source, kernel, options);
  }
  interpreter::Launch launch = runner::launch_of(options);
  launch.buffers.insert(launch.buffers.end(), variables.begin(), variables.end());
  return launch;
}

// Empty unless the line is an #include.
std::string_view name_included_by(std::string_view line) {
  const std::size_t open = line.find_first_of("\"<");
  if (!trim(line).starts_with('#') || !contains(line, "include") || open == std::string_view::npos) return {};
  return line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1);
}

checker::Options with_other_launches(const Kernel& kernel, checker::Options options) {
  if (kernel.predecessor) options.earlier = {{&kernel.code->module, *kernel.predecessor}};
  for (const interpreter::Launch& other : kernel.setup) options.setup.push_back({&kernel.code->module, other});
  for (const interpreter::Launch& other : kernel.beside) options.beside.push_back({&kernel.code->module, other});
  options.starts_alone = kernel.starts_alone;
  return options;
}

// An error names a parameter as the source does.
template <typename Check>
checker::Report in_source_terms(const Kernel& kernel, const Check& check) {
  try {
    return check();
  } catch (const InputError& error) {
    std::string message = error.what();
    const ptx::Function& function = kernel.code->module.kernel(kernel.launch.kernel);
    for (std::size_t index = 0; index < kernel.parameter_names.size(); ++index) {
      if (kernel.parameter_names[index].empty()) continue;
      boost::replace_all(message, "(" + function.parameter(index).name + ")",
                         "(" + kernel.parameter_names[index] + ")");
    }
    throw InputError(message);
  }
}

}  // namespace

std::string unqualified_name(const std::string& mangled) {
  std::string text = boost::erase_all_copy(demangled_kernel(mangled), "(anonymous namespace)");
  // The demangler refuses the long names of heavy templates.
  if (text == mangled) text = ptx::plain_name_of(mangled);
  return std::string(repair::name_before(text, std::min(text.find_first_of("<("), text.size())));
}

bool is_cuda_file(const std::filesystem::path& path) {
  if (path == kStandardInput) {
    const std::string code = repair::without_comments(read_text(path, ptx::kMostPtxBytes));
    return !trim(code).starts_with(".version") && (contains(code, "__global__") || contains(code, "#include"));
  }
  const std::string extension = extension_of(path);
  return extension == ".cu" || extension == ".cuh" || extension == ".cpp";
}

bool is_kernel_file(const std::filesystem::path& path) {
  if (is_cuda_file(path) || extension_of(path) == ".ptx" || is_built_file(path)) return true;
  if (path == kStandardInput) return contains(read_text(path, ptx::kMostPtxBytes), ".target");
  std::error_code ignored;
  if (extension_of(path) == ".litmus" || !std::filesystem::exists(path, ignored)) return false;
  // A pipe can be read only once, and is PTX from a compiler as a rule.
  return !std::filesystem::is_regular_file(path, ignored) || contains(read_text(path, ptx::kMostPtxBytes), ".target");
}

KernelSource read_kernel_source(const std::filesystem::path& path) {
  refuse_built_file(path);
  const bool is_cuda = is_cuda_file(path);
  return {path, read_text(path, is_cuda ? kMostCudaBytes : ptx::kMostPtxBytes), is_cuda};
}

std::vector<runner::LaunchOptions> launches_for(const KernelSource& source, const runner::LaunchOptions& given) {
  const runner::LaunchOptions base =
      source.is_cuda ? runner::LaunchOptions{} : runner::triton_launch_beside(source.path);
  std::vector<runner::LaunchOptions> launches = runner::launches_in_comments(source.text, source.path);
  std::erase_if(launches, [&](const runner::LaunchOptions& launch) {
    return given.kernel && launch.kernel && launch.kernel != given.kernel;
  });
  if (launches.empty()) launches.emplace_back();
  for (runner::LaunchOptions& launch : launches) launch = overlaid(overlaid(base, launch), given);
  return launches;
}

std::vector<KernelSource> own_headers(const KernelSource& source, const std::vector<std::string>& include_folders) {
  std::vector<KernelSource> files{source};
  std::set<std::filesystem::path> seen;
  for (std::size_t next = 0; next < files.size() && files.size() < kMostOwnHeaders; ++next) {
    std::vector<std::filesystem::path> folders{files[next].path.parent_path(), source.path.parent_path()};
    folders.insert(folders.end(), include_folders.begin(), include_folders.end());
    const std::string text = files[next].text;
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view name = name_included_by(line);
      if (name.empty()) continue;
      for (const std::filesystem::path& folder : folders) {
        std::error_code missing;
        const std::filesystem::path path = std::filesystem::canonical(folder / name, missing);
        if (missing || !std::filesystem::is_regular_file(path, missing)) continue;
        if (seen.insert(path).second) files.push_back({path, read_text(path, kMostCudaBytes), true});
        break;
      }
    }
  }
  files.erase(files.begin());
  return files;
}

std::shared_ptr<const DeviceCode> load_device_code(const KernelSource& source, const runner::CompileOptions& options) {
  auto code = std::make_shared<DeviceCode>();
  if (source.is_cuda) {
    runner::CompiledCuda compiled = runner::compile_cuda(source.text, source.path, options);
    code->ptx = std::move(compiled.ptx);
    code->instance = std::move(compiled.instance);
    code->compiler = compiled.compiler;
  } else {
    code->ptx = source.text;
  }
  code->module =
      ptx::read_module(code->ptx, source.path.string() + (source.is_cuda || source.is_built ? " (as PTX)" : ""));
  if (source.is_cuda) mark_declared_pointers(source, code->module);
  // The compiler makes the path absolute, and a diagnostic should name the file as the user did.
  for (auto& [number, name] : code->module.files) {
    std::error_code ignored;
    const bool is_source =
        name == std::filesystem::absolute(source.path) || std::filesystem::equivalent(name, source.path, ignored);
    if (source.is_cuda && is_source) name = source.path.string();
  }
  if (source.is_cuda && code->module.kernels().empty()) {
    throw InputError({source.path.string()},
                     "it compiles to no kernel; for a template, give --kernel 'NAME<ARGUMENTS>'");
  }
  return code;
}

const ptx::Function& find_kernel(const ptx::Module& module, const std::string& name) {
  std::vector<const ptx::Function*> instances;
  if (name.ends_with('>')) instances = module.kernels();
  std::erase_if(instances, [&](const ptx::Function* kernel) { return !is_instance_named(*kernel, name); });
  return instances.size() == 1 ? *instances[0] : module.kernel(name);
}

std::string short_kernel_name(const ptx::Module& module, const std::string& mangled) {
  std::string plain = unqualified_name(mangled);
  const std::vector<const ptx::Function*> kernels = module.kernels();
  const auto is_namesake = [&](const ptx::Function* kernel) { return unqualified_name(kernel->name) == plain; };
  if (!plain.empty() && std::ranges::count_if(kernels, is_namesake) == 1) return plain;
  // "void ns::k<4>(int*)" is "ns::k<4>". One with a cast or an anonymous namespace might not compile.
  std::string name = demangled_kernel(mangled);
  name.erase(std::min(name.find('('), name.size()));
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  const auto is_picked = [&](const ptx::Function* kernel) {
    return name.ends_with('>') ? is_instance_named(*kernel, name)
                               : contains("::" + demangled_kernel(kernel->name), "::" + name + "(");
  };
  const bool is_whole = std::ranges::count(name, '<') == std::ranges::count(name, '>') && contains(name, plain);
  return is_whole && std::ranges::count_if(kernels, is_picked) == 1 ? name : mangled;
}

Kernel prepare_kernel(const KernelSource& source, std::shared_ptr<const DeviceCode> code,
                      const runner::LaunchOptions& options) {
  const ptx::Module& module = code->module;
  const std::string name = code->instance.empty() ? options.kernel.value_or("") : code->instance;
  Kernel kernel{.launch = resolved_launch(source, module, find_kernel(module, name), options)};
  if (source.is_cuda) kernel.parameter_names = cuda_parameter_names(source, find_kernel(module, name), options);
  const auto other_launch = [&](runner::LaunchOptions other) {
    const ptx::Function& function = find_kernel(module, *other.kernel);
    if (!other.grid) other.grid = options.grid;
    if (!other.block && !function.required_block) other.block = options.block;
    return resolved_launch(source, module, function, other);
  };
  for (const runner::LaunchOptions& before : options.after) {
    kernel.starts_alone = before.kernel == "none";
    if (!kernel.starts_alone) kernel.predecessor = other_launch(before);
  }
  for (const runner::LaunchOptions& other : options.setup) kernel.setup.push_back(other_launch(other));
  for (const runner::LaunchOptions& other : options.beside) kernel.beside.push_back(other_launch(other));
  if (kernel.predecessor && !(kernel.setup.empty() && kernel.beside.empty()))
    throw InputError({source.path.string()},
                     "--after cannot go with --setup or --beside; check the program that makes these launches");
  kernel.code = std::move(code);
  return kernel;
}

Kernel load_kernel(const KernelSource& source, const runner::LaunchOptions& options) {
  return prepare_kernel(source, load_device_code(source, runner::compile_options_of(options)), options);
}

checker::Report check_kernel(const Kernel& kernel, checker::Options options) {
  options = with_other_launches(kernel, std::move(options));
  return in_source_terms(kernel, [&] { return checker::check(kernel.code->module, kernel.launch, options); });
}

checker::Report glance_at_kernel(const Kernel& kernel, const checker::Options& options,
                                 const std::set<int>& schedules) {
  return in_source_terms(kernel, [&] {
    return checker::glance(kernel.code->module, kernel.launch, with_other_launches(kernel, options), schedules);
  });
}

std::uint64_t steps_for_variants(const checker::Report& original, const checker::Options& options) {
  const bool is_whole = original.ran_to_its_end() && original.hazards.size() < options.most_hazards &&
                        std::ranges::count(original.hazards, checker::Kind::Deadlock, &checker::Finding::kind) == 0;
  return is_whole ? std::min(options.most_steps, 100 * original.statistics.steps + 1'000'000) : options.most_steps;
}

}  // namespace fenceline::workflows
