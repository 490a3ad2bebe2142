#include "analysis/host/history.h"

namespace fenceline::host {
namespace {

// Causality order (ISA 8.9.5): the write, or a read that observed it, happens before.
bool is_ordered_before(const Write& write, const Clock& clock) {
  return clock.has_seen(write.touch.stamp) ||
         std::ranges::any_of(write.observers, [&](Stamp observer) { return clock.has_seen(observer); });
}

void add_observer(Write& write, Stamp read) {
  const auto slot = std::ranges::lower_bound(write.observers, read.agent, {}, &Stamp::agent);
  if (slot == write.observers.end() || slot->agent != read.agent) write.observers.insert(slot, read);
}

}  // namespace

void Release::digest(Digest& digest) const {
  digest.add(party.thread, party.scope);
  clock.digest(digest);
}

int History::oldest_visible(const Clock& clock, int thread) const {
  int position = latest();
  while (!is_ordered_before(writes_[position], clock) &&
         !std::ranges::binary_search(writes_[position].readers, thread)) {
    --position;
  }
  return position;
}

std::vector<Touch> History::races(const Layout& layout, const Touch& touch, const Clock& clock) const {
  std::vector<Touch> others;
  for (const Write& write : writes_) {
    if (!is_ordered_before(write, clock)) others.push_back(write.touch);
  }
  for (const Touch& read : reads_) {
    if (touch.writes && !clock.has_seen(read.stamp)) others.push_back(read);
  }
  std::erase_if(others, [&](const Touch& other) { return layout.morally_strong(other.party, touch.party); });
  return others;
}

void History::note_read(const Layout& layout, const Touch& touch, int position) {
  if (!touch.writes) {
    const auto slot = std::ranges::lower_bound(reads_, touch.place, {}, &Touch::place);
    if (slot != reads_.end() && slot->place == touch.place) {
      *slot = touch;
    } else {
      reads_.insert(slot, touch);
    }
  }
  if (touch.party.thread == litmus::kNone) return;

  std::vector<int>& readers = writes_[position].readers;
  const auto slot = std::ranges::lower_bound(readers, touch.party.thread);
  if (slot == readers.end() || *slot != touch.party.thread) readers.insert(slot, touch.party.thread);

  if (!layout.morally_strong(writes_[position].touch.party, touch.party)) return;
  add_observer(writes_[position], touch.stamp);
  while (writes_[position].chained) add_observer(writes_[--position], touch.stamp);
}

void History::insert_after(int position, Write write) {
  writes_.insert(writes_.begin() + position + 1, std::move(write));
}

void History::digest(Digest& digest) const {
  digest.add(writes_.size(), reads_.size());
  for (const Write& write : writes_) {
    digest.add(write.touch.stamp.agent, write.touch.stamp.tick, write.touch.place.index, write.value, write.chained,
               write.releases.size(), write.observers.size());
    for (const Release& release : write.releases) release.digest(digest);
    for (const Stamp observer : write.observers) digest.add(observer.agent, observer.tick);
    digest.add_all(write.readers);
  }
  for (const Touch& read : reads_) digest.add(read.place.thread, read.place.index, read.stamp.tick);
}

}  // namespace fenceline::host
