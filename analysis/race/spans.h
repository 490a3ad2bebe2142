// Shadow memory for accesses that cover long ranges, as those of a copy or a whole launch do. Its size goes with the
// number of ranges, and not with their bytes.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <iterator>
#include <map>

namespace fenceline::race {

class Spans {
 public:
  using Uses = boost::container::small_vector<std::uint32_t, 2>;

  // Calls `visit(uses, start, end)` for the ranges that make up these bytes.
  template <typename Visit>
  void update(std::uint64_t start, std::uint64_t end, Visit visit) {
    const auto last = split(end);
    for (auto span = split(start); span != last;) {
      const auto next = std::next(span);
      visit(span->second, span->first, next->first);
      merge_into_previous(span);
      span = next;
    }
    merge_into_previous(last);
  }

 private:
  using Starts = std::map<std::uint64_t, Uses>;

  Starts::iterator split(std::uint64_t at) {
    const auto holder = std::prev(starts_.upper_bound(at));
    return holder->first == at ? holder : starts_.emplace_hint(std::next(holder), at, holder->second);
  }
  void merge_into_previous(Starts::iterator span) {
    if (span != starts_.begin() && std::prev(span)->second == span->second) starts_.erase(span);
  }

  Starts starts_{{0, {}}};  // each span ends where the next starts
};

}  // namespace fenceline::race
