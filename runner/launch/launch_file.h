// Launches kept as JSON: a `--launches` file, and the metadata that Triton leaves beside its PTX.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runner/launch/launch_options.h"
#include "support/error.h"

namespace fenceline::runner {

struct LaunchEntry {
  SourcePosition position;
  std::string file_pattern;  // empty: any file that has the kernel
  LaunchOptions options;
  std::string group;  // the lines of one become one entry
  bool is_setup = false;

  // The pattern may have wildcards, and names the end of the path.
  bool covers(const std::filesystem::path& file) const;
};

// Finds the entries for a file without trying each.
class LaunchIndex {
 public:
  LaunchIndex() = default;
  explicit LaunchIndex(std::vector<LaunchEntry> entries);

  const std::vector<LaunchEntry>& all() const { return entries_; }
  // In the order of their lines.
  std::vector<const LaunchEntry*> covering(const std::filesystem::path& file) const;

 private:
  std::vector<LaunchEntry> entries_;
  // By the end of the pattern that has no wildcards, in whole names. It is empty for those that any file may match.
  std::multimap<std::string, std::size_t> by_ending_;
};

// Throws InputError with the line.
std::vector<LaunchEntry> read_launch_file(const std::filesystem::path& path);

// From NAME.json beside NAME.ptx. Says nothing if there is no such file or it is not Triton's.
LaunchOptions triton_launch_beside(const std::filesystem::path& ptx);

}  // namespace fenceline::runner
