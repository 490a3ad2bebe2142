#include "analysis/host/layout.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "analysis/host/late_reads.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::kNone;

// A block, a cluster or a device has the number of its first thread.
trace::Seat seat_in(const litmus::Test& test, std::uint32_t thread) {
  trace::Seat seat{thread, thread, thread, thread, thread};
  const litmus::Placement& own = test.threads[thread].placement;
  for (std::uint32_t other = thread; other-- > 0;) {
    const litmus::Placement& theirs = test.threads[other].placement;
    if (own.host || theirs.host || own.gpu != theirs.gpu) continue;
    seat.device = other;
    if (own.cta == theirs.cta) seat.block = other;
    if (own.cta == theirs.cta || (own.cluster != kNone && own.cluster == theirs.cluster)) seat.cluster = other;
  }
  return seat;
}

}  // namespace

trace::Order traced(litmus::Order order) {
  switch (order) {
    case litmus::Order::Weak: return trace::Order::Weak;
    case litmus::Order::Relaxed: return trace::Order::Relaxed;
    case litmus::Order::Acquire: return trace::Order::Acquire;
    case litmus::Order::Release: return trace::Order::Release;
    case litmus::Order::AcqRel: return trace::Order::AcqRel;
    case litmus::Order::Sc: return trace::Order::Sc;
  }
  throw std::logic_error("no such order");
}

trace::Scope traced(litmus::Scope scope) {
  switch (scope) {
    case litmus::Scope::None: return trace::Scope::None;
    case litmus::Scope::Cta: return trace::Scope::Cta;
    case litmus::Scope::Cluster: return trace::Scope::Cluster;
    case litmus::Scope::Gpu: return trace::Scope::Gpu;
    case litmus::Scope::Sys: return trace::Scope::Sys;
  }
  throw std::logic_error("no such scope");
}

Layout::Layout(const litmus::Test& test, int sample)
    : test_(test),
      sample_(sample),
      sites_(all_sites(test)),
      one_host_thread_(host_threads(test).size() == 1),
      has_proxies_(has_alias(test) || uses_async_proxy(test)) {
  for (const litmus::Thread& thread : test.threads) {
    seats_.push_back(seat_in(test, seats_.size()));
    first_ops_.push_back(grid_.ops.size());
    for (const litmus::Instruction& instruction : thread.code)
      grid_.ops.push_back(
          {.order = traced(instruction.order), .scope = traced(instruction.scope), .result_is_used = true});
  }
  for (const Site site : sites_) may_be_left_open_.push_back(gains_by_staying_open(test, site));
  for (int location = 0; location < std::ssize(test.locations) + std::ssize(test.handles); ++location)
    words_.push_back({location, 0, 4});
  for (int location = 0; location < std::ssize(test.locations); ++location) cut_into_words(location);
}

void Layout::cut_into_words(int location) {
  const int bytes = test_.locations[location].is_mbarrier ? 8 : test_.locations[location].bytes;
  std::set<int> ends{bytes, std::min(bytes, 8)};
  for (const Site site : sites_) {
    const litmus::Instruction& access = at(test_, site);
    if (access.location == kNone || physical_location(test_, access.location) != location) continue;
    for (int edge = 0; edge <= access.elements; ++edge) ends.insert(access.offset + edge * access.bytes);
  }
  ends.erase(0);
  words_[location].bytes = *ends.begin();
  for (auto end = std::next(ends.begin()); end != ends.end(); ++end)
    words_.push_back({location, *std::prev(end), *end - *std::prev(end)});
}

Words Layout::words_in(int location, int offset, int bytes) const {
  Words found;
  for (int word = location; word < std::ssize(words_); ++word) {
    const Word& each = words_[word];
    if (each.location == location && each.offset >= offset && each.offset < offset + bytes) found.push_back(word);
  }
  return found;
}

Words Layout::words_of(Site site, int element) const {
  const litmus::Instruction& access = at(test_, site);
  if (access.location == kNone) return access.mbarrier == kNone ? Words{} : Words{access.mbarrier};
  return words_in(physical_location(test_, access.location), access.offset + element * access.bytes, access.bytes);
}

// ISA, membar/fence.
bool Layout::is_fencing(Site site) const {
  if (sample_ == kNone) return true;
  const litmus::Location& judged = test_.locations[sample_];
  const bool is_shared = judged.space == litmus::Space::Shared;
  switch (at(test_, site).fenced_space) {
    case litmus::FencedSpace::All: return true;
    case litmus::FencedSpace::Global: return !is_shared;
    case litmus::FencedSpace::SharedCluster: return is_shared;
    case litmus::FencedSpace::SharedCta: return is_shared && judged.cta == test_.threads[site.thread].placement.cta;
  }
  throw std::logic_error("no such space");
}

trace::Seat Layout::seat_beside(int thread, std::uint32_t number) const {
  trace::Seat seat = seats_[thread];
  seat.warp = seat.index = seat_of_copy(number).warp;
  return seat;
}

int Layout::owner_of(int location, int user) const {
  for (int thread = 0; thread < std::ssize(seats_); ++thread) {
    if (within(trace::Scope::Cluster, user, thread) &&
        test_.threads[thread].placement.cta == test_.locations[location].cta)
      return thread;
  }
  return user;
}

trace::Seat Layout::seat_of_copy(std::uint32_t number) const {
  const auto apart = static_cast<std::uint32_t>(seats_.size());
  return {apart + number, number, apart, apart, apart};
}

bool Layout::same_warp(int thread, int other) const {
  const int warp = test_.threads[thread].placement.warp;
  return thread == other ||
         (within(trace::Scope::Cta, thread, other) && warp != kNone && warp == test_.threads[other].placement.warp);
}

}  // namespace fenceline::host
