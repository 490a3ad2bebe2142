#include "analysis/interpreter/warp.h"

namespace fenceline::interpreter {

PerLane<Time> CommitGroups::wait(Mask lanes, std::uint32_t spared) {
  PerLane<Time> through{};
  PerLane<std::uint32_t> newer{};
  for (std::size_t at = groups_.size(); at-- > 0;) {
    Group& group = groups_[at];
    for (const int lane : Lanes{group.lanes & lanes}) {
      if (newer[lane]++ < spared) continue;
      if (through[lane] == 0) through[lane] = group.time;
      group.lanes &= ~bit_of(lane);
    }
  }
  std::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
  return through;
}

void Warp::jump(Mask lanes, std::uint32_t op) {
  if (lanes == active) {
    next_op = op;
    return;
  }
  for (const int lane : Lanes{lanes}) next_ops[lane] = op;
  active &= ~lanes;
  merge_op = 0;
}

void Warp::set_aside(Mask lanes) {
  for (const int lane : Lanes{lanes & active}) next_ops[lane] = next_op;
  active &= ~lanes;
}

void Warp::block_lanes(Mask lanes, Wait reason) {
  set_aside(lanes);
  for (Mask& others : waiting) others &= ~lanes;
  waiting[static_cast<std::size_t>(reason)] |= lanes;
  blocked |= lanes;
}

void Warp::wake(Mask lanes) {
  lanes &= ~waiting_for(Wait::Halted);
  for (Mask& others : waiting) others &= ~lanes;
  blocked &= ~lanes;
  merge_op = 0;
}

}  // namespace fenceline::interpreter
