// Sets of small numbers and binary relations over them, as bit sets.
#pragma once

#include <bit>
#include <boost/container/static_vector.hpp>
#include <cstdint>

namespace fenceline::model {

inline constexpr int kSetCapacity = 128;

class SmallSet {
 public:
  class Iterator;

  SmallSet() = default;
  static SmallSet of(int member) { return SmallSet(Bits{1} << member); }
  static SmallSet below(int end) { return SmallSet(end >= kSetCapacity ? ~Bits{0} : (Bits{1} << end) - 1); }
  static SmallSet above(int member) { return SmallSet(~below(member + 1).bits_); }

  bool empty() const { return bits_ == 0; }
  bool has(int member) const { return meets(of(member)); }
  bool meets(SmallSet other) const { return (bits_ & other.bits_) != 0; }
  int size() const { return std::popcount(low()) + std::popcount(high()); }
  int first() const { return low() != 0 ? std::countr_zero(low()) : 64 + std::countr_zero(high()); }
  SmallSet without(int member) const { return *this - of(member); }
  SmallSet with(int member) const { return *this | of(member); }

  void add(int member) { *this |= of(member); }
  SmallSet& operator|=(SmallSet other) { return *this = *this | other; }
  SmallSet operator|(SmallSet other) const { return SmallSet(bits_ | other.bits_); }
  SmallSet operator&(SmallSet other) const { return SmallSet(bits_ & other.bits_); }
  SmallSet operator-(SmallSet other) const { return SmallSet(bits_ & ~other.bits_); }
  bool operator==(const SmallSet&) const = default;

  Iterator begin() const;
  static Iterator end();

 private:
  using Bits = unsigned __int128;

  explicit SmallSet(Bits bits) : bits_(bits) {}
  std::uint64_t low() const { return static_cast<std::uint64_t>(bits_); }
  std::uint64_t high() const { return static_cast<std::uint64_t>(bits_ >> 64); }

  Bits bits_ = 0;
};

class SmallSet::Iterator {
 public:
  explicit Iterator(SmallSet rest) : rest_(rest) {}

  int operator*() const { return rest_.first(); }
  void operator++() { rest_.bits_ &= rest_.bits_ - 1; }
  bool operator==(const Iterator&) const = default;

 private:
  SmallSet rest_;
};

inline SmallSet::Iterator SmallSet::begin() const { return Iterator(*this); }
inline SmallSet::Iterator SmallSet::end() { return Iterator({}); }

using EventSet = SmallSet;

// Row `from` holds every event that `from` is related to.
class Relation {
 public:
  explicit Relation(int size = 0) : rows_(size) {}

  int size() const { return static_cast<int>(rows_.size()); }
  void grow() { rows_.emplace_back(); }
  EventSet& operator[](int from) { return rows_[from]; }
  EventSet operator[](int from) const { return rows_[from]; }
  bool has(int from, int to) const { return rows_[from].has(to); }
  bool relates(int one, int other) const { return has(one, other) || has(other, one); }

  EventSet image(EventSet sources) const {
    EventSet result;
    for (const int from : sources) result |= rows_[from];
    return result;
  }

  EventSet preimage(int to, EventSet among) const {
    EventSet result;
    for (const int from : among) {
      if (has(from, to)) result.add(from);
    }
    return result;
  }

  // Adds a pair to a transitive relation over `domain`, and whatever keeps it transitive.
  void add_transitively(int from, int to, EventSet domain) {
    if (has(from, to)) return;
    const EventSet gained = rows_[to].with(to);
    const EventSet source = EventSet::of(from);
    for (const int earlier : domain) {
      if (rows_[earlier].meets(source)) rows_[earlier] |= gained;
    }
    rows_[from] |= gained;
  }
  void add_transitively(int from, int to) { add_transitively(from, to, EventSet::below(size())); }

  // The members of `domain` from which a cycle within `domain` can be reached.
  EventSet leading_to_cycle(EventSet domain) const {
    for (EventSet before; before != domain;) {
      before = domain;
      for (const int event : before) {
        if (!rows_[event].meets(domain)) domain = domain.without(event);
      }
    }
    return domain;
  }

 private:
  boost::container::static_vector<EventSet, kSetCapacity> rows_;
};

}  // namespace fenceline::model
