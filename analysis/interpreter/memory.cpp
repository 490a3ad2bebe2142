#include "analysis/interpreter/memory.h"
#include "support/random.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <utility>

namespace fenceline::interpreter {
namespace {

Tag merge_all(const Tag* tags, std::size_t count) {
  Tag all = 0;
  for (std::size_t at = 0; at < count; ++at) all |= tags[at];
  return is_unknown(all) ? *std::find_if(tags, tags + count, is_unknown) : all;
}

// A constant size lets the compiler turn each copy into one move.
void copy_word(void* to, const void* from, int bytes) {
  switch (bytes) {
    case 8: std::memcpy(to, from, 8); break;
    case 4: std::memcpy(to, from, 4); break;
    case 2: std::memcpy(to, from, 2); break;
    default: std::memcpy(to, from, 1);
  }
}

}  // namespace

Memory::Memory() {
  add_region({.name = "the parameters", .bytes = 0, .is_constant = true});
  add_region({.name = "the grid's workspace"});
}

Place Memory::add_region(Region region) {
  has_storage_ |= region.storage != nullptr;
  if (free_regions_.empty()) {
    regions_.push_back(std::move(region));
    return region_base(regions_.size() - 1);
  }
  const std::size_t number = free_regions_.back();
  free_regions_.pop_back();
  regions_[number] = std::move(region);
  return region_base(number);
}

void Memory::remove_region(std::size_t region) {
  release(region_base(region), regions_[region].bytes);
  regions_[region] = {.name = "freed memory", .bytes = 0};
  free_regions_.push_back(region);
}

void Memory::map(std::uint64_t address, Place base) {
  Region& region = regions_[region_of(base)];
  region.is_mapped = true;
  mappings_[address] = {address, region.bytes, base};
  last_mapping_ = {};
}

void Memory::unmap(std::uint64_t address) {
  mappings_.erase(address);
  last_mapping_ = {};
}

Place Memory::mapped_place_of(std::uint64_t address) {
  // An address just past a region is given to it, so that the fault can name the region.
  constexpr std::uint64_t kNearBytes = 4096;
  if (address - last_mapping_.address >= last_mapping_.bytes) {
    const auto next = mappings_.upper_bound(address);
    last_mapping_ = next == mappings_.begin() ? Mapping{} : std::prev(next)->second;
    if (last_mapping_.base == 0 || address - last_mapping_.address >= last_mapping_.bytes + kNearBytes)
      return region_at(address).is_mapped ? 0 : address;
  }
  return last_mapping_.base + (address - last_mapping_.address);
}

std::byte* Memory::stored_at(Place place) const {
  std::byte* const storage = has_storage_ ? region_at(place).storage : nullptr;
  return storage == nullptr ? nullptr : storage + offset_of(place);
}

void Memory::release(Place base, std::size_t bytes) {
  const std::size_t count = (bytes + kPageBytes - 1) / kPageBytes;
  pages_.erase(base / kPageBytes, count);
  if (traces_) symbols_.erase(base / kPageBytes, count);
}

void Memory::leave_to_guess(Place base) {
  regions_[region_of(base)].tag = kDirect | 1U << guessed_regions_++ % kBufferTags;
}

void Memory::fill(Place base, Pattern pattern) {
  regions_[region_of(base)].fill = std::move(pattern);
  has_fills_ = true;
}

const Region& Memory::region_at(Place place) const {
  return regions_[region_of(place) < regions_.size() ? region_of(place) : kParameterRegion];
}

const Memory::Page* Memory::page_to_read(Place place) {
  const Page* page = pages_.find(place / kPageBytes);
  return page == nullptr && has_fills_ && region_at(place).fill ? &page_to_write(place) : page;
}

bool Memory::is_untouched(Place place, std::size_t bytes) {
  const Page* page = pages_.find(place / kPageBytes);
  if (page == nullptr) return stored_at(place) == nullptr;
  const std::size_t at = place % kPageBytes;
  if (page->tags[at] != initial_tag(place)) return false;
  std::array<std::byte, kPageBytes> first{};
  if (const std::optional<Pattern>& fill = region_at(place).fill) fill->write(offset_of(place) - at, first);
  return std::memcmp(&page->data[at], &first[at], std::min(bytes, kPageBytes - at)) == 0;
}

Memory::Page& Memory::page_to_write(Place place) {
  if (Page* page = pages_.find(place / kPageBytes)) return *page;
  Page& page = pages_.add(place / kPageBytes);
  page.tags.fill(initial_tag(place));
  if (const std::optional<Pattern>& fill = region_at(place).fill)
    fill->write(offset_of(place) / kPageBytes * kPageBytes, page.data);
  return page;
}

template <typename Visit>
void Memory::for_each_page(Place place, std::size_t bytes, Visit visit) {
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t count = std::min(bytes - done, kPageBytes - (place + done) % kPageBytes);
    visit(place + done, done, count);
    done += count;
  }
}

// A byte is at first known by its place. A parameter is what the launch says.
Memory::SymbolPage& Memory::symbol_page(Place place) {
  if (SymbolPage* page = symbols_.find(place / kPageBytes)) return *page;
  SymbolPage& page = symbols_.add(place / kPageBytes);
  const Symbol first = region_of(place) == kParameterRegion ? 0 : symbol_of(place / kPageBytes, 0);
  for (std::size_t at = 0; at < kPageBytes; ++at) page[at] = symbol_from_byte(first, at);
  return page;
}

void Memory::read_symbols(Place from, std::span<Symbol> to) {
  for_each_page(from, to.size(), [&](Place place, std::size_t done, std::size_t count) {
    std::copy_n(&symbol_page(place)[place % kPageBytes], count, &to[done]);
  });
}

void Memory::write_symbols(Place to, std::span<const Symbol> from) {
  for_each_page(to, from.size(), [&](Place place, std::size_t done, std::size_t count) {
    std::copy_n(&from[done], count, &symbol_page(place)[place % kPageBytes]);
  });
}

void Memory::name_bytes(Place to, std::size_t bytes, Symbol symbol) {
  if (region_of(to) == kParameterRegion) return;
  for_each_page(to, bytes, [&](Place place, std::size_t done, std::size_t count) {
    Symbol* const symbols = &symbol_page(place)[place % kPageBytes];
    for (std::size_t at = 0; at < count; ++at) symbols[at] = symbol_from_byte(symbol, done + at);
  });
}

Symbol Memory::symbol_at(Place from, std::size_t bytes) {
  const Symbol first = symbol_page(from)[from % kPageBytes];
  bool is_whole = true;
  std::uint64_t parts = 0;
  for_each_page(from, bytes, [&](Place place, std::size_t done, std::size_t count) {
    const SymbolPage& symbols = symbol_page(place);
    const Page* page = page_to_read(place);
    for (std::size_t at = place % kPageBytes; count > 0; --count, ++at, ++done) {
      is_whole &= symbols[at] == symbol_from_byte(first, done);
      const bool is_plain = symbols[at] == 0 && page != nullptr;
      parts = std::rotl(parts * 0x9E3779B97F4A7C15, 29) +
              (is_plain ? std::to_integer<Symbol>(page->data[at]) : symbols[at]);
    }
  });
  return is_whole ? first : symbol_of(parts, bytes);
}

Word Memory::load(Place place, int bytes) {
  if (const std::byte* stored = stored_at(place)) {
    Word word;
    copy_word(&word.bits, stored, bytes);
    return word;
  }
  const Symbol symbol = traces_ ? symbol_at(place, bytes) : 0;
  const Page* page = page_to_read(place);
  if (page == nullptr) return {0, initial_tag(place), symbol};
  Word word{0, merge_all(&page->tags[place % kPageBytes], bytes), symbol};
  copy_word(&word.bits, &page->data[place % kPageBytes], bytes);
  return word;
}

Word Memory::store(Place place, int bytes, Word word) {
  if (std::byte* stored = stored_at(place)) {
    const Word old = load(place, bytes);
    copy_word(stored, &word.bits, bytes);
    lose(word.tag);
    return old;
  }
  Page& page = page_to_write(place);
  const std::size_t at = place % kPageBytes;
  Word old{0, merge_all(&page.tags[at], bytes)};
  if (traces_) {
    old.symbol = symbol_at(place, bytes);
    name_bytes(place, bytes, word.symbol == 0 && (word.tag & ~kGuessedGrid) != 0 ? new_symbol() : word.symbol);
  }
  copy_word(&old.bits, &page.data[at], bytes);
  copy_word(&page.data[at], &word.bits, bytes);
  std::fill_n(&page.tags[at], bytes, word.tag);
  return old;
}

Tag Memory::read(Place from, std::span<std::byte> to) {
  Tag tag = 0;
  if (const std::byte* stored = stored_at(from)) {
    std::copy_n(stored, to.size(), to.begin());
    return tag;
  }
  for_each_page(from, to.size(), [&](Place place, std::size_t done, std::size_t count) {
    if (const Page* page = page_to_read(place)) {
      std::memcpy(&to[done], &page->data[place % kPageBytes], count);
      tag = merge(tag, merge_all(&page->tags[place % kPageBytes], count));
    } else {
      std::memset(&to[done], 0, count);
      tag = merge(tag, initial_tag(place));
    }
  });
  return tag;
}

void Memory::write(Place to, std::span<const std::byte> from, Tag tag) {
  if (std::byte* stored = stored_at(to)) {
    std::ranges::copy(from, stored);
    return lose(tag);
  }
  if (traces_) name_bytes(to, from.size(), new_symbol());
  for_each_page(to, from.size(), [&](Place place, std::size_t done, std::size_t count) {
    Page& page = page_to_write(place);
    std::memcpy(&page.data[place % kPageBytes], &from[done], count);
    std::fill_n(&page.tags[place % kPageBytes], count, tag);
  });
}

void Memory::zero(Place to, std::size_t bytes, Tag tag) {
  if (std::byte* stored = stored_at(to)) {
    std::memset(stored, 0, bytes);
    return lose(tag);
  }
  if (traces_) name_bytes(to, bytes, tag == 0 ? 0 : new_symbol());
  for_each_page(to, bytes, [&](Place place, std::size_t /*done*/, std::size_t count) {
    if (tag == initial_tag(place) && page_to_read(place) == nullptr) return;
    Page& page = page_to_write(place);
    std::memset(&page.data[place % kPageBytes], 0, count);
    std::fill_n(&page.tags[place % kPageBytes], count, tag);
  });
}

std::uint64_t Memory::global_digest() const {
  const auto mixed = [](std::uint64_t key, std::uint64_t value) { return Random(Random(key).next() + value).next(); };
  std::uint64_t digest = 0;
  for (const Region& region : regions_) digest = mixed(mixed(digest, region.read_end), region.written_end);
  for (const auto& [number, page] : pages_.pages()) {
    for (std::size_t at = 0; at < kPageBytes && is_global(number * kPageBytes); ++at) {
      if (page.data[at] != std::byte{0} && !is_unknown(page.tags[at]))
        digest += mixed(number * kPageBytes + at, std::to_integer<std::uint64_t>(page.data[at]));
    }
  }
  return digest;
}

void Memory::copy(Place to, Place from, std::size_t bytes) {
  if (const std::byte* stored = stored_at(from)) return write(to, {stored, bytes}, 0);
  if (std::byte* stored = stored_at(to)) return lose(read(from, {stored, bytes}));
  std::vector<Symbol> symbols(traces_ ? bytes : 0);
  read_symbols(from, symbols);
  for_each_page(from, bytes, [&](Place source, std::size_t before, std::size_t length) {
    const Page* origin = page_to_read(source);
    if (origin == nullptr) return zero(to + before, length, initial_tag(source));
    for_each_page(to + before, length, [&](Place place, std::size_t done, std::size_t count) {
      Page& page = page_to_write(place);
      std::memmove(&page.data[place % kPageBytes], &origin->data[source % kPageBytes + done], count);
      std::memmove(&page.tags[place % kPageBytes], &origin->tags[source % kPageBytes + done], count * sizeof(Tag));
    });
  });
  write_symbols(to, symbols);
}

}  // namespace fenceline::interpreter
