// The memory of a recorded process, by address. What is freed stays until its addresses are used again.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "analysis/recording/calls.h"

namespace fenceline::recorded {

using recording::Address;

struct Caller {
  std::string name;
  std::uint32_t site = 0;
  std::uint32_t thread = 0;  // from 1, in the order of their first calls
  int device = 0;
};

struct Allocation : recording::Allocate {
  int number = 0;
  Caller caller;
  std::optional<int> release;  // an operation

  Address end() const { return address + bytes; }
  bool holds(Address byte) const { return byte - address < bytes; }
  bool is_seen_by_host() const {
    return kind == recording::MemoryKind::Pinned || kind == recording::MemoryKind::Managed;
  }
};

class Allocations {
 public:
  // None of them moves.
  Allocation& add(recording::Allocate made, Caller caller);

  // Each is null if there is none.
  Allocation* holding(Address address) const;
  // For a pointer that may lie at an end of its buffer, or short of it.
  const Allocation* before(Address address) const;
  const Allocation* after(Address address) const;
  const Allocation* variable(recording::Handle module, const std::string& name, int device) const;

 private:
  std::deque<Allocation> all_;
  std::map<Address, Allocation*> by_address_;
  std::map<std::pair<recording::Handle, std::string>, std::map<int, const Allocation*>> variables_;  // then by device
};

}  // namespace fenceline::recorded
