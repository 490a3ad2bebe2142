// A header that is edited in place of the file which includes it, at any depth.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "workflows/check/kernel.h"

namespace fenceline::workflows {

// The header in which the ways to the finding's two accesses part, named as the compiler names it.
std::optional<KernelSource> header_holding(const checker::Finding& finding, const std::vector<KernelSource>& headers);

// Copies of a file's own headers in a private folder, laid out as they are, so that a compiler can be shown one of them
// changed however it is included. The user's files are never written.
class HeaderMirror {
 public:
  HeaderMirror(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches);

  // Positions in it keep the header's own name.
  void replace(const KernelSource& header) const;
  KernelSource mirrored(KernelSource source) const;
  runner::LaunchOptions mirrored(runner::LaunchOptions launch) const;

 private:
  std::filesystem::path path_of(const std::filesystem::path& original) const;

  TemporaryFolder root_;
  std::filesystem::path source_folder_;
};

}  // namespace fenceline::workflows
