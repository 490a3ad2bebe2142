#include "runner/cuda/code_cache.h"

#include <fmt/core.h>
#include <zstd.h>

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"

namespace fenceline::runner::cuda {
namespace {

// A digest chooses one of these files, and what lay there goes. So the cache never needs clearing.
constexpr std::uint64_t kCacheSlots = 1 << 16;
constexpr std::size_t kLargestCachedCode = 256 << 10;

std::string seal_of(std::uint64_t key, std::string_view packed) {
  return fmt::format("{:016x}{:016x}", key, digest_of({packed}));
}

std::optional<std::string> read_cached(const std::filesystem::path& file, std::uint64_t key) try {
  if (!std::filesystem::is_regular_file(file)) return std::nullopt;
  const std::string bytes = read_bytes(file, kLargestCachedCode);
  const std::string packed = bytes.substr(std::min(bytes.size(), seal_of(0, "").size()));
  if (!bytes.starts_with(seal_of(key, packed))) return std::nullopt;
  std::string code(kLargestCachedCode, '\0');
  const std::size_t size = ZSTD_decompress(code.data(), code.size(), packed.data(), packed.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(code.substr(0, size));
} catch (const std::runtime_error&) {
  return std::nullopt;
}

void write_cached(const std::filesystem::path& file, std::uint64_t key, const std::string& code) try {
  std::string packed(ZSTD_compressBound(code.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), code.data(), code.size(), 1));
  write_file(file, seal_of(key, packed) + packed);
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is compiled again next time.
}

}  // namespace

std::filesystem::path cache_folder() {
  if (const char* chosen = std::getenv("FENCELINE_CACHE")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches == '/') return std::filesystem::path(caches) / "fenceline";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache/fenceline" : "";
}

std::string cached_code(const std::filesystem::path& folder, std::string_view maker, std::string_view ptx,
                        const std::function<std::string()>& compile) {
  if (folder.empty()) return compile();
  const std::uint64_t key = digest_of({maker, ptx});
  const std::filesystem::path file = folder / fmt::format("{:04x}.code", key / kCacheSlots % kCacheSlots);
  if (std::optional<std::string> known = read_cached(file, key)) return std::move(*known);
  std::string code = compile();
  if (code != ptx && code.size() <= kLargestCachedCode) write_cached(file, key, code);
  return code;
}

}  // namespace fenceline::runner::cuda
