#include "analysis/repair/costs.h"

#include <fmt/core.h>

#include "analysis/repair/roles.h"
#include "support/text.h"

namespace fenceline::repair {

constexpr int kMostPendingGroups = 8;

std::vector<std::string> ladder_from(const std::string& instruction, const LaunchShape& shape) {
  std::vector<std::string> ladder{instruction};
  std::string wait =
      instruction == "cp.async.wait_all;" ? "cp.async.wait_group" : instruction.substr(0, instruction.find(' '));
  if (instruction == "cp.async.wait_all;") ladder.push_back(wait + " 0;");
  if (contains(wait, "wait_group") && !contains(ladder.back(), "; ")) {
    for (int pending = std::stoi(ladder.back().substr(wait.size())) + 1; pending <= kMostPendingGroups; ++pending)
      ladder.push_back(fmt::format("{} {};", wait, pending));
  }
  if (instruction == "fence.sc.gpu;") ladder.emplace_back("fence.acq_rel.gpu;");
  if (ladder.back() == "fence.acq_rel.gpu;") {
    if (shape.cluster.count() > 1) ladder.emplace_back("fence.acq_rel.cluster;");
    ladder.emplace_back("fence.acq_rel.cta;");
  }
  return ladder;
}

int cost_of_adding(std::string_view instruction) {
  const Roles roles = roles_of(instruction);
  if ((roles & kClusterBarrier) != 0) return kAddClusterBarrier;
  if ((roles & kBarrier) != 0) return kAddBarrier;
  if ((roles & kWarpSync) != 0) return kAddWarpSync;
  if ((roles & (kCopyCommit | kBulkCommit | kWgmmaCommit)) != 0) return kAddCommit;
  if (contains(instruction, ".read")) return kAddWait - 1;
  return (roles & kFence) != 0 ? kAddFence : kAddWait;
}

}  // namespace fenceline::repair
