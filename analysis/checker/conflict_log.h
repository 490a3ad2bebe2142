// Keeps the first conflict of each sort between two ops, with the evidence that will explain it, and counts the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/checker/conflict.h"
#include "analysis/checker/ordering.h"
#include "analysis/checker/shadow.h"

namespace fenceline::checker {

class ConflictLog {
 public:
  ConflictLog(Ordering& ordering, Shadow& shadow) : ordering_(ordering), shadow_(shadow) {}

  // `lanes` are those of the first that lack the edge.
  void add(const Grid& grid, Lack lack, const Record& first, Mask lanes, const Record& second, Place place,
           std::uint64_t bytes);

  std::size_t hazard_count() const { return hazard_count_; }
  std::vector<Conflict> take() { return std::move(conflicts_); }

 private:
  using Key = std::tuple<std::uint32_t, std::uint32_t, Lack, Distance, bool, bool, bool, Agent>;

  void gather_evidence(const Grid& grid, Conflict& conflict);
  std::optional<Handover> find_handover(const Grid& grid, const Conflict& conflict);
  void find_pass(const Grid& grid, Conflict& conflict, Place mbarrier);

  Ordering& ordering_;
  Shadow& shadow_;
  std::vector<Conflict> conflicts_;
  std::map<Key, std::size_t> numbers_;
  std::map<Key, std::size_t>::iterator last_ = numbers_.end();
  std::size_t hazard_count_ = 0;
};

// The mbarrier on which an asynchronous access completes, or 0.
Place mbarrier_of(const Side& side);

}  // namespace fenceline::checker
