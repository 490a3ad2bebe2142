// Includes run one way: between the top-level folders, and between the rooms of analysis/.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.h"

namespace fenceline {
namespace {

// Each may use only itself and those before it.
const std::vector<std::string> kFoldersInOrder{"support/",
                                               "analysis/trace/",
                                               "analysis/race/",
                                               "litmus/",
                                               "analysis/ptx/",
                                               "analysis/interpreter/",
                                               "analysis/recording/",
                                               "analysis/timeline/",
                                               "analysis/diagnose/",
                                               "analysis/checker/",
                                               "analysis/recorded/",
                                               "analysis/host/",
                                               "analysis/repair/",
                                               "analysis/model/",
                                               "analysis/lifting/",
                                               "analysis/hardware/",
                                               "generator/",
                                               "runner/",
                                               "results/",
                                               "workflows/",
                                               "cli/"};

auto folder_holding(const std::string& file) {
  return std::ranges::find_if(kFoldersInOrder, [&](const std::string& folder) { return file.starts_with(folder); });
}

std::vector<std::string> includes_of(const std::filesystem::path& file) {
  const std::string opening = "#include \"";
  std::vector<std::string> headers;
  std::istringstream lines(read_text(file, 1 << 20));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(opening) && line.ends_with(".h\""))
      headers.push_back(line.substr(opening.size(), line.size() - opening.size() - 1));
  }
  return headers;
}

// Directly, or through other headers.
std::set<std::string> folders_used_by(const std::string& folder) {
  std::vector<std::filesystem::path> ahead = files_under(folder, {".h", ".cpp"});
  std::set<std::string> seen;
  std::set<std::string> folders;
  while (!ahead.empty()) {
    const std::vector<std::string> headers = includes_of(ahead.back());
    ahead.pop_back();
    for (const std::string& header : headers) {
      if (folder_holding(header) == kFoldersInOrder.end() || !seen.insert(header).second) continue;
      folders.insert(*folder_holding(header));
      ahead.emplace_back(header);
    }
  }
  return folders;
}

TEST(SourceLayout, EveryRoomOfAnalysisHasItsRank) {
  for (const std::filesystem::path& file : files_under("analysis", {".h", ".cpp"}))
    EXPECT_TRUE(folder_holding(file.string()) != kFoldersInOrder.end()) << file;
}

TEST(SourceLayout, AFolderUsesOnlyThoseBeforeIt) {
  for (const std::string& folder : kFoldersInOrder) {
    const std::set<std::string> used = folders_used_by(folder);
    EXPECT_TRUE(used.contains(folder)) << folder;
    for (const std::string& other : used)
      EXPECT_TRUE(folder_holding(other) <= folder_holding(folder)) << folder << " uses " << other;
  }
}

TEST(SourceLayout, TheModelAndTheCheckerShareNothing) {
  EXPECT_THAT(folders_used_by("analysis/model/"), testing::ElementsAre("analysis/model/", "litmus/", "support/"));
  EXPECT_THAT(folders_used_by("workflows/check/"), testing::Not(testing::Contains("analysis/model/")));
}

}  // namespace
}  // namespace fenceline
