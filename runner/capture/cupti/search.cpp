#include "runner/capture/cupti/search.h"

#include <glob.h>
#include <link.h>

#include <cstdlib>
#include <set>
#include <string_view>

#include "support/text.h"

namespace fenceline::runner::capture {
namespace {

std::set<std::string> loaded_package_folders() {
  std::set<std::string> folders;
  const auto add = [](dl_phdr_info* object, std::size_t, void* data) {
    constexpr std::string_view kEnd = "-packages/";
    const std::string_view path = object->dlpi_name;
    if (contains(path, kEnd))
      static_cast<std::set<std::string>*>(data)->emplace(path.substr(0, path.find(kEnd) + kEnd.size()));
    return 0;
  };
  dl_iterate_phdr(add, &folders);
  return folders;
}

std::vector<std::string> installation_prefixes() {
  std::vector<std::string> prefixes;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* prefix = std::getenv(variable)) prefixes.emplace_back(prefix);
  }
  prefixes.emplace_back("/usr/local/cuda*");
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    if (folder.starts_with('/')) prefixes.push_back(std::string(folder) + "/..");
  }
  return prefixes;
}

}  // namespace

std::vector<std::string> cupti_candidates(int major) {
  if (const char* chosen = std::getenv("FENCELINE_CUPTI")) return {chosen};
  const std::string name = "libcupti.so." + std::to_string(major);
  std::vector<std::string> found{name};
  const auto add = [&](const std::string& folder, const char* below) {
    glob_t matches{};
    if (glob((folder + below).append(name).c_str(), GLOB_BRACE, nullptr, &matches) == 0)
      found.insert(found.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
  };
  for (const std::string& folder : loaded_package_folders()) add(folder, "nvidia/*/lib/");
  for (const std::string& prefix : installation_prefixes())
    add(prefix, "/{lib64,lib,extras/CUPTI/lib64,lib/python3*/*-packages/nvidia/*/lib}/");
  return found;
}

}  // namespace fenceline::runner::capture
