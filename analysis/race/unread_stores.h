// Shared memory that a warp fills anew before anyone has read it. A pipeline that does so has lost a tile.
#pragma once

#include <cstdint>
#include <map>

#include "analysis/race/shadow.h"

namespace fenceline::race {

class UnreadStores {
 public:
  // Just before the write joins the cell.
  void note(const Cell& cell, const Event& write, std::uint64_t bytes) {
    if (!cell.reads.empty() || cell.writes.empty() || write.purpose != Purpose::Data || write.is_strong()) return;
    const Event& last = *cell.writes.records().back().event;
    if (last.seat.warp == write.seat.warp && last.access.agent == write.access.agent && last.time != write.time &&
        last.purpose == Purpose::Data)
      bytes_[last.op] += bytes;
  }

  // By the op whose bytes were lost.
  const std::map<std::uint32_t, std::uint64_t>& bytes() const { return bytes_; }

 private:
  std::map<std::uint32_t, std::uint64_t> bytes_;
};

}  // namespace fenceline::race
