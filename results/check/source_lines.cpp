#include "results/check/source_lines.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>
#include <vector>

#include "support/files.h"
#include "support/text.h"

namespace fenceline::results {

namespace {

bool is_source_file(const std::string& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".inl", ".py", ".f90"});
  return std::ranges::count(kExtensions, extension_of(path)) != 0;
}

}  // namespace

std::optional<std::string_view> SourceLines::at(const SourcePosition& position) {
  const bool is_input = position.file == file_.file;
  // Only a compiler that we ran is trusted to name other files, and a recording to name sources.
  if (file_.language == CheckedFile::Language::Recorded ? !is_source_file(position.file)
                                                        : !is_input && file_.language != CheckedFile::Language::Cuda)
    return std::nullopt;
  const auto [text, is_new] = texts_.try_emplace(position.file);
  if (std::error_code ignored; is_new && ((is_input && position.file == kStandardInput) ||
                                          std::filesystem::is_regular_file(position.file, ignored))) {
    text->second = read_text(position.file, std::size_t{1} << 30);
  }
  const std::vector<std::string_view> lines = split(text->second, '\n');
  if (position.line < 1 || position.line >= std::ssize(lines) + (lines.back().empty() ? 0 : 1)) return std::nullopt;
  return trim(lines[position.line - 1]);
}

}  // namespace fenceline::results
