#include "runner/capture/device_code.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <tuple>

#include "runner/capture/cubin.h"
#include "support/error.h"

namespace fenceline::runner::capture {
namespace {

constexpr std::string_view kFatBinaryOpening{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};  // magic, version, header size
constexpr std::string_view kWrapperOpening = "\xb1\x43\x62\x46";
constexpr std::size_t kFatHeaderBytes = 16;
constexpr std::size_t kMostUnpackedBytes = std::size_t{1} << 30;

// The header of one image of a fat binary. NVIDIA does not document it; `cuobjdump` is the reference.
struct FatEntryHeader {
  enum Kind : std::uint16_t { Ptx = 1, Cubin = 2 };
  enum Flag : std::uint64_t { Lz4 = 0x2000, Zstd = 0x8000, OneArchitecture = 0x100000, OneFamily = 0x200000 };

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t packed_bytes;
  std::uint32_t options_at;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpacked_bytes;

  bool runs_on(std::uint32_t gpu) const {
    if ((flags & OneArchitecture) != 0) return architecture == gpu;
    return architecture <= gpu && ((flags & OneFamily) == 0 || architecture / 10 == gpu / 10);
  }
};

struct FatEntry : FatEntryHeader {
  std::string_view payload;
};

std::size_t fat_binary_size(std::string_view header) { return kFatHeaderBytes + value_in<std::uint64_t>(header, 8); }

std::vector<FatEntry> entries_of(std::string_view fat_binary) {
  std::vector<FatEntry> entries;
  for (std::size_t at = kFatHeaderBytes; at < fat_binary.size();) {
    const auto header = value_in<FatEntryHeader>(fat_binary, at);
    at += std::max<std::size_t>(header.header_bytes, sizeof header);
    entries.push_back({header, part_of(fat_binary, at, header.padded_bytes)});
    at += header.padded_bytes;
  }
  return entries;
}

std::string unpacked(const FatEntry& entry) {
  if ((entry.flags & (FatEntry::Lz4 | FatEntry::Zstd)) == 0) return std::string(entry.payload);
  const std::string_view packed = part_of(entry.payload, 0, entry.packed_bytes);
  std::string bytes(std::min<std::size_t>(entry.unpacked_bytes, kMostUnpackedBytes), '\0');
  const std::size_t size = (entry.flags & FatEntry::Zstd) != 0
                               ? ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size())
                               : LZ4_decompress_safe(packed.data(), bytes.data(), static_cast<int>(packed.size()),
                                                     static_cast<int>(bytes.size()));
  if (size != entry.unpacked_bytes) throw InputError("its device code does not decompress; build it again");
  return bytes;
}

std::vector<std::string> ptx_in_entry(const FatEntry& entry) {
  if (entry.kind != FatEntry::Ptx && entry.kind != FatEntry::Cubin) return {};
  const std::string bytes = unpacked(entry);
  if (entry.kind == FatEntry::Ptx) return {bytes.substr(0, bytes.find('\0'))};
  return is_cubin(bytes) ? ptx_in_cubin(bytes) : std::vector<std::string>();
}

std::vector<std::string> ptx_in_fat_binary(std::string_view fat_binary, std::optional<int> architecture) {
  std::vector<FatEntry> entries = entries_of(fat_binary);
  std::erase_if(entries, [&](const FatEntry& entry) { return architecture && !entry.runs_on(*architecture); });
  // `-arch=sm_90a` gives PTX for sm_90 too, which lacks what the GPU runs.
  std::ranges::stable_sort(entries, std::greater(), [](const FatEntry& entry) {
    return std::tuple(entry.architecture, (entry.flags & FatEntry::OneArchitecture) != 0,
                      (entry.flags & FatEntry::OneFamily) != 0, entry.kind == FatEntry::Ptx);
  });
  for (const FatEntry& entry : entries) {
    if (std::vector<std::string> texts = ptx_in_entry(entry); !texts.empty()) return texts;
  }
  return {};
}

// nvcc's link step adds a fat binary with none.
bool has_kernels(std::string_view fat_binary) {
  const std::vector<FatEntry> entries = entries_of(fat_binary);
  if (entries.empty()) return false;
  const std::string image = unpacked(entries[0]);
  return !is_cubin(image) || has_machine_code(image);
}

// Searching finds them in every kind of host file, and also where a program keeps one as plain data.
std::vector<std::string_view> fat_binaries_in(std::string_view bytes) {
  std::vector<std::string_view> found;
  for (std::size_t at = bytes.find(kFatBinaryOpening); at != std::string_view::npos;) {
    const std::string_view rest = bytes.substr(at);
    // Code that handles fat binaries has their opening as a constant, with no image after it.
    const bool is_one = at == 0 || (rest.size() >= kFatHeaderBytes + sizeof(FatEntryHeader) &&
                                    value_in<FatEntryHeader>(rest, kFatHeaderBytes).version == 0x0101);
    if (is_one) found.push_back(part_of(rest, 0, std::max(fat_binary_size(rest), kFatHeaderBytes)));
    at = bytes.find(kFatBinaryOpening, at + (is_one ? found.back().size() : 1));
  }
  return found;
}

}  // namespace

std::string_view image_at(const void* image) {
  const char* start = static_cast<const char*>(image);
  const auto opens_with = [&](std::string_view magic) {
    return std::strncmp(start, std::string(magic).c_str(), 4) == 0;
  };
  if (opens_with(kWrapperOpening)) return image_at(value_in<const void*>({start, 16}, 8));
  if (opens_with(kFatBinaryOpening)) return {start, fat_binary_size({start, kFatHeaderBytes})};
  return opens_with(ELFMAG) ? std::string_view(start, cubin_size(start)) : std::string_view(start);
}

std::optional<std::string> ptx_for(std::string_view image, int architecture) {
  if (!is_built_file(image)) return std::string(image);
  std::vector<std::string> texts = ptx_in_file(image, architecture).texts;
  return texts.size() == 1 ? std::optional(std::move(texts[0])) : std::nullopt;
}

bool has_newer_machine_code(std::string_view image, int architecture, std::string_view ptx) {
  constexpr std::string_view kTarget = ".target sm_";
  const std::size_t target_at = ptx.find(kTarget);
  if (!image.starts_with(kFatBinaryOpening) || target_at == std::string_view::npos) return false;
  std::uint32_t target = 0;
  std::from_chars(ptx.data() + target_at + kTarget.size(), ptx.data() + ptx.size(), target);
  return std::ranges::any_of(entries_of(image), [&](const FatEntry& entry) {
    return entry.kind == FatEntry::Cubin && entry.architecture > target && entry.runs_on(architecture) &&
           static_cast<int>(entry.architecture) / 10 == architecture / 10 && ptx_in_entry(entry).empty();
  });
}

bool is_built_file(std::string_view opening) {
  return opening.starts_with(ELFMAG) || opening.starts_with("!<arch>\n") || opening.starts_with(kFatBinaryOpening);
}

EmbeddedPtx ptx_in_file(std::string_view bytes, std::optional<int> architecture) {
  EmbeddedPtx found;
  if (is_cubin(bytes)) {
    found.texts = ptx_in_cubin(bytes);
    found.units_without_ptx = found.texts.empty() ? 1 : 0;
    return found;
  }
  for (const std::string_view fat_binary : fat_binaries_in(bytes)) {
    std::vector<std::string> texts = ptx_in_fat_binary(fat_binary, architecture);
    if (texts.empty() && has_kernels(fat_binary)) ++found.units_without_ptx;
    std::ranges::move(texts, std::back_inserter(found.texts));
  }
  return found;
}

}  // namespace fenceline::runner::capture
