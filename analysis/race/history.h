// The writes to one word in coherence order, and who has seen each. A write hides those before it only from threads
// that have in their past the write itself or a read of it (PTX ISA 8.10.1 and 8.10.6).
#pragma once

#include <boost/intrusive_ptr.hpp>
#include <cstddef>
#include <vector>

#include "analysis/race/event.h"
#include "analysis/race/signals.h"
#include "analysis/race/warp_clocks.h"
#include "analysis/trace/observer.h"

namespace fenceline::race {

// What one write left at a place.
struct Version {
  Halves value;
  boost::intrusive_ptr<const SharedEvent> write;  // null for what the run found there
  Signal signal;
  bool extends_previous = false;  // whoever observes it observes the write before it (PTX ISA 8.9.2)
};

class History {
 public:
  const Version& operator[](std::size_t turn) const { return turns_[turn].version; }
  Version& operator[](std::size_t turn) { return turns_[turn].version; }
  std::size_t latest() const { return turns_.size() - 1; }
  std::size_t witnesses_of(std::size_t turn) const { return turns_[turn].witnesses.size(); }

  // With `follows_own_block`, what the lane's block did is never missed.
  std::size_t oldest_visible(const WarpClocks& clocks, int lane, bool follows_own_block = false) const;
  // Whether a read that observed the write lies in that past of the lane (PTX ISA 8.9.5).
  bool is_observed(const Event& write, Past past, const WarpClocks& clocks, int lane) const;

  // A read that does not observe the write hides the older ones only from its own thread.
  void note_read(std::size_t turn, const Record& read, bool observes);
  void insert_after(std::size_t turn, const Record& write, Version version);
  void forget_oldest() { turns_.erase(turns_.begin()); }

 private:
  struct Witness {
    Seat seat;
    int lane = 0;
    Agent agent = Agent::Thread;
    Time time = 0;
    bool observes = false;

    bool is_known_to(const WarpClocks& clocks, int asker) const;
  };
  struct Turn {
    Version version;
    std::vector<Witness> witnesses;  // the first of each thread
  };

  std::vector<Turn> turns_ = std::vector<Turn>(1);
};

}  // namespace fenceline::race
