#include "workflows/fix/edited_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace fenceline::workflows {
namespace {

std::string file_where_accesses_part(const checker::Finding& finding) {
  const checker::Site& site = finding.first.site;
  const checker::Site& later = finding.second ? finding.second->site : site;
  const auto [one, other] =
      std::mismatch(site.source.rbegin(), site.source.rend(), later.source.rbegin(), later.source.rend());
  const bool part = one != site.source.rend() && other != later.source.rend() && one->file == other->file;
  return part ? one->file : site.position().file;
}

}  // namespace

std::optional<KernelSource> header_holding(const checker::Finding& finding, const std::vector<KernelSource>& headers) {
  const std::string name = file_where_accesses_part(finding);
  std::error_code missing;
  const auto header = std::ranges::find(headers, std::filesystem::canonical(name, missing), &KernelSource::path);
  // A #line directive could not spell such a name.
  if (header == headers.end() || name.find_first_of("\"\\\n") != std::string::npos) return std::nullopt;
  return KernelSource{name, header->text, true};
}

HeaderMirror::HeaderMirror(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches)
    : source_folder_(std::filesystem::absolute(source.path).parent_path()) {
  std::filesystem::create_directories(path_of(source_folder_));
  for (const runner::LaunchOptions& launch : launches) {
    for (const KernelSource& header : own_headers(source, launch.include_folders)) {
      std::filesystem::create_directories(path_of(header.path).parent_path());
      std::filesystem::copy_file(header.path, path_of(header.path), std::filesystem::copy_options::skip_existing);
    }
  }
}

void HeaderMirror::replace(const KernelSource& header) const {
  write_file(path_of(header.path), fmt::format("#line 1 \"{}\"\n{}", header.path.string(), header.text));
}

KernelSource HeaderMirror::mirrored(KernelSource source) const {
  source.path = path_of(source_folder_) / source.path.filename();
  return source;
}

// The real folders stay behind the copies, for a header that only a macro names.
runner::LaunchOptions HeaderMirror::mirrored(runner::LaunchOptions launch) const {
  std::vector<std::string> folders;
  for (const std::string& folder : launch.include_folders) folders.push_back(path_of(folder).string());
  folders.push_back(source_folder_.string());
  launch.include_folders.insert(launch.include_folders.begin(), folders.begin(), folders.end());
  return launch;
}

std::filesystem::path HeaderMirror::path_of(const std::filesystem::path& original) const {
  return root_.path() / std::filesystem::weakly_canonical(std::filesystem::absolute(original)).relative_path();
}

}  // namespace fenceline::workflows
