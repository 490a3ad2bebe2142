// The memory that the program has from CUDA now.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

class Allocations {
 public:
  void add(const recording::Allocate& allocation, bool is_registered);
  void remove(recording::Address address);

  // Null for none.
  const recording::Allocate* at(recording::Address address) const;
  // The aligned words that point into one.
  std::vector<recording::Address> pointers_in(std::string_view bytes) const;
  std::vector<recording::Address> variables_of(recording::Handle module) const;
  // The part that the host can touch, and whose pages hold nothing else of the program's.
  Range watchable(const recording::Allocate& allocation) const;

 private:
  std::map<recording::Address, recording::Allocate> live_;
  std::set<recording::Address> registered_;
};

}  // namespace fenceline::runner::capture
