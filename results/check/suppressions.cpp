#include "results/check/suppressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <system_error>

#include "support/files.h"
#include "support/text.h"

namespace fenceline::results {
namespace {

constexpr std::string_view kIgnoreMarker = "fenceline-ignore";
constexpr std::size_t kMostCommentedBytes = std::size_t{16} << 20;

struct Suppression {
  SourcePosition position;
  int covered_line = 0;
  std::vector<checker::Kind> kinds;
  std::string reason;
  bool is_used = false;
};

// `words` follow the marker.
Suppression parse_suppression(std::string_view words, const SourcePosition& position) {
  const std::size_t close = words.find("):");
  const std::string_view rest = close == std::string_view::npos ? "" : words.substr(close + 2);
  Suppression parsed{.position = position, .reason = std::string(trim(rest.substr(0, rest.find("*/"))))};
  if (!words.starts_with('(') || parsed.reason.empty())
    throw InputError(position,
                     fmt::format("a suppression needs a kind and a reason; write {}(KIND): REASON", kIgnoreMarker));
  const std::span<const checker::KindInfo> kinds = checker::all_kinds();
  for (const std::string_view name : split(words.substr(1, close - 1), ',')) {
    const auto kind = std::ranges::find(kinds, trim(name), &checker::KindInfo::name);
    if (kind == kinds.end()) {
      throw InputError(
          position,
          fmt::format("'{}' is no kind of finding; give the name that the report has in brackets", trim(name)));
    }
    parsed.kinds.push_back(kind->kind);
  }
  return parsed;
}

bool is_comment_or_blank(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with("//") || line.starts_with("# ") || line.starts_with("#fenceline") ||
         (line.starts_with("/*") && line.find("*/") + 2 == line.size());
}

std::vector<Suppression> suppressions_in(std::string_view text, const std::string& file) {
  std::vector<Suppression> found;
  if (!contains(text, kIgnoreMarker)) return found;
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t number = 0; number < lines.size(); ++number) {
    const std::size_t marker = lines[number].find(kIgnoreMarker);
    if (marker == std::string_view::npos) continue;
    const std::string_view before = trim(lines[number].substr(0, marker));
    if (!before.ends_with("//") && !before.ends_with("/*") && !before.ends_with('#')) continue;
    found.push_back(
        parse_suppression(lines[number].substr(marker + kIgnoreMarker.size()), {file, static_cast<int>(number + 1)}));
    std::size_t code = number;
    while (code < lines.size() && is_comment_or_blank(lines[code])) ++code;
    found.back().covered_line = static_cast<int>(code + 1);
  }
  return found;
}

std::vector<SourcePosition> lines_involved_in(const checker::Finding& finding) {
  std::vector<SourcePosition> lines;
  for (const checker::Site* site :
       {&finding.headline(), &finding.first.site, finding.second ? &finding.second->site : &finding.first.site}) {
    lines.insert(lines.end(), site->source.rbegin(), site->source.rend());
    lines.push_back(site->ptx);
  }
  return lines;
}

}  // namespace

std::vector<SourcePosition> apply_suppressions(CheckedFile& file, std::optional<std::string_view> text) {
  std::map<std::string, std::vector<Suppression>> by_file;
  if (text) by_file[file.file] = suppressions_in(*text, file.file);
  const auto suppressions_of = [&](const std::string& name) -> std::vector<Suppression>& {
    const auto [entry, is_new] = by_file.try_emplace(name);
    // What is no regular file has the largest size.
    if (std::error_code ignored; is_new && std::filesystem::file_size(name, ignored) <= kMostCommentedBytes) {
      std::string source;
      try {
        source = read_text(name, kMostCommentedBytes);
      } catch (const InputError&) {
        return entry->second;  // the findings then stand
      }
      entry->second = suppressions_in(source, name);
    }
    return entry->second;
  };
  for (std::vector<FileFinding>* list : {&file.hazards, &file.notes}) {
    for (FileFinding& reported : *list) {
      for (const SourcePosition& position : lines_involved_in(reported.finding)) {
        for (Suppression& comment : suppressions_of(position.file)) {
          if (comment.covered_line != position.line || std::ranges::count(comment.kinds, reported.finding.kind) == 0)
            continue;
          comment.is_used = reported.known = true;
          reported.accepted_because = comment.reason;
        }
      }
    }
  }
  std::vector<SourcePosition> unused;
  for (const Suppression& comment : by_file[file.file]) {
    if (!comment.is_used) unused.push_back(comment.position);
  }
  return unused;
}

}  // namespace fenceline::results
