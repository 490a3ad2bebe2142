// Who is where: the agents of a test, and which of its threads share a block, a cluster or a GPU.
#pragma once

#include <map>

#include "analysis/host/structure.h"

namespace fenceline::host {

// One side of a pair of operations. Copies are weak and belong to no thread.
struct Party {
  int thread = litmus::kNone;
  litmus::Scope scope = litmus::Scope::None;
};

class Layout {
 public:
  explicit Layout(const litmus::Test& test);

  const litmus::Test& test() const { return test_; }
  int agents() const { return static_cast<int>(test_.threads.size() + copy_agents_.size()); }
  // A thread's agent is its number; this is the agent of the work that an instruction queues.
  int copy_agent(Place place) const { return copy_agents_.at(place); }
  bool has_one_host_thread() const { return one_host_thread_; }

  bool within(litmus::Scope scope, int thread, int other) const;
  bool same_warp(int thread, int other) const;
  // ISA 8.7.
  bool morally_strong(Party first, Party second) const;

 private:
  const litmus::Test& test_;
  std::map<Place, int> copy_agents_;
  bool one_host_thread_;
};

}  // namespace fenceline::host
