// A test in the words of a trace. Each thread is the one lane of a warp with its number, and each instruction an op.
#pragma once

#include <boost/container/static_vector.hpp>
#include <vector>

#include "analysis/host/structure.h"
#include "analysis/trace/grid.h"

namespace fenceline::host {

trace::Order traced(litmus::Order order);
trace::Scope traced(litmus::Scope scope);

// A word is bytes that every access covers either wholly or not at all, and at most 8. The first of each location has
// the location's number. Then come the handles, and then the other words.
struct Word {
  int location = 0;
  int offset = 0;
  int bytes = 0;
};

using Words = boost::container::static_vector<int, 16>;

constexpr trace::Place place_of(int word) { return trace::region_base(0) + word; }

class Layout {
 public:
  // With a `sample` location, only those in the same memory as it are judged: global, or one block's shared.
  explicit Layout(const litmus::Test& test, int sample = litmus::kNone);

  const litmus::Test& test() const { return test_; }
  const trace::Grid& grid() const { return grid_; }
  bool has_one_host_thread() const { return one_host_thread_; }
  bool has_proxies() const { return has_proxies_; }

  const std::vector<Word>& words() const { return words_; }
  Words words_in(int location, int offset, int bytes) const;
  // Of one element of an access, of the mbarrier that an instruction of its group names, or of what a copy writes.
  Words words_of(Site site, int element = 0) const;
  bool judges(int location) const {
    return sample_ == litmus::kNone || location >= std::ssize(test_.locations) ||
           in_same_memory(test_, sample_, location);
  }
  // Whether the proxy fence covers the locations that are judged.
  bool is_fencing(Site site) const;

  const trace::Seat& seat(int thread) const { return seats_[thread]; }
  // Each access of a queued copy has an agent of its own, which is in no thread's block.
  trace::Seat seat_of_copy(std::uint32_t number) const;
  // So has each operation that ends on an mbarrier, in this thread's block.
  trace::Seat seat_beside(int thread, std::uint32_t number) const;
  // A thread of the block that holds this shared location, which `user` names.
  int owner_of(int location, int user) const;
  bool may_be_left_open(Site site) const { return may_be_left_open_[op_at(site)]; }
  std::uint32_t op_at(Site site) const { return first_ops_[site.thread] + site.index; }
  Site site_of(std::uint32_t op) const { return sites_[op]; }

  bool within(trace::Scope scope, int thread, int other) const {
    return scope_between(seats_[thread], seats_[other]) <= scope;
  }
  bool same_warp(int thread, int other) const;

 private:
  void cut_into_words(int location);

  const litmus::Test& test_;
  int sample_;
  std::vector<Site> sites_;
  std::vector<Word> words_;
  std::vector<std::uint32_t> first_ops_;
  std::vector<bool> may_be_left_open_;  // by op
  std::vector<trace::Seat> seats_;
  trace::Grid grid_{.widest_scope = trace::Scope::Sys, .starts_together = true};
  bool one_host_thread_;
  bool has_proxies_;
};

}  // namespace fenceline::host
