// What a repair costs at run time, and the cheaper forms of an instruction.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/launch_shape.h"

namespace fenceline::repair {

// Only the order matters, and that any two changes cost more than any one.
enum Cost : int {
  kMove = 100,
  kRestoreWait = 105,
  kRewrite = 110,
  kRereadWithAcquire = 114,
  kStrengthen = 116,
  kAddCommit = 118,
  kAddWait = 120,
  kAddWarpSync = 130,
  kAddFence = 140,
  kMoveBarrier = 150,
  kAddBarrier = 160,
  kAddNamedBarrier = 170,
  kAddClusterBarrier = 180,
  kGuess = 190,
};

int cost_of_adding(std::string_view instruction);

// The instruction, then ever cheaper ones that may do.
std::vector<std::string> ladder_from(const std::string& instruction, const LaunchShape& shape);

}  // namespace fenceline::repair
