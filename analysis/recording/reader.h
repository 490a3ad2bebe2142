// Reads the calls of one process from a recording, which may still be growing.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/format.h"

namespace fenceline::recording {

// One for each process, sorted.
std::vector<std::filesystem::path> call_files(const std::filesystem::path& folder);

// Both throw InputError if the recording is damaged.
std::string read_blob(const std::filesystem::path& folder, const Blob& blob);

class Reader {
 public:
  explicit Reader(std::filesystem::path file);

  // None if no more is there yet. A launch is held back until its late contents have come, or the file `is_complete`;
  // LateContents itself is never returned. A last line with no end was torn by a crash, and is dropped.
  std::optional<Call> next(bool is_complete);
  // Empty for an unknown one.
  const std::vector<Frame>& frames(std::uint32_t site) const;

 private:
  bool read_line();
  void take(Call call);

  std::filesystem::path path_;
  std::ifstream file_;
  std::string unfinished_;
  int line_ = 0;
  std::deque<Call> held_;
  std::map<std::uint64_t, Launch*> awaited_;  // by ticket
  std::map<std::uint32_t, std::vector<Frame>> sites_;
};

}  // namespace fenceline::recording
