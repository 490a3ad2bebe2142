#include "runner/launch/launch_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <utility>

#include "analysis/checker/report.h"
#include "analysis/interpreter/binding.h"
#include "support/error.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

using Folder = std::filesystem::path;

Extent parse_extent(std::string_view text, std::string_view option, const Extent& most) {
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() > 3) throw InputError(fmt::format("{} takes X[,Y[,Z]], not '{}'", option, text));
  const auto size = [&](std::size_t axis, std::uint32_t limit) -> std::uint32_t {
    if (axis >= parts.size()) return 1;
    return parse_count(trim(parts[axis]), fmt::format("{} of {}", "XYZ"[axis], option), 1, limit);
  };
  return {size(0, most.x), size(1, most.y), size(2, most.z)};
}

void set_block(LaunchOptions& options, const std::string& value, const Folder&) {
  options.block = parse_extent(value, "--block", {1024, 1024, 64});
  if (options.block->count() > 1024) {
    throw InputError(
        fmt::format("--block {} has {} threads; a block holds at most 1024", value, options.block->count()));
  }
}

void set_arch(LaunchOptions& options, const std::string& value, const Folder&) {
  const std::size_t digits_end = std::min(value.find_first_not_of("0123456789", 3), value.size());
  const std::string suffix = value.substr(digits_end);
  if (!value.starts_with("sm_") || digits_end < 5 || digits_end > 6 ||
      !(suffix.empty() || suffix == "a" || suffix == "f")) {
    throw InputError(fmt::format("--arch takes a name such as sm_80 or sm_90, not '{}'", value));
  }
  options.arch = value;
}

void set_standard(LaunchOptions& options, const std::string& value, const Folder&) {
  if (value.size() != 5 || !value.starts_with("c++") || value.find_first_not_of("0123456789", 3) != std::string::npos)
    throw InputError(fmt::format("--std takes a name such as c++17 or c++20, not '{}'", value));
  options.standard = value;
}

void set_compiler(LaunchOptions& options, const std::string& value, const Folder&) {
  if (value != "nvrtc" && value != "nvcc")
    throw InputError(fmt::format("--compiler is nvrtc or nvcc, not '{}'", value));
  options.compiler = value == "nvcc" ? CudaCompiler::Nvcc : CudaCompiler::Nvrtc;
}

LaunchOptions other_launch(std::string_view option, const std::string& value, const Folder& folder) {
  std::vector<std::string> words = split_option_words(value);
  if (words.empty() || words[0].starts_with('-')) {
    throw InputError(fmt::format("{0} starts with a kernel's name, as in {0} 'producer --grid 2'", option));
  }
  words.insert(words.begin(), "--kernel");
  LaunchOptions other = parse_launch_options(words, folder);
  if (!other.after.empty() && option == "--after")
    throw InputError("--after takes one kernel; check a longer chain pair by pair");
  if (!other.after.empty() || !other.setup.empty() || !other.beside.empty())
    throw InputError(fmt::format("{} takes one launch; give each --setup and --beside on its own", option));
  return other;
}

constexpr auto kLaunchOptions = std::to_array<LaunchOptionInfo>({
    {"kernel", 0, "NAME", "the kernel, by its PTX or C++ name; 'name<ARGS>' instantiates a template",
     [](LaunchOptions& options, const std::string& value, const Folder&) { options.kernel = value; }},
    {"grid", 0, "X[,Y[,Z]]",
     "blocks in the grid (default: one, and then several along each axis that the kernel reads)",
     [](LaunchOptions& options, const std::string& value, const Folder&) {
       options.grid = parse_extent(value, "--grid", {0x7FFFFFFF, 65535, 65535});
     }},
    {"block", 0, "X[,Y[,Z]]", "threads in a block (default: the file's .reqntid)", set_block},
    {"cluster", 0, "X[,Y[,Z]]", "blocks in a cluster (default: the file's .reqnctapercluster, or 1)",
     [](LaunchOptions& options, const std::string& value, const Folder&) {
       options.cluster = parse_extent(value, "--cluster", {16, 16, 16});
     }},
    {"shared-bytes", 0, "N", "dynamic shared memory of a block",
     [](LaunchOptions& options, const std::string& value, const Folder&) {
       options.shared_bytes = parse_count(value, "--shared-bytes", 0, 1 << 20);
     }},
    {"arg", 0, "TARGET=VALUE",
     "a parameter by index (from 0) or name, or a field as INDEX+OFFSET:TYPE; the value is a number, "
     "buffer[:file=F,fill=W,bytes=N,name=S,pointers=S+S], iota:BYTES, tensormap:type=T,dims=AxB,box=AxB[,swizzle=N] or "
     "bytes:file=F",
     [](LaunchOptions& options, const std::string& value, const Folder& folder) {
       options.arguments.push_back(parse_argument(value, folder));
     }},
    {"after", 0, "'KERNEL [launch]'", "the kernel that this one overlaps by programmatic dependent launch, or none",
     [](LaunchOptions& options, const std::string& value, const Folder& folder) {
       options.after = {other_launch("--after", value, folder)};
     }},
    {"setup", 0, "'KERNEL [launch]'",
     "a launch that ends before this one starts, and leaves its results in the buffers",
     [](LaunchOptions& options, const std::string& value, const Folder& folder) {
       options.setup.push_back(other_launch("--setup", value, folder));
     }},
    {"beside", 0, "'KERNEL [launch]'", "a launch that runs side by side with this one, on its --gpu",
     [](LaunchOptions& options, const std::string& value, const Folder& folder) {
       options.beside.push_back(other_launch("--beside", value, folder));
     }},
    {"gpu", 0, "N", "which GPU the launch is on, of several that reach each other's memory (default 0)",
     [](LaunchOptions& options, const std::string& value, const Folder&) {
       options.gpu = parse_count(value, "--gpu", 0, 1023);
     }},
    {"errors", 0, "INDEX|NAME", "the parameter that points at a self-checking kernel's error counter",
     [](LaunchOptions& options, const std::string& value, const Folder&) { options.errors = value; }},
    {"arch", 0, "sm_NN", "what to compile a .cu file for (default sm_90)", set_arch},
    {"multiprocessors", 0, "N", "the GPU's size (default: the largest of its architecture, 132 for sm_90)",
     [](LaunchOptions& options, const std::string& value, const Folder&) {
       options.multiprocessors = parse_count(value, "--multiprocessors", 1, 1 << 16);
     }},
    {"std", 0, "c++NN", "the C++ standard of a .cu file (default: c++20, then c++17)", set_standard},
    {"compiler", 0, "nvrtc|nvcc", "default: NVRTC, then nvcc for what NVRTC refuses", set_compiler},
    {"define", 'D', "NAME[=VALUE]", "a macro for a .cu file",
     [](LaunchOptions& options, const std::string& value, const Folder&) { options.defines.push_back(value); }},
    {"include", 'I', "FOLDER", "where a .cu file's headers are",
     [](LaunchOptions& options, const std::string& value, const Folder& folder) {
       options.include_folders.push_back((folder / value).string());
     }},
});

std::string option_word(const std::string& value) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_-+=:,./", {&letter, 1});
  };
  return std::ranges::all_of(value, is_plain) ? value : "'" + boost::replace_all_copy(value, "'", R"('"'"')") + "'";
}

// Whether a later argument has the same target.
bool is_overridden(const LaunchArgument& given, std::span<const LaunchArgument> all) {
  return std::ranges::any_of(all.subspan(&given - all.data() + 1), [&](const LaunchArgument& later) {
    return later.argument.parameter == given.argument.parameter && later.argument.offset == given.argument.offset;
  });
}

// A buffer that has only its argument's name is not that of a launch on another GPU.
LaunchArgument on_gpu(LaunchArgument given, std::uint32_t gpu) {
  if (!given.buffer || !given.buffer->name.starts_with("arg ")) return given;
  given.buffer->name += interpreter::gpu_suffix(gpu);
  auto* const map = std::get_if<interpreter::TensorMapArgument>(&given.argument.value);
  (map != nullptr ? map->base : std::get<interpreter::Pointer>(given.argument.value)).buffer = given.buffer->name;
  return given;
}

template <typename Item>
void append_all(std::vector<Item>& to, const std::vector<Item>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

std::span<const LaunchOptionInfo> launch_option_table() { return kLaunchOptions; }

void apply_launch_option(LaunchOptions& options, std::string_view name, const std::string& value,
                         const std::filesystem::path& folder) {
  std::string known;
  for (const LaunchOptionInfo& option : kLaunchOptions) {
    if (name == option.name || (name.size() == 1 && name[0] == option.letter)) {
      if (value.empty()) throw InputError(fmt::format("--{} needs {}", option.name, option.value));
      option.apply(options, value, folder);
      return;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", option.name);
  }
  throw InputError(fmt::format("there is no launch option '{}'; use {}", name, known));
}

LaunchOptions parse_launch_options(const std::vector<std::string>& words, const std::filesystem::path& folder) {
  LaunchOptions options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.size() < 2 || word[0] != '-') throw InputError(fmt::format("expected an option, not '{}'", word));
    const bool is_long = word[1] == '-';
    const std::size_t name_end = is_long ? std::min(word.find('='), word.size()) : 2;
    const std::size_t name_start = is_long ? 2 : 1;
    std::string value;
    if (name_end < word.size()) {
      value = word.substr(name_end + (is_long ? 1 : 0));
    } else if (i + 1 < words.size()) {
      value = words[++i];
    }
    apply_launch_option(options, word.substr(name_start, name_end - name_start), value, folder);
  }
  return options;
}

std::string spelled(const LaunchOptions& options) {
  std::string words;
  const auto add = [&](std::string_view option, const std::string& value) {
    words += fmt::format("{}{}{}", words.empty() ? "" : " ", option, option_word(value));
  };
  if (options.kernel) add("--kernel ", *options.kernel);
  if (options.grid) add("--grid ", checker::to_string(*options.grid));
  if (options.block) add("--block ", checker::to_string(*options.block));
  if (options.cluster) add("--cluster ", checker::to_string(*options.cluster));
  if (options.shared_bytes) add("--shared-bytes ", std::to_string(*options.shared_bytes));
  if (options.multiprocessors) add("--multiprocessors ", std::to_string(*options.multiprocessors));
  for (const LaunchArgument& given : options.arguments) {
    if (!is_overridden(given, options.arguments)) add("--arg ", given.text);
  }
  if (options.gpu) add("--gpu ", std::to_string(*options.gpu));
  for (const auto& [option, others] : {std::pair("--after ", &options.after), std::pair("--setup ", &options.setup),
                                       std::pair("--beside ", &options.beside)}) {
    for (const LaunchOptions& other : *others) {
      const std::string launch = spelled(other);
      add(option, launch.substr(launch.find(' ') + 1));
    }
  }
  if (options.arch) add("--arch ", *options.arch);
  if (options.standard) add("--std ", *options.standard);
  if (options.compiler) add("--compiler ", options.compiler == CudaCompiler::Nvcc ? "nvcc" : "nvrtc");
  for (const std::string& define : options.defines) add("-D", define);
  for (const std::string& folder : options.include_folders) add("-I", folder);
  return words;
}

std::vector<std::string> split_option_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : line) {
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      quote = quote != 0 ? '\0' : letter;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw InputError(fmt::format("a {} is not closed", quote));
  return words;
}

std::vector<LaunchOptions> launches_in_comments(std::string_view text, const std::filesystem::path& path) {
  constexpr std::string_view kMarker = "fenceline:";
  std::vector<LaunchOptions> launches;
  if (text.find(kMarker) == std::string_view::npos) return launches;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (!line.starts_with("//") || !trim(line.substr(2)).starts_with(kMarker)) continue;
    try {
      const std::string_view words = line.substr(line.find(kMarker) + kMarker.size());
      launches.push_back(parse_launch_options(split_option_words(words), path.parent_path()));
    } catch (const InputError& error) {
      throw InputError({path.string(), number}, error.what());
    }
  }
  return launches;
}

LaunchOptions overlaid(LaunchOptions base, const LaunchOptions& stronger) {
  const auto take = [&](auto member) {
    if (stronger.*member) base.*member = stronger.*member;
  };
  take(&LaunchOptions::kernel);
  take(&LaunchOptions::grid);
  take(&LaunchOptions::block);
  take(&LaunchOptions::cluster);
  take(&LaunchOptions::shared_bytes);
  take(&LaunchOptions::multiprocessors);
  take(&LaunchOptions::arch);
  take(&LaunchOptions::standard);
  take(&LaunchOptions::compiler);
  take(&LaunchOptions::errors);
  take(&LaunchOptions::gpu);
  for (const auto others : {&LaunchOptions::after, &LaunchOptions::setup, &LaunchOptions::beside}) {
    if (!(stronger.*others).empty()) base.*others = stronger.*others;
  }
  append_all(base.buffers, stronger.buffers);
  append_all(base.arguments, stronger.arguments);
  append_all(base.include_folders, stronger.include_folders);
  for (const std::string& define : stronger.defines) {
    const auto macro = [](const std::string& text) { return text.substr(0, text.find('=')); };
    std::erase_if(base.defines, [&](const std::string& old) { return macro(old) == macro(define); });
    base.defines.push_back(define);
  }
  return base;
}

CompileOptions compile_options_of(const LaunchOptions& options) {
  CompileOptions compile{.defines = options.defines, .include_folders = options.include_folders};
  if (options.arch) compile.arch = *options.arch;
  if (options.standard) compile.standard = *options.standard;
  if (options.compiler) compile.compiler = *options.compiler;
  if (options.kernel && options.kernel->ends_with('>')) compile.instance = *options.kernel;
  return compile;
}

interpreter::Launch launch_of(const LaunchOptions& options) {
  interpreter::Launch launch{options.kernel.value_or(""), options.grid.value_or(Extent{}), options.block,
                             options.cluster, options.shared_bytes};
  launch.is_grid_given = options.grid.has_value();
  launch.arch = options.arch.value_or("");
  launch.multiprocessors = options.multiprocessors;
  launch.device = options.gpu.value_or(0);
  launch.buffers = options.buffers;
  for (const LaunchArgument& written : options.arguments) {
    if (is_overridden(written, options.arguments)) continue;
    const LaunchArgument given = on_gpu(written, launch.device);
    launch.arguments.push_back(given.argument);
    if (!given.buffer) continue;
    std::erase_if(launch.buffers, [&](const auto& buffer) { return buffer.name == given.buffer->name; });
    launch.buffers.push_back(*given.buffer);
  }
  return launch;
}

}  // namespace fenceline::runner
