#include "analysis/recording/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace fenceline::recording {
namespace {

std::vector<Launch*> launches_in(Call& call) {
  std::vector<Launch*> launches{std::get_if<Launch>(&call.action)};
  if (auto* graph = std::get_if<LaunchGraph>(&call.action)) {
    for (GraphNode& node : graph->nodes) launches.push_back(std::get_if<Launch>(&node.work));
  }
  std::erase(launches, nullptr);
  return launches;
}

}  // namespace

std::vector<std::filesystem::path> call_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("calls-")) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string read_blob(const std::filesystem::path& folder, const Blob& blob) {
  if (blob.find_first_not_of("0123456789abcdef-") != Blob::npos) {
    throw InputError({folder}, fmt::format("'{}' is no name of a blob; record the program again", blob));
  }
  return read_bytes(folder / "blobs" / blob, kMostContentBytes);
}

Reader::Reader(std::filesystem::path file) : path_(std::move(file)), file_(path_, std::ios::binary) {
  if (!file_) throw InputError({path_}, "cannot be read");
}

std::optional<Call> Reader::next(bool is_complete) {
  const auto is_ready = [&] {
    return !held_.empty() && std::ranges::all_of(launches_in(held_.front()), [](auto* of) { return of->ticket == 0; });
  };
  while (!is_ready() && read_line()) {
  }
  if (held_.empty() || !(is_complete || is_ready())) return std::nullopt;
  for (const Launch* launch : launches_in(held_.front())) awaited_.erase(launch->ticket);
  Call call = std::move(held_.front());
  held_.pop_front();
  return call;
}

const std::vector<Frame>& Reader::frames(std::uint32_t site) const {
  static const std::vector<Frame> kNone;
  const auto found = sites_.find(site);
  return found == sites_.end() ? kNone : found->second;
}

bool Reader::read_line() {
  std::string piece;
  file_.clear();
  std::getline(file_, piece);
  unfinished_ += piece;
  if (!file_.good()) return false;
  ++line_;
  try {
    Line line = parse_line(std::exchange(unfinished_, {}));
    if (Site* site = std::get_if<Site>(&line)) sites_[site->number] = std::move(site->frames);
    if (Call* call = std::get_if<Call>(&line)) take(std::move(*call));
  } catch (const InputError& error) {
    throw InputError({path_, line_}, fmt::format("the recording is damaged ({}); record it again", error.what()));
  }
  return true;
}

void Reader::take(Call call) {
  if (auto* late = std::get_if<LateContents>(&call.action)) {
    if (const auto awaited = awaited_.extract(late->ticket)) {
      awaited.mapped()->contents = std::move(late->contents);
      awaited.mapped()->ticket = 0;
      awaited.mapped()->contents_line = line_;
    }
    return;
  }
  for (Launch* launch : launches_in(held_.emplace_back(std::move(call)))) {
    launch->contents_line = line_;
    if (launch->ticket != 0) awaited_[launch->ticket] = launch;
  }
}

}  // namespace fenceline::recording
