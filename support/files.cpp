#include "support/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "support/error.h"

namespace fenceline {
namespace {

namespace fs = std::filesystem;

std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    units.push_back(static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

bool write_in_place(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::ofstream stream(path, std::ios::binary);
  if (stream) write(stream);
  stream.close();
  return !stream.fail();
}

[[noreturn]] void refuse_write(const fs::path& path, const std::string& cause) {
  throw InputError({path.string()}, fmt::format("cannot write it ({}); choose a place that is writable", cause));
}

}  // namespace

std::string read_bytes(const fs::path& path, std::size_t most_bytes) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw InputError({path.string()}, "this is a folder; name a file");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    throw InputError({path.string()}, fmt::format("cannot read it ({}); check the path", std::strerror(errno)));
  }
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (stream.read(chunk.data(), chunk.size()) || stream.gcount() > 0) {
    bytes.append(chunk.data(), static_cast<std::size_t>(stream.gcount()));
    if (bytes.size() > most_bytes) {
      throw InputError({path.string()},
                       fmt::format("the file is over the limit of {} bytes; split or shorten it", most_bytes));
    }
  }
  return bytes;
}

std::string normalize_text(std::string_view bytes) {
  std::string decoded;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    decoded = utf8_from_utf16(bytes.substr(2), bytes[0] == '\xFE');
    bytes = decoded;
  }
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text.push_back(bytes[i]);
    } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
      text.push_back('\n');
    }
  }
  return text;
}

std::string read_text(const fs::path& path, std::size_t most_bytes) {
  return normalize_text(read_bytes(path, most_bytes));
}

void write_file(const fs::path& path, std::string_view contents) {
  stream_to_file(path, [&](std::ostream& stream) { stream << contents; });
}

void stream_to_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // A device or a pipe must be written to, not replaced.
    if (!write_in_place(path, write)) refuse_write(path, std::strerror(errno));
    return;
  }
  const fs::path target = fs::exists(status) ? fs::canonical(path) : path;
  if (target.has_parent_path()) fs::create_directories(target.parent_path(), error);
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  try {
    if (!write_in_place(draft, write)) refuse_write(path, std::strerror(errno));
  } catch (...) {
    fs::remove(draft, error);
    throw;
  }
  if (fs::exists(status)) fs::permissions(draft, status.permissions(), error);
  fs::rename(draft, target, error);
  if (error) refuse_write(path, error.message());
}

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

std::vector<fs::path> files_under(const fs::path& folder, const std::vector<std::string_view>& extensions) {
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_directory() || entry.path().filename().string().starts_with('.')) continue;
      if (std::ranges::count(extensions, extension_of(entry.path())) > 0) files.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError({folder.string()}, fmt::format("cannot list it ({}); check the path", error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (fs::temp_directory_path() / "fenceline-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) {
    throw Unavailable(fmt::format("cannot create {} ({}); set TMPDIR", pattern, std::strerror(errno)));
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fenceline
