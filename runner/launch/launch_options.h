// How to compile and launch a kernel, as the user words it: on the command line, in a launch file or in the kernel.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/compilers/cuda_compiler.h"
#include "runner/launch/argument.h"
#include "support/launch_shape.h"

namespace fenceline::runner {

// What is empty was not said.
struct LaunchOptions {
  std::optional<std::string> kernel;
  std::optional<Extent> grid;
  std::optional<Extent> block;
  std::optional<Extent> cluster;
  std::optional<std::uint32_t> shared_bytes;
  std::optional<std::uint32_t> multiprocessors;
  std::vector<LaunchArgument> arguments;  // a later one overwrites an earlier one's bytes
  std::vector<LaunchOptions> after;       // at most one: the kernel that this one is a dependent launch of
  std::vector<LaunchOptions> setup;       // these end, in this order, before it starts
  std::vector<LaunchOptions> beside;      // these run side by side with it
  std::optional<std::uint32_t> gpu;
  std::vector<interpreter::BufferContents> buffers;  // of a recorded launch, whose arguments are plain bytes

  std::optional<std::string> arch;
  std::optional<std::string> standard;
  std::optional<CudaCompiler> compiler;
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;

  std::optional<std::string> errors;  // the parameter that points at a self-checking kernel's error counter
};

struct LaunchOptionInfo {
  const char* name;
  char letter;  // 0 if there is no short form
  const char* value;
  const char* help;
  // Paths in `value` are relative to `folder`. Throws InputError.
  void (*apply)(LaunchOptions& options, const std::string& value, const std::filesystem::path& folder);
};

std::span<const LaunchOptionInfo> launch_option_table();

// `name` has no dashes. These throw InputError.
void apply_launch_option(LaunchOptions& options, std::string_view name, const std::string& value,
                         const std::filesystem::path& folder);
LaunchOptions parse_launch_options(const std::vector<std::string>& words, const std::filesystem::path& folder = {});

// The options as a shell, or split_option_words, takes them.
std::string spelled(const LaunchOptions& options);

// Splits at blanks outside quotes.
std::vector<std::string> split_option_words(std::string_view line);

// One launch for each `// fenceline: OPTIONS` line in the text of the file at `path`.
std::vector<LaunchOptions> launches_in_comments(std::string_view text, const std::filesystem::path& path);

// `base`, with whatever `stronger` says in its place.
LaunchOptions overlaid(LaunchOptions base, const LaunchOptions& stronger);

CompileOptions compile_options_of(const LaunchOptions& options);
interpreter::Launch launch_of(const LaunchOptions& options);

}  // namespace fenceline::runner
