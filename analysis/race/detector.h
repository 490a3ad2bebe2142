// The race engine: watches one run, of any number of launches and agents, and collects the conflicts. A copy of it
// goes on independently.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/race/conflict_log.h"
#include "analysis/race/meetings.h"
#include "analysis/race/ordering.h"
#include "analysis/race/shadow.h"
#include "analysis/race/stale_reads.h"
#include "analysis/race/stored_loads.h"
#include "analysis/race/unread_stores.h"
#include "analysis/race/unwritten_reads.h"
#include "analysis/race/volatile_roles.h"
#include "analysis/race/whole_arrays.h"
#include "analysis/trace/observer.h"

namespace fenceline::race {

class Detector final : public Observer {
 public:
  struct Settings {
    Staleness staleness = Staleness::Never;
    std::uint64_t seed = 1;
    std::size_t most_conflicts = std::numeric_limits<std::size_t>::max();
    VolatileRoles* volatiles = nullptr;  // without them, every volatile access is a flag
    WholeArrays arrays;
    // With this it only tells of each access to global memory, and keeps the clocks. Its conflicts mean nothing.
    std::function<void(const Record&, Place, std::uint64_t bytes)> survey;
  };

  explicit Detector(Settings settings);

  // Before each launch, and each turn of one that has peers. The grid must outlive the run.
  void begin(const Grid& grid, const Moorings& moorings);
  Ordering& ordering() { return ordering_; }
  const Ordering& ordering() const { return ordering_; }

  // Under Staleness::Chosen, these two take the place of `accessed` and `stale_value`, for one lane and one word. A
  // turn is a position in its coherence order, from 0 for what the run found there: an access reads the write that has
  // that turn, or comes right after it. Every atomic takes a turn, also one that does not write. A word has one place,
  // however wide it is, and an access of several words is told once for each.
  void accessed_at_turn(const Actor& actor, const MemoryAccess& access, Place place, std::size_t turn);
  std::size_t oldest_visible_turn(const Actor& actor, Place place) const;

  const std::vector<Conflict>& conflicts() const { return log_.conflicts(); }
  std::vector<Conflict> take_conflicts() { return log_.take(); }
  const std::vector<UnwrittenRead>& unwritten_reads() const { return unwritten_.all(); }
  // Only of the judged launch's first block, which every run of it has.
  const UnreadStores& unread_stores() const { return unread_; }
  const WholeArrays& arrays() const { return arrays_; }
  // Whether another schedule could have made some read return another write.
  bool saw_signals() const { return wrote_flag_ && read_flag_; }
  // The ops that touched global memory with no griddepcontrol.wait in their past.
  const std::set<std::uint32_t>& ops_before_grid_wait() const { return ops_before_grid_wait_; }
  const SharedBarriers& shared_barriers() const { return meetings_.shared(); }
  // The last write to the word, if another warp made it over an earlier one since the poller's last barrier.
  std::optional<Event> overwrite_under(const Actor& poller, Place place);
  std::uint64_t accesses() const { return accesses_; }
  std::size_t peak_bytes() const;
  std::uint64_t touched_bytes() const { return shadow_.touched_bytes(); }

  void accessed(const Actor& actor, const MemoryAccess& access, Place place, std::uint32_t bytes) override;
  void replaced(const Halves& old) override { replaced_ = old; }
  std::optional<Halves> stale_value(const Actor& actor, const MemoryAccess& access, Place place) override;
  void read_absent_lane(const Actor& actor) override {
    if (grid_->is_judged) unwritten_.note_shuffle(record_of(actor, {.reads = true}, Purpose::Data));
  }
  void fenced(const Actor& actor, Fence fence, Place tensor_map) override { ordering_.fence(actor, fence, tensor_map); }
  void warp_synchronized(const Actor& actor) override { ordering_.synchronize_warp(actor); }
  void barrier_arrived(const Actor& actor, int barrier) override {
    meetings_.arrive(*grid_, ordering_, actor, barrier);
    ordering_.arrive_at_barrier(actor, barrier);
  }
  void barrier_completed(std::uint32_t block, int barrier, std::span<const Actor> waiters) override {
    meetings_.complete(*grid_, ordering_, block, barrier, waiters);
    ordering_.complete_barrier(block, barrier, waiters);
  }
  void cluster_waited(const Actor& actor) override { ordering_.wait_for_cluster(actor); }
  void grid_waited(const Actor& actor) override { ordering_.wait_for_prerequisite(actor); }
  void committed(const Actor& actor, Agent agent) override { ordering_.commit(actor, agent); }
  void waited(const Actor& actor, Agent agent, Time through) override { ordering_.wait(actor, agent, through); }
  void mbarrier_used(const Actor& actor, MbarrierEvent event, Place mbarrier) override;
  void phase_completed(Place mbarrier, Time time, bool settled) override {
    ordering_.complete_phase(mbarrier, time, settled);
  }
  void threads_exited(const Actor& actor) override { ordering_.exit_threads(actor); }
  void block_exited(std::uint32_t block, const Actor& last) override;
  bool has_seen_enough() const override { return log_.hazard_count() >= most_conflicts_; }
  std::size_t allocated_bytes() const override { return shadow_.allocated_bytes() + ordering_.allocated_bytes(); }

 private:
  Scene scene() { return {*grid_, ordering_, shadow_}; }
  Record record_of(const Actor& actor, const MemoryAccess& access, Purpose purpose);
  boost::intrusive_ptr<const SharedEvent> latest_write(Place place);
  bool is_volatile_data(std::uint32_t op) const {
    return grid_->is_judged && volatiles_ != nullptr && volatiles_->is_data(op);
  }
  void check_lanes(const Actor& actor, const MemoryAccess& access, Place place, std::uint32_t bytes);
  void check(Record& record, Place place, std::uint64_t bytes, const History* history = nullptr);
  void check_flag(const Actor& actor, Record& record, Place place);
  void check_mbarrier(const Actor& actor, Purpose purpose, bool writes, Place mbarrier, bool is_commit = false);
  // Returns false if the block that owns the bytes has exited.
  bool check_owner(const Record& record, Place place, std::uint64_t bytes);
  Mask lanes_open_at_exit(std::uint32_t block, const Cell& cell, const Record& record, Place place);

  std::size_t most_conflicts_;
  bool keeps_every_access_;
  VolatileRoles* volatiles_;
  decltype(Settings::survey) survey_;
  const Grid* grid_ = nullptr;
  Shadow shadow_;
  Ordering ordering_;
  ConflictLog log_;
  WholeArrays arrays_;
  Meetings meetings_;
  StoredLoads stored_;
  UnwrittenReads unwritten_;
  UnreadStores unread_;
  StaleReads stale_reads_;
  std::map<Place, std::shared_ptr<History>> histories_;  // under Staleness::Chosen; shared until they change
  std::optional<Halves> replaced_;                       // by the access that comes next
  std::optional<Version> stale_;                         // what that access reads

  std::vector<boost::intrusive_ptr<const SharedEvent>> step_events_;
  SparseVector<std::uint32_t> shared_ends_;          // for each block
  std::unordered_map<std::uint32_t, Record> exits_;  // of blocks that have peers
  bool lists_ops_before_grid_wait_ = false;
  std::set<std::uint32_t> ops_before_grid_wait_;
  bool wrote_flag_ = false;
  bool read_flag_ = false;
  std::uint64_t accesses_ = 0;
  std::size_t peak_bytes_ = 0;
};

}  // namespace fenceline::race
