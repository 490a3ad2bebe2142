// Judges one access against the earlier ones to its bytes, and then records it.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/race/conflict_log.h"
#include "analysis/race/history.h"
#include "analysis/race/ordering.h"
#include "analysis/race/shadow.h"
#include "analysis/race/stored_loads.h"
#include "analysis/race/unwritten_reads.h"

namespace fenceline::race {

class AccessCheck {
 public:
  // `history` is that of the bytes, if the whole of it is kept, and otherwise null.
  AccessCheck(const Scene& scene, ConflictLog& log, StoredLoads& stored, UnwrittenReads& unwritten, Record& access,
              const History* history);

  void operator()(Cell& cell, Place place, std::uint64_t bytes);

 private:
  // The latest strong read of the cell that lies in our past.
  struct Witness {
    const Event* event = nullptr;
    Mask lanes_before = 0;  // of its own step
    bool is_fenced = false;
  };
  // What holds for a record, given the newer ones of its trail.
  struct Since {
    bool value_is_same = false;
    Time overwritten_at = 0;  // by a write that is no atomic; 0 if never
  };

  void judge_trail(Trail& trail);
  // Returns false if it found a hazard.
  bool judge(const Record& earlier, const Since& since);
  bool judge_ordered(const Record& earlier);
  template <typename Fits>
  Witness latest_witness(const Event& write, std::size_t most, Fits fits) const;
  Mask observed_lanes(const Record& write, const Since& since);
  Lack lack_of_order(const Record& earlier, Mask lanes, const Since& since) const;
  bool warpgroup_peer_waited(const Event& wgmma) const;
  Past fenced_past(const Event& generic) const;
  bool is_safely_unfenced(const Record& earlier);
  bool has_been_read_back(const Record& store);
  void check_mbarrier_lifetime(const Cell& cell);
  Mask lanes_done_with_map(const Record& copy) const;
  bool is_behind_finished_copy(const Record& earlier) const;
  bool is_behind_finished_reduction(const Record& earlier) const;
  Mask unknown_lanes(Past past, const Record& earlier) const;
  Mask unfenced_lanes(Past past, const Record& earlier) const;
  bool log_lack(Lack lack, const Record& earlier, Mask lanes);

  Scene scene_;
  ConflictLog& log_;
  StoredLoads& stored_;
  UnwrittenReads& unwritten_;
  Record& access_;
  const History* history_;
  const Event& event_;
  const OpTraits& traits_;
  const WarpClocks& clocks_;
  int lane_;
  Likeness likeness_;

  const Cell* cell_ = nullptr;
  Place place_ = 0;
  std::uint64_t bytes_ = 0;
  std::optional<Witness> witness_;
  bool met_equal_store_ = false;
};

}  // namespace fenceline::race
