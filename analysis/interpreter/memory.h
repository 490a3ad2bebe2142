// All state spaces in one sparse store. Each byte carries a tag that says how far its value can be trusted.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/interpreter/pattern.h"
#include "analysis/interpreter/symbol.h"
#include "analysis/interpreter/vocabulary.h"
#include "analysis/trace/page_table.h"

namespace fenceline::interpreter {

struct Region {
  std::string name;
  std::uint64_t bytes = kLargestRegion;
  bool is_constant = false;
  bool is_variable = false;  // of a module
  std::uint64_t read_end = 0;
  std::uint64_t written_end = 0;
  Tag tag = 0;                     // of what it holds at first
  std::uint8_t element_bytes = 0;  // of the first load
  std::optional<Pattern> fill;     // in place of zeros
  bool is_mapped = false;          // kernels know it by another address than its place
  std::byte* storage = nullptr;    // if its bytes are kept by a running program, with no tags
  std::vector<Place> copies;       // if it is a multimem address: where each GPU's copy starts
};

inline constexpr std::size_t kParameterRegion = 0;
inline constexpr std::size_t kGridWorkspaceRegion = 1;  // what the driver gives a cooperative launch

class Memory {
 public:
  Memory();

  // Returns its address.
  Place add_region(Region region);
  void remove_region(std::size_t region);
  std::vector<Region>& regions() { return regions_; }
  const std::vector<Region>& regions() const { return regions_; }

  // A real program has addresses of its own. Kernels then reach the region at `base` only through `address`.
  void map(std::uint64_t address, Place base);
  void unmap(std::uint64_t address);
  // Of a global address; 0 if it is the place of a mapped region.
  Place place_of(std::uint64_t address) { return mappings_.empty() ? address : mapped_place_of(address); }
  // The tag of the first unknown value that was put in a region's `storage` since the last call, or 0.
  Tag take_lost_tag() { return std::exchange(lost_tag_, 0); }

  // Each takes the address of a region that nothing has touched.
  void leave_to_guess(Place base);
  void fill(Place base, Pattern pattern);
  bool holds_only_zeros() const { return !has_fills_; }
  // Whether the bytes still hold what was guessed for them.
  bool is_untouched(Place place, std::size_t bytes);

  // From now on each byte has a symbol. What `write` and `zero` leave is new, unless `write_symbols` follows.
  void start_tracing() { traces_ = true; }
  bool traces() const { return traces_; }
  void read_symbols(Place from, std::span<Symbol> to);
  void write_symbols(Place to, std::span<const Symbol> from);
  Symbol symbol_at(Place place, std::size_t bytes);

  // 1, 2, 4 or 8 aligned bytes. A store returns what was there.
  Word load(Place place, int bytes);
  Word store(Place place, int bytes, Word word);

  // These return the merged tag of the bytes.
  Tag read(Place from, std::span<std::byte> to);
  void write(Place to, std::span<const std::byte> from, Tag tag);
  void copy(Place to, Place from, std::size_t bytes);
  void zero(Place to, std::size_t bytes, Tag tag);

  // Forgets a block's shared memory or a thread's local memory.
  void release(Place base, std::size_t bytes);
  std::size_t allocated_bytes() const { return pages_.size() * sizeof(Page) + symbols_.size() * sizeof(SymbolPage); }
  // Of the known bytes of global memory, and of how far each region was touched.
  std::uint64_t global_digest() const;

 private:
  static constexpr std::size_t kPageBytes = 256;
  struct Page {
    std::array<std::byte, kPageBytes> data;
    std::array<Tag, kPageBytes> tags;
  };

  using SymbolPage = std::array<Symbol, kPageBytes>;

  struct Mapping {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    Place base = 0;
  };

  Place mapped_place_of(std::uint64_t address);
  // Null unless its region has `storage`.
  std::byte* stored_at(Place place) const;
  void lose(Tag tag) { lost_tag_ = lost_tag_ == 0 && is_unknown(tag) ? tag : lost_tag_; }
  const Region& region_at(Place place) const;
  Tag initial_tag(Place place) const { return is_global(place) ? region_at(place).tag : kUnwritten; }
  // Null if it holds zeros.
  const Page* page_to_read(Place place);
  SymbolPage& symbol_page(Place place);
  void name_bytes(Place to, std::size_t bytes, Symbol symbol);
  Symbol new_symbol() { return symbol_of(0, ~symbols_made_++); }
  Page& page_to_write(Place place);
  template <typename Visit>
  static void for_each_page(Place place, std::size_t bytes, Visit visit);

  std::vector<Region> regions_;
  std::vector<std::size_t> free_regions_;
  std::map<std::uint64_t, Mapping> mappings_;
  Mapping last_mapping_;
  Tag lost_tag_ = 0;
  bool has_storage_ = false;
  PageTable<Page> pages_;
  PageTable<SymbolPage> symbols_;
  std::uint32_t guessed_regions_ = 0;
  std::uint64_t symbols_made_ = 0;
  bool has_fills_ = false;
  bool traces_ = false;
};

}  // namespace fenceline::interpreter
