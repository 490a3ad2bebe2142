// Every access that one location has had in a schedule. Writes stand in coherence order, which need not be the order
// in which they ran, and a strong read may return any write that no other hides from it.
#pragma once

#include <vector>

#include "analysis/host/clock.h"
#include "analysis/host/layout.h"

namespace fenceline::host {

// The first operation of a release pattern, and what it publishes.
struct Release {
  Party party;
  Clock clock;

  void digest(Digest& digest) const;
};

struct Touch {
  Place place;
  Party party;
  Stamp stamp;
  bool writes = false;
};

struct Write {
  Touch touch;
  litmus::Value value = 0;
  bool atomic = false;   // nothing may come between it and the write before it
  bool chained = false;  // whoever observes it observes the write before it (ISA 8.9.2)
  std::vector<Release> releases;
  std::vector<Stamp> observers;  // by agent, the first read of each
  std::vector<int> readers;      // threads
};

class History {
 public:
  explicit History(litmus::Value initial) : writes_{Write{.value = initial}} {}

  const Write& operator[](int position) const { return writes_[position]; }
  int latest() const { return static_cast<int>(writes_.size()) - 1; }
  int oldest_visible(const Clock& clock, int thread) const;
  bool may_write_after(int position) const { return position == latest() || !writes_[position + 1].atomic; }

  // The earlier accesses that race with `touch`, made with the knowledge `clock` (ISA 8.7.1).
  std::vector<Touch> races(const Layout& layout, const Touch& touch, const Clock& clock) const;

  void note_read(const Layout& layout, const Touch& touch, int position);
  void insert_after(int position, Write write);

  void digest(Digest& digest) const;

 private:
  std::vector<Write> writes_;
  std::vector<Touch> reads_;  // by place, the latest of each
};

}  // namespace fenceline::host
