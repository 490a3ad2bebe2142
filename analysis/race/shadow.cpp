#include "analysis/race/shadow.h"

#include <tuple>
#include <utility>

namespace fenceline::race {
namespace {

constexpr std::size_t kRecentRecords = 8;
constexpr std::size_t kLongTrail = 16;

// Of two records that agree in all this, the later stands for the earlier in the lanes that they share: whatever
// follows it follows both, and whatever conflicts with one conflicts with the other.
auto series_of(const Record& record) {
  const Event& event = *record.event;
  const MemoryAccess& access = event.access;
  return std::tuple(event.seat.warp, event.channel, event.channel_block, event.is_strong(), access.scope,
                    access.element_bytes, access.proxy, access.whole_warp, access.is_atomic, access.is_packed,
                    event.observes(), event.purpose, record.repeats_value, event.is_kept ? event.time : 0);
}

bool stands_for(const Record& later, const Record& earlier) {
  return later.event->seat.warp == earlier.event->seat.warp && series_of(later) == series_of(earlier);
}

}  // namespace

Likeness likeness_of(const Record& record) {
  const Event& event = *record.event;
  if (!event.is_strong()) return record.repeats_value ? kRepeatedStores : 0;
  if (!event.reaches_everyone || event.access.alias != 0) return 0;
  return static_cast<Likeness>(event.access.element_bytes << 2 | static_cast<int>(event.access.proxy));
}

void Trail::try_remembering(const Frontier& frontier) {
  if (!crowd_ || crowd_->records.size() < kLongTrail) return;
  const auto lies_within = [&](const Record& record) {
    return record.event->lanes_in(frontier, record.lanes) == record.lanes;
  };
  if (lies_within(crowd_->records.back()) && std::ranges::all_of(crowd_->records, lies_within))
    crowd_->within = frontier;
}

void Trail::add(const Record& record) {
  if (empty() && !crowd_) {
    only_ = record;
    return;
  }
  if (crowd_) crowd_->within = {};
  if (!empty()) {
    Record& newest = crowd_ ? crowd_->records.back() : only_;
    if (newest.event == record.event && newest.repeats_value == record.repeats_value) {
      newest.lanes |= record.lanes;
      return;
    }
    if ((newest.lanes & ~record.lanes) == 0 && stands_for(record, newest)) {
      newest = record;
      return;
    }
  }
  if (!crowd_) {
    crowd_ = std::make_unique<Crowd>();
    crowd_->likeness = likeness_of(only_);
    crowd_->records.push_back(std::exchange(only_, {}));
  }
  auto& records = crowd_->records;
  if (const Likeness likeness = likeness_of(record); likeness != crowd_->likeness) {
    crowd_->likeness = likeness;
    crowd_->alike_from = records.size();
  }
  // The lanes of a warp come one by one, so what the last record has come to stand for is dropped only now.
  for (std::size_t back = 2; back <= std::min(records.size(), kRecentRecords); ++back) {
    const std::size_t at = records.size() - back;
    if ((records[at].lanes & ~records.back().lanes) != 0 || !stands_for(records.back(), records[at])) continue;
    records.erase(records.begin() + static_cast<std::ptrdiff_t>(at));
    if (at < crowd_->alike_from) --crowd_->alike_from;
    break;
  }
  records.push_back(record);
  if (records.size() >= 2 * std::max(crowd_->thinned_size, kLongTrail)) thin_out();
}

void Trail::thin_out() {
  auto& records = crowd_->records;
  std::vector<Record*> by_series;
  by_series.reserve(records.size());
  for (Record& record : records) by_series.push_back(&record);
  std::ranges::sort(by_series, [](const Record* left, const Record* right) {
    if (left->event->seat.warp != right->event->seat.warp) return left->event->seat.warp < right->event->seat.warp;
    return stands_for(*left, *right) ? left > right : series_of(*left) < series_of(*right);
  });
  Mask seen = 0;
  for (std::size_t at = 0; at < by_series.size(); ++at) {
    if (at > 0 && !stands_for(*by_series[at - 1], *by_series[at])) seen = 0;
    seen |= std::exchange(by_series[at]->lanes, by_series[at]->lanes & ~seen);
  }
  records.erase(std::ranges::remove(records, Mask{0}, &Record::lanes).begin(), records.end());
  crowd_->thinned_size = records.size();
  std::size_t& from = crowd_->alike_from = records.size();
  while (from > 0 && likeness_of(records[from - 1]) == crowd_->likeness) --from;
}

void Trail::clear() {
  only_ = {};
  if (!crowd_) return;
  // A stage of a pipeline soon has as many readers again, so a short list keeps its storage.
  if (crowd_->records.capacity() > kLongTrail) return crowd_.reset();
  crowd_->records.clear();
  crowd_->alike_from = crowd_->thinned_size = 0;
  crowd_->within = {};
}

Shadow::Line& Shadow::line_of(Place place) {
  Page* page = pages_.find(place / kPageBytes);
  if (page == nullptr) page = &pages_.add(place / kPageBytes);
  Line& line = (*page)[place % kPageBytes / kLineBytes];
  if (line.starts == 0) {
    line.starts = 1;
    line.cells.reserve(4);
    line.cells.emplace_back();
    ++cells_;
  }
  return line;
}

void Shadow::split(Line& line, std::uint64_t offset) {
  const std::size_t index = line.index_of(offset);
  Cell copy = line.cells[index];
  ++cells_;
  records_ += copy.size();
  line.cells.insert(line.cells.begin() + static_cast<std::ptrdiff_t>(index) + 1, std::move(copy));
  line.starts |= std::uint64_t{1} << offset;
}

const Cell* Shadow::find(Place place) {
  const Page* page = pages_.find(place / kPageBytes);
  if (page == nullptr) return nullptr;
  const Line& line = (*page)[place % kPageBytes / kLineBytes];
  return line.starts == 0 ? nullptr : &line.cells[line.index_of(place % kLineBytes)];
}

}  // namespace fenceline::race
