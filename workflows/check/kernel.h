// From a file and launch options to PTX and a launch that the checker, or a GPU, can take.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/checker/checker.h"
#include "runner/launch/launch_options.h"

namespace fenceline::workflows {

struct KernelSource {
  std::filesystem::path path;
  std::string text;  // as normalize_text leaves it
  bool is_cuda = false;
  bool is_built = false;  // the text is PTX from inside the file
};

// Throws InputError.
KernelSource read_kernel_source(const std::filesystem::path& path);

bool is_cuda_file(const std::filesystem::path& path);
// By its extension, or else by its text.
bool is_kernel_file(const std::filesystem::path& path);

// One for each `// fenceline:` comment of the file, or else one; each over Triton's metadata and under `given`.
std::vector<runner::LaunchOptions> launches_for(const KernelSource& source, const runner::LaunchOptions& given);

// The headers that a CUDA file includes, directly or not, from beside it or from these folders, by canonical path.
std::vector<KernelSource> own_headers(const KernelSource& source, const std::vector<std::string>& include_folders);

struct DeviceCode {
  std::string ptx;
  ptx::Module module;
  std::string instance;  // the PTX name of the template instance that was asked for
  runner::CudaCompiler compiler = runner::CudaCompiler::Any;
};

// Compiles the source, if it is CUDA, and reads the PTX. Throws InputError or Unavailable.
std::shared_ptr<const DeviceCode> load_device_code(const KernelSource& source, const runner::CompileOptions& options);

// As Module::kernel, but also by a template's arguments: "sum<float, 128>".
const ptx::Function& find_kernel(const ptx::Module& module, const std::string& name);

// "k" for the kernel "void ns::k<4>(int*)".
std::string unqualified_name(const std::string& mangled);

// The shortest of the kernel's C++ names that picks it, or else its PTX name.
std::string short_kernel_name(const ptx::Module& module, const std::string& mangled);

struct Kernel {
  std::shared_ptr<const DeviceCode> code;
  interpreter::Launch launch;  // `kernel` is the PTX name, and every parameter is given by its index
  std::optional<interpreter::Launch> predecessor;
  std::vector<interpreter::Launch> setup;
  std::vector<interpreter::Launch> beside;
  bool starts_alone = false;                 // --after none
  std::vector<std::string> parameter_names;  // as CUDA C++ has them, if it is the source and they were found
};

// Throws InputError if the options name no single kernel of the code.
Kernel prepare_kernel(const KernelSource& source, std::shared_ptr<const DeviceCode> code,
                      const runner::LaunchOptions& options);
Kernel load_kernel(const KernelSource& source, const runner::LaunchOptions& options);

checker::Report check_kernel(const Kernel& kernel, checker::Options options = {});
checker::Report glance_at_kernel(const Kernel& kernel, const checker::Options& options, const std::set<int>& schedules);

// The budget for a changed copy of the kernel, so that a change which makes a loop endless does not use up the time.
std::uint64_t steps_for_variants(const checker::Report& original, const checker::Options& options);

}  // namespace fenceline::workflows
