// For each range of bytes, the accesses that a later one could still conflict with. An access is forgotten only when a
// later one stands for it, so the state grows with the bytes and threads involved, and never with time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "analysis/race/event.h"
#include "analysis/trace/page_table.h"

namespace fenceline::race {

// Accesses that share a nonzero likeness are no hazard to each other, however they are ordered.
using Likeness = std::uint8_t;
inline constexpr Likeness kRepeatedStores = 0xFF;
Likeness likeness_of(const Record& record);

// The reads or the writes of a range, oldest first.
class Trail {
 public:
  Trail() = default;
  Trail(const Trail& other)
      : only_(other.only_), crowd_(other.crowd_ ? std::make_unique<Crowd>(*other.crowd_) : nullptr) {}
  Trail(Trail&&) = default;
  Trail& operator=(Trail&&) = default;

  std::span<const Record> records() const {
    return crowd_ ? std::span<const Record>(crowd_->records.data(), crowd_->records.size())
                  : std::span<const Record>(&only_, only_.event ? 1 : 0);
  }
  std::size_t size() const { return crowd_ ? crowd_->records.size() : only_.event ? 1 : 0; }
  bool empty() const { return size() == 0; }
  // Leaves out the newest records if they have this likeness, so that n atomics on one counter do not cost n squared.
  std::span<const Record> records_unlike(Likeness likeness) const {
    return crowd_ && likeness != 0 && likeness == crowd_->likeness ? records().first(crowd_->alike_from) : records();
  }

  // A long trail remembers a frontier that holds all of it, for the many threads that share that frontier.
  bool is_known_to_lie_in(const Frontier& frontier) const {
    return crowd_ && !crowd_->within.empty() && crowd_->within == frontier;
  }
  void try_remembering(const Frontier& frontier);

  void add(const Record& record);
  void clear();

 private:
  struct Crowd {
    boost::container::small_vector<Record, 4> records;
    std::size_t alike_from = 0;
    Likeness likeness = 0;
    std::size_t thinned_size = 0;
    Frontier within;
  };

  void thin_out();

  Record only_;
  std::unique_ptr<Crowd> crowd_;
};

struct Cell {
  Trail writes;
  Trail reads;

  std::size_t size() const { return writes.size() + reads.size(); }
};

class Shadow {
 public:
  boost::intrusive_ptr<SharedEvent> new_event() { return new SharedEvent(*events_); }

  // Calls `visit(cell, place, bytes)` for the ranges that make up these bytes, splitting any that reach beyond them.
  template <typename Visit>
  void update(Place place, std::uint64_t bytes, Visit visit);
  // Null if nothing near the byte was touched.
  const Cell* find(Place place);
  // Calls `visit(cell, place, bytes)` for the first `bytes` of a block's shared memory, and forgets them.
  template <typename Visit>
  void release(Place base, std::uint64_t bytes, Visit visit);

  std::size_t allocated_bytes() const {
    return pages_.size() * sizeof(Page) + cells_ * sizeof(Cell) + records_ * sizeof(Record) +
           *events_ * sizeof(SharedEvent);
  }
  std::uint64_t touched_bytes() const { return touched_bytes_; }

 private:
  static constexpr std::uint64_t kLineBytes = 64;
  static constexpr std::uint64_t kPageBytes = 512;

  struct Line {
    std::uint64_t starts = 0;  // a bit for each byte at which a cell begins
    std::vector<Cell> cells;

    std::size_t index_of(std::uint64_t offset) const { return std::popcount(starts << (kLineBytes - 1 - offset)) - 1; }
    std::uint64_t end_of_cell(std::uint64_t offset) const {
      return std::min<std::uint64_t>(offset + 1 + std::countr_zero(starts >> offset >> 1), kLineBytes);
    }
  };
  using Page = std::array<Line, kPageBytes / kLineBytes>;

  Line& line_of(Place place);
  void split(Line& line, std::uint64_t offset);

  // Copies share their events. Declared before the pages, whose events count themselves out.
  std::shared_ptr<std::size_t> events_ = std::make_shared<std::size_t>();
  std::size_t cells_ = 0;
  std::size_t records_ = 0;
  std::uint64_t touched_bytes_ = 0;
  PageTable<Page> pages_;
};

template <typename Visit>
void Shadow::update(Place place, std::uint64_t bytes, Visit visit) {
  for (const Place end = place + bytes; place < end;) {
    Line& line = line_of(place);
    std::uint64_t offset = place % kLineBytes;
    const std::uint64_t limit = std::min(offset + (end - place), kLineBytes);
    if ((line.starts >> offset & 1) == 0) split(line, offset);
    if (limit < kLineBytes && (line.starts >> limit & 1) == 0) split(line, limit);
    for (Cell* cell = &line.cells[line.index_of(offset)]; offset < limit; ++cell) {
      const std::uint64_t length = line.end_of_cell(offset) - offset;
      const std::size_t before = cell->size();
      if (before == 0) touched_bytes_ += length;
      visit(*cell, place, length);
      records_ += cell->size() - before;
      offset += length;
      place += length;
    }
  }
}

template <typename Visit>
void Shadow::release(Place base, std::uint64_t bytes, Visit visit) {
  for (Place place = base; place < base + bytes;) {
    const std::uint64_t number = place / kPageBytes;
    const Page* page = pages_.find(number);
    if (page != nullptr) {
      for (const Line& line : *page) {
        std::uint64_t offset = 0;
        for (const Cell& cell : line.cells) {
          const std::uint64_t end = line.end_of_cell(offset);
          visit(cell, place + offset, end - offset);
          records_ -= cell.size();
          offset = end;
        }
        cells_ -= line.cells.size();
        place += kLineBytes;
      }
      pages_.erase(number, 1);
    }
    place = (number + 1) * kPageBytes;
  }
}

}  // namespace fenceline::race
