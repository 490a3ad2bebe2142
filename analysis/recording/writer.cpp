#include "analysis/recording/writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <functional>
#include <string>

#include "support/error.h"
#include "support/files.h"

namespace fenceline::recording {

// A process keeps its number through exec, and numbers come round again.
Writer::Writer(const std::filesystem::path& folder) : folder_(folder) {
  std::filesystem::path path = folder / fmt::format("calls-{}.jsonl", getpid());
  for (int turn = 2; std::filesystem::exists(path); ++turn) {
    path = folder / fmt::format("calls-{}-{}.jsonl", getpid(), turn);
  }
  calls_.open(path, std::ios::binary);
  if (!calls_) throw InputError({path}, "cannot be written; record into a folder that can");
}

void Writer::append(const Line& line) {
  const std::string text = text_of(line);
  call_bytes_ += text.size();
  if (!(calls_ << text << std::flush)) throw InputError({folder_}, "cannot be written; make room on its disk");
}

void Writer::write(const Call& call) {
  if (call_bytes_ > kMostCallBytes) return;
  if (call_bytes_ + (std::uint64_t{1} << 20) < kMostCallBytes) return append(call);
  append(Call{Unsupported{call.name, "the recording is full, so this call and all later ones were left out"}});
  call_bytes_ = kMostCallBytes + 1;
}

std::uint32_t Writer::site(const std::vector<Frame>& frames) {
  if (frames.empty() || call_bytes_ > kMostCallBytes) return 0;
  const auto [known, is_new] = sites_.try_emplace(frames, sites_.size() + 1);
  if (is_new) append(Site{known->second, frames});
  return known->second;
}

Blob Writer::store_contents(std::string_view bytes) { return store(bytes, true); }

Blob Writer::store_ptx(std::string_view text) { return store(text, false); }

// No reader computes a name, so the hash need not be the same everywhere, only quick.
Blob Writer::store(std::string_view bytes, bool is_bounded) {
  if (bytes.empty()) return {};
  Blob name = fmt::format("{:016x}-{}", std::hash<std::string_view>{}(bytes), bytes.size());
  if (blobs_.contains(name)) return name;
  if (is_bounded) {
    const std::uint64_t on_disk = (bytes.size() + 4095) / 4096 * 4096;
    if (content_bytes_ + on_disk > kMostContentBytes) return {};
    content_bytes_ += on_disk;
  }
  write_file(folder_ / "blobs" / name, bytes);
  blobs_.insert(name);
  return name;
}

}  // namespace fenceline::recording
