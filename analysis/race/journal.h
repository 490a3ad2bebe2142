// The synchronization that a warp ran lately. No verdict rests on it: it serves to say why an edge is missing.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "analysis/race/clock.h"

namespace fenceline::race {

struct Entry {
  enum class What : std::uint8_t {
    Commit,
    Wait,
    Barrier,  // of the block or the cluster, or an arrival at one
    WarpSync,
    Release,  // a store, an atomic or an mbarrier arrival
    Fence,
    ProxyFence,
    Poll,          // a strong read whose result is used
    Pass,          // a successful wait on an mbarrier
    CopiesArrive,  // cp.async.mbarrier.arrive
    TensorCommit,  // tcgen05.commit
    GridWait,
  };

  What what = What::Barrier;
  Agent agent = Agent::Thread;
  bool is_stale = false;  // a pass on a phase that the warp had passed before, or on none
  Mask lanes = 0;
  std::uint32_t op = 0;
  Time time = 0;
  Time through = 0;  // what a wait or a pass completes
  Place place = 0;
};

using Excerpt = std::vector<Entry>;

class Journal {
 public:
  void add(const Entry& entry);
  std::span<const Entry> entries() const { return entries_; }
  // The entries from just before `time` on. It goes on growing for a while, as the wait that came too late is yet to
  // run.
  std::shared_ptr<const Excerpt> excerpt_from(Time time);
  // The warp has exited.
  void close();

 private:
  struct Follower {
    std::shared_ptr<Excerpt> excerpt;
    std::size_t wanted = 0;
  };

  std::vector<Entry> entries_;
  std::vector<Follower> followers_;
};

}  // namespace fenceline::race
