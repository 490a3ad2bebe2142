// SplitMix64 with our own range sampling: the standard distributions differ between libraries,
// and a seed must mean the same on every machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace fenceline {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  std::size_t below(std::size_t bound) { return next() % bound; }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <typename Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }
  template <typename Choice>
  Choice pick(std::initializer_list<Choice> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename Range>
  void shuffle(Range& items) {
    for (std::size_t left = std::size(items); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace fenceline
