// Runs a test with host threads under every schedule that can make a difference, and collects what goes wrong.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/host/structure.h"

namespace fenceline::host {

struct Limits {
  std::size_t states = 200'000;           // one late in a long schedule counts as several
  std::size_t states_with_a_race = 2000;  // past this, a known race ends the search for more
  int loop_rounds = 64;                   // of one thread, not counting those that change nothing
};

struct Side {
  Site site;
  bool writes = false;

  auto operator<=>(const Side&) const = default;
};

// Two accesses to one location; `first` is not the greater.
struct Conflict {
  Side first;
  Side second;
  int location = 0;  // past the test's locations come its handles

  static Conflict between(Side one, Side other, int location);
  auto operator<=>(const Conflict&) const = default;
};

// An instruction that the checker cannot follow.
struct Obstacle {
  Site site;
  std::string reason;

  auto operator<=>(const Obstacle&) const = default;
};

// What a schedule can show before it ends.
struct Faults {
  std::set<Conflict> races;
  std::set<Conflict> tolerated;       // races in tensor memory that production code has, and so only notes
  std::set<Conflict> shared_handles;  // a bind that is unordered with another use of its handle
  // An access that is made while its memory is not allocated, with the free before it or the allocation after it.
  std::set<Conflict> unallocated;
  std::set<Site> surplus_arrivals;  // at an mbarrier whose phase has had all that it expects

  bool empty() const {
    return races.empty() && tolerated.empty() && shared_handles.empty() && unallocated.empty() &&
           surplus_arrivals.empty();
  }
  void take(Faults& others);
};

struct Exploration : Faults {
  std::set<std::vector<Site>> hangs;  // where threads stand for good
  std::set<Obstacle> obstacles;
  // A late acquire, in a schedule that has a fault and that may lack some order because of it.
  std::optional<Site> doubted_acquire;
  std::optional<Site> endless_loop;
  bool out_of_states = false;
  bool spins = false;  // some thread waited in a loop for another

  std::set<Site> executed;
  std::size_t states = 0;
  int schedules = 0;  // that ran to their end, after equal states were merged

  bool is_complete() const { return obstacles.empty() && !endless_loop && !out_of_states; }
};

Exploration explore(const litmus::Test& test, const Limits& limits = {});

}  // namespace fenceline::host
