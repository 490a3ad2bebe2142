// Runs the built binary as a user would. Tests start in the project's root, so data is at tests/data/.
#pragma once

#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/process.h"

namespace fenceline::testing {

inline std::filesystem::path build_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

inline ProcessResult run_fenceline(std::vector<std::string> words, const std::vector<std::string>& environment = {}) {
  words.insert(words.begin(), (build_folder() / "fenceline").string());
  return run_process(words, 600, environment);
}

inline std::vector<nlohmann::json> json_records(const ProcessResult& result) {
  std::vector<nlohmann::json> records;
  std::istringstream lines(result.out);
  for (std::string line; std::getline(lines, line);) records.push_back(nlohmann::json::parse(line));
  return records;
}

}  // namespace fenceline::testing
