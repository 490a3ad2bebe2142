#include "analysis/interpreter/alike/footprints.h"

#include <algorithm>
#include <array>
#include <map>
#include <queue>
#include <set>
#include <tuple>

namespace fenceline::interpreter {
namespace {

using trace::Place;

// The detector has compared all that ran, and in a cluster what moves together stays as it was.
bool are_compared(const Placement& one, const Placement& other) {
  return (one.has_run && other.has_run) || (one.cluster == other.cluster && one.amount == other.amount);
}

// Goes through the ranges of one region in the order of their starts.
class MeetingSearch {
 public:
  explicit MeetingSearch(std::size_t most) : most_(most) {}

  void sweep(std::span<const Placement* const> placements) {
    reaches_.clear();
    std::vector<Cursor> waiting;
    for (const Placement* each : placements) waiting.push_back({each->footprint->ranges[0].start + each->amount, each});
    // They mostly come in one or the other order.
    if (waiting.front() < waiting.back()) std::ranges::reverse(waiting);
    if (!std::ranges::is_sorted(waiting, std::greater{})) std::ranges::stable_sort(waiting, std::greater{});
    std::priority_queue<Cursor, std::vector<Cursor>, std::greater<>> begun;
    const auto next_start = [&] {
      return std::min(waiting.empty() ? kNoStart : waiting.back().start, begun.empty() ? kNoStart : begun.top().start);
    };
    while (next_start() != kNoStart && relations_.size() < most_) {
      const bool begins = !waiting.empty() && waiting.back().start == next_start();
      Cursor cursor = begins ? waiting.back() : begun.top();
      begins ? waiting.pop_back() : begun.pop();
      const Placement& placement = *cursor.placement;
      const std::vector<Footprint::Range>& ranges = placement.footprint->ranges;
      visit(placement, cursor.start, ranges[cursor.next].end + placement.amount);
      if (++cursor.next == ranges.size()) continue;
      // Up to where another starts or reaches, only its last range can matter.
      if (furthest_ <= ranges[cursor.next].start + placement.amount) {
        const Place limit = next_start();
        while (cursor.next + 1 < ranges.size() && ranges[cursor.next].end + placement.amount <= limit) ++cursor.next;
      }
      cursor.start = ranges[cursor.next].start + placement.amount;
      begun.push(cursor);
    }
  }

  std::set<std::uint64_t> clusters;

 private:
  static constexpr Place kNoStart = ~Place{0};

  struct Cursor {
    Place start;
    const Placement* placement;
    std::size_t next = 0;

    auto operator<=>(const Cursor&) const = default;
  };
  struct Reach {
    Place end = 0;
    const Placement* placement = nullptr;
  };

  void visit(const Placement& placement, Place start, Place end) {
    const Manner own = placement.footprint->manner;
    for (const auto& [manner, reaches] : reaches_) {
      for (const Reach& reach : reaches) {
        if (reach.end > start && (manner != own || own == kWrites) && !are_compared(*reach.placement, placement))
          note(*reach.placement, placement);
      }
    }
    furthest_ = std::max(furthest_, end);
    auto& [first, second] = reaches_[own];
    const bool is_like_first = first.placement != nullptr && are_compared(*first.placement, placement);
    if (end > first.end) {
      if (!is_like_first) second = first;
      first = {end, &placement};
    } else if (end > second.end && !is_like_first) {
      second = {end, &placement};
    }
  }

  void note(const Placement& one, const Placement& other) {
    if (relations_.emplace(one.footprint, other.footprint, other.amount - one.amount).second)
      clusters.insert({one.cluster, other.cluster});
  }

  std::size_t most_;
  std::map<Manner, std::array<Reach, 2>> reaches_;  // the furthest, and the furthest that was not compared with it
  Place furthest_ = 0;
  std::set<std::tuple<const Footprint*, const Footprint*, std::int64_t>> relations_;
};

}  // namespace

Manner manner_of(const trace::MemoryAccess& access) {
  if (!access.writes && !access.is_atomic) return kReads;
  if (!access.is_atomic || access.scope < trace::Scope::Gpu) return kWrites;
  return static_cast<Manner>(access.element_bytes << 1 | (access.proxy == trace::Proxy::Generic ? 0 : 1));
}

void Footprint::add(Place start, std::uint64_t bytes) {
  if (!ranges.empty() && start >= ranges.back().start && start <= ranges.back().end) {
    ranges.back().end = std::max(ranges.back().end, start + bytes);
    return;
  }
  ranges.push_back({start, start + bytes});
  constexpr std::size_t kFewRanges = 1 << 12;
  if (ranges.size() > 2 * tidy_size + kFewRanges) tidy();
}

void Footprint::tidy() {
  std::ranges::sort(ranges, {}, &Range::start);
  std::size_t last = 0;
  for (const Range range : ranges) {
    if (range.start > ranges[last].end) ranges[++last] = range;
    ranges[last].end = std::max(ranges[last].end, range.end);
  }
  ranges.resize(tidy_size = last + 1);
}

bool Footprint::holds(Place start, std::uint64_t bytes) const {
  return std::ranges::any_of(ranges,
                             [&](const Range& range) { return range.start <= start && start + bytes <= range.end; });
}

bool Footprint::meets(const Footprint& other) const {
  return std::ranges::any_of(ranges, [&](const Range& range) {
    const auto after = std::ranges::upper_bound(other.ranges, range.start, {}, &Range::end);
    return after != other.ranges.end() && after->start < range.end;
  });
}

std::vector<std::uint64_t> clusters_that_meet(std::span<const Placement> placements, std::size_t most) {
  std::map<std::size_t, std::vector<const Placement*>> regions;
  for (const Placement& placement : placements) regions[placement.footprint->region].push_back(&placement);
  MeetingSearch search(most);
  for (const auto& [region, inside] : regions) {
    const Manner first = inside[0]->footprint->manner;
    const auto differs = [&](const Placement* placement) { return placement->footprint->manner != first; };
    if (first == kWrites || std::ranges::any_of(inside, differs)) search.sweep(inside);
  }
  return {search.clusters.begin(), search.clusters.end()};
}

}  // namespace fenceline::interpreter
