// The memory that the program has from CUDA now.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

inline bool host_can_touch(const recording::Allocate& allocation) {
  return allocation.kind == recording::MemoryKind::Pinned || allocation.kind == recording::MemoryKind::Managed;
}

class Allocations {
 public:
  void add(const recording::Allocate& allocation, bool is_registered);
  void remove(recording::Address address);

  // Null for none.
  const recording::Allocate* at(recording::Address address) const;
  // The aligned words that point into one.
  std::vector<recording::Address> pointers_in(std::string_view bytes) const;
  std::vector<recording::Address> variables_of(recording::Handle module) const;
  // The bytes of registered memory that fill only part of a page.
  const Ranges& edges() const { return edges_; }

 private:
  std::map<recording::Address, recording::Allocate> live_;
  Ranges edges_;
};

}  // namespace fenceline::runner::capture
