// Adds the calls of one process to a recording. Each is in the file when `write` returns, so a crash loses none.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "analysis/recording/format.h"

namespace fenceline::recording {

// For one thread at a time. A forked child makes its own. Throws InputError if the folder cannot be written.
class Writer {
 public:
  explicit Writer(const std::filesystem::path& folder);

  // Past kMostCallBytes it writes one Unsupported that says so, and then nothing.
  void write(const Call& call);
  // The same frames get the same number.
  std::uint32_t site(const std::vector<Frame>& frames);

  // Equal bytes are kept once. Past kMostContentBytes new contents get no blob, though PTX still does.
  Blob store_contents(std::string_view bytes);
  Blob store_ptx(std::string_view text);

 private:
  void append(const Line& line);
  Blob store(std::string_view bytes, bool is_bounded);

  std::filesystem::path folder_;
  std::ofstream calls_;
  std::map<std::vector<Frame>, std::uint32_t> sites_;
  std::set<Blob> blobs_;
  std::uint64_t call_bytes_ = 0;
  std::uint64_t content_bytes_ = 0;
};

}  // namespace fenceline::recording
