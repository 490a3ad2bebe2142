#include "analysis/race/tensor_check.h"

#include <optional>

#include "analysis/race/ordering.h"
#include "analysis/race/shadow.h"

namespace fenceline::race {
namespace {

bool is_tensor_copy(TensorOp op) { return op == TensorOp::Copy || op == TensorOp::NarrowCopy; }

class TensorCheck {
 public:
  TensorCheck(const Scene& scene, ConflictLog& log, StoredLoads& stored, const Record& access)
      : scene_(scene),
        log_(log),
        stored_(stored),
        access_(access),
        event_(*access.event),
        op_(event_.access.tensor_op),
        issuer_(scene.ordering.tensor_issuer(event_.seat.warp, first_lane(access.lanes))),
        clocks_(scene.ordering.clocks(event_.seat.warp)) {}

  void operator()(Cell& cell, Place place, std::uint64_t cells) {
    if (op_ != TensorOp::Alloc && scene_.grid.is_judged) {
      judge_trail(cell.writes, last_write_, place, cells);
      if (event_.access.writes) judge_trail(cell.reads, last_read_, place, cells);
    }
    if (op_ == TensorOp::PeerDealloc) return;
    if (!event_.access.writes) return cell.reads.add(access_);
    cell.reads.clear();
    cell.writes.clear();
    cell.writes.add(access_);
  }

 private:
  // Neighbouring cells mostly have the same past, and one conflict stands for them.
  void judge_trail(const Trail& trail, Record& last, Place place, std::uint64_t cells) {
    for (const Record& earlier : trail.records()) {
      if (earlier.event == last.event && earlier.lanes == last.lanes) continue;
      last = earlier;
      if (const std::optional<Lack> lack = lack_after(earlier))
        log_.add(scene_, *lack, earlier, earlier.lanes, access_, place, cells);
    }
  }

  bool is_complete_in(Past past, const Record& earlier) const {
    return clocks_.known_lanes(past, earlier, access_.lanes) == earlier.lanes;
  }
  static bool is_issued_in(const Frontier& frontier, const Record& earlier) {
    const Event& other = *earlier.event;
    const Channel channel = channel_of(Agent::Thread, other.seat.index);
    return (earlier.lanes & ~frontier.lanes_through(other.seat.block, channel, other.time)) == 0;
  }
  bool is_complete_by_fences(const Record& earlier) const {
    return lanes_where(access_.lanes, [&](int lane) {
             const Frontier& acquired = scene_.ordering.tensor_issuer(event_.seat.warp, lane).acquired;
             return earlier.event->lanes_in(acquired, earlier.lanes) != earlier.lanes;
           }) == 0;
  }

  // Two pipelined pairs in a row keep their order too.
  bool follows_in_own_pipe(const Event& other) const {
    if (are_pipelined(other.access, event_.access)) return true;
    const bool follows_shift = op_ == TensorOp::Mma || op_ == TensorOp::NarrowCopy;
    if (other.access.tensor_op == TensorOp::Mma) return follows_shift && issuer_.last_shift > other.time;
    if (op_ == TensorOp::Shift) return issuer_.last_mma > other.time;
    return follows_shift && issuer_.last_mma_before_shift > other.time;
  }

  // CUTLASS refills scale factors and probabilities that its own last mma reads.
  bool overwrites_own_operand(const Event& other) const {
    if (op_ != TensorOp::Mma && !is_tensor_copy(op_)) return false;
    return other.access.tensor_op == TensorOp::Mma ? !other.access.writes : issuer_.last_mma > other.time;
  }

  std::optional<Lack> lack_after(const Record& earlier) const {
    const Event& other = *earlier.event;
    if (other.access.tensor_op == TensorOp::Alloc) return std::nullopt;
    if (other.access.tensor_op == TensorOp::Dealloc) return Lack::LiveColumns;
    const bool is_own = other.seat.warp == event_.seat.warp && (earlier.lanes & access_.lanes) != 0;
    if (is_own && &other == &event_) return std::nullopt;
    if (is_own && clocks_.has_waited_for(other.access.agent, first_lane(access_.lanes), other.stamp))
      return std::nullopt;
    const bool shares_pipe =
        is_own && other.access.agent == Agent::TensorPipe && event_.access.agent == Agent::TensorPipe;
    if ((shares_pipe && follows_in_own_pipe(other)) || is_complete_by_fences(earlier)) return std::nullopt;
    const bool is_ordered = is_complete_in(Past::Ordered, earlier);
    if (!event_.is_async()) {
      if (is_ordered || is_complete_in(Past::TensorReleased, earlier)) return std::nullopt;
    } else if (are_pipelined(other.access, event_.access)) {
      if (is_issued_in(issuer_.acquired, earlier)) return std::nullopt;
      if (is_issued_in(clocks_.clock_of(first_lane(access_.lanes))[Past::Ordered], earlier))
        return Lack::ThreadSyncFence;
    }
    if (is_ordered) return Lack::ThreadSyncFence;
    return shares_pipe && overwrites_own_operand(other) ? Lack::PipelineOrder : lack_of_order(earlier);
  }

  Lack lack_of_order(const Record& earlier) const {
    const Event& other = *earlier.event;
    if (is_complete_in(Past::ThroughExit, earlier)) return Lack::BarrierBeforeExit;
    const bool passes_data = other.access.writes && event_.access.reads;
    if (!passes_data && is_complete_in(Past::ThroughScope, earlier)) return Lack::ScopeOfRefill;
    if (!event_.is_async() && other.access.tensor_op == TensorOp::Load &&
        stored_.is_stored_before(other, clocks_, first_lane(access_.lanes)))
      return Lack::WaitForUsedLoad;
    return Lack::Order;
  }

  const Scene& scene_;
  ConflictLog& log_;
  StoredLoads& stored_;
  const Record& access_;
  const Event& event_;
  TensorOp op_;
  const TensorIssuer& issuer_;
  const WarpClocks& clocks_;
  Record last_write_;
  Record last_read_;
};

}  // namespace

bool are_pipelined(const MemoryAccess& first, const MemoryAccess& second) {
  const TensorOp op = first.tensor_op;
  switch (second.tensor_op) {
    case TensorOp::Mma:
      return op == TensorOp::Mma ? first.accumulator == second.accumulator
                                 : is_tensor_copy(op) || op == TensorOp::Shift;
    case TensorOp::NarrowCopy: return op == TensorOp::Shift;
    case TensorOp::Shift: return op == TensorOp::Mma;
    default: return false;
  }
}

void check_tensor_access(const Scene& scene, ConflictLog& log, StoredLoads& stored, const Record& access, Place place,
                         std::uint64_t cells) {
  const Event& event = *access.event;
  if (event.access.implies_lanes && scene.grid.is_judged)
    log.add(scene, Lack::OwnLanes, access, access.lanes, access, place, cells);
  scene.shadow.update(place, cells, TensorCheck(scene, log, stored, access));
  if (event.access.agent == Agent::TensorPipe)
    scene.ordering.note_tensor_issue({event.seat.warp, access.lanes, event.op, event.time}, event.access.tensor_op);
}

}  // namespace fenceline::race
