#include "workflows/check/built_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "runner/capture/device_code.h"
#include "support/files.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kMostBuiltBytes = std::size_t{4} << 30;

std::optional<int> architecture_number(const std::optional<std::string>& arch) {
  int number = 0;
  if (!arch || !arch->starts_with("sm_")) return std::nullopt;
  std::from_chars(arch->data() + 3, arch->data() + arch->size(), number);
  return number;
}

bool has_chosen_kernel(const KernelSource& unit, const std::string& name) try {
  find_kernel(load_device_code(unit, {})->module, name);
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace

bool is_built_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::array<char, 8> opening{};
  std::ifstream(path, std::ios::binary).read(opening.data(), opening.size());
  return runner::capture::is_built_file({opening.data(), opening.size()});
}

void refuse_built_file(const std::filesystem::path& path) {
  if (is_built_file(path))
    throw InputError({path.string()}, "only `check` reads a built file; give its source or its PTX");
}

BuiltFile read_built_file(const std::filesystem::path& path, const runner::LaunchOptions& given) {
  const std::string bytes = read_bytes(path, kMostBuiltBytes);
  runner::capture::EmbeddedPtx embedded;
  try {
    embedded = runner::capture::ptx_in_file(bytes, architecture_number(given.arch));
  } catch (const InputError& error) {
    throw InputError({path.string()}, error.what());
  }
  BuiltFile file{.units_without_ptx = embedded.units_without_ptx};
  for (std::string& text : embedded.texts) {
    if (contains(text, ".entry")) file.units.push_back({.path = path, .text = std::move(text), .is_built = true});
  }
  if (file.units.empty()) {
    throw InputError(
        {path.string()},
        file.units_without_ptx == 0
            ? "it holds no CUDA kernel; name the file that does, or run it with `fenceline check -- PROGRAM`"
            : fmt::format("it holds machine code, but no PTX{}; {}", given.arch ? " for " + *given.arch : "",
                          runner::capture::kHowToKeepPtx));
  }
  if (!given.kernel) return file;
  file.units_without_ptx = 0;
  if (file.units.size() == 1) return file;
  std::erase_if(file.units, [&](const KernelSource& unit) { return !has_chosen_kernel(unit, *given.kernel); });
  if (file.units.empty()) {
    throw InputError({path.string()}, fmt::format("no unit of its PTX has exactly one kernel '{}'; give its PTX name, "
                                                  "or leave out --kernel to check them all",
                                                  *given.kernel));
  }
  return file;
}

}  // namespace fenceline::workflows
