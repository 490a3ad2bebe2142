#include "analysis/interpreter/occupancy.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "analysis/interpreter/largest_part.h"
#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {
namespace {

// The first also stands for any that is not listed.
constexpr auto kLargestParts = std::to_array<LargestPart>({
    {"sm_90", 132, 32, 64, 228},
    {"sm_70", 80, 32, 64, 96, 0},
    {"sm_75", 72, 16, 32, 64, 0},
    {"sm_80", 108, 32, 64, 164},
    {"sm_86", 84, 16, 48, 100},
    {"sm_87", 16, 16, 48, 164},
    {"sm_89", 142, 24, 48, 100},
    {"sm_100", 148, 32, 64, 228},
    {"sm_103", 160, 32, 64, 228},
    {"sm_120", 188, 32, 48, 100},
    {"sm_121", 48, 32, 48, 100},
});

}  // namespace

const LargestPart& largest_part_of(std::string_view arch) {
  const auto* part = std::ranges::find(kLargestParts, arch.substr(0, arch.find_first_of("af")), &LargestPart::arch);
  return part == kLargestParts.end() ? kLargestParts[0] : *part;
}

Occupancy occupancy_of(const Program& program, const Launch& launch, const LaunchShape& shape) {
  const LargestPart& part = largest_part_of(launch.arch.empty() ? program.module->target : launch.arch);
  const auto warps = static_cast<std::uint32_t>((shape.block.count() + kWarpSize - 1) / kWarpSize);
  const std::uint32_t shared = part.reserved_bytes + program.static_shared_bytes + launch.shared_bytes.value_or(0);
  const std::uint32_t blocks =
      std::min({part.blocks, part.warps / warps, part.shared_kib * 1024 / std::max(shared, 1U)});
  return {launch.multiprocessors.value_or(part.multiprocessors), std::max(blocks, 1U)};
}

}  // namespace fenceline::interpreter
