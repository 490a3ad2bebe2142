#include "analysis/diagnose/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <string_view>
#include <utility>

#include "analysis/interpreter/special_registers.h"

namespace fenceline::diagnose {
namespace {

// The first prefix that fits gives the noun.
constexpr auto kNounsOfOpcodes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cp.async.mbarrier", "arrival"},
    {"cp.async.bulk.wait", "wait"},
    {"cp.async.wait", "wait"},
    {"cp.async.bulk", "bulk copy"},
    {"cp.reduce", "bulk reduction"},
    {"cp.async", "copy"},
    {"wgmma.wait", "wait"},
    {"wgmma", "wgmma"},
    {"tcgen05.mma", "mma"},
    {"tcgen05.cp", "copy to tensor memory"},
    {"tcgen05.shift", "shift"},
    {"tcgen05.ld", "load from tensor memory"},
    {"tcgen05.st", "store to tensor memory"},
    {"tcgen05.alloc", "allocation"},
    {"tcgen05.dealloc", "deallocation"},
    {"tcgen05.relinquish", "relinquish_alloc_permit"},
    {"tcgen05.commit", "commit"},
    {"tcgen05.wait", "wait"},
    {"tcgen05.fence", "fence"},
    {"clusterlaunchcontrol.try", "request to cancel"},
    {"clusterlaunchcontrol", "query"},
    {"multimem.ld", "multimem load"},
    {"multimem.st", "multimem store"},
    {"multimem.cp", "multimem copy"},
    {"multimem", "multimem reduction"},
    {"suld", "surface load"},
    {"sust", "surface store"},
    {"sured", "surface reduction"},
    {"discard", "discard"},
    {"stack", "instruction"},
    {"wmma.load", "load"},
    {"wmma.store", "store"},
    {"ld", "load"},
    {"st.async", "asynchronous store"},
    {"st", "store"},
    {"red.async", "asynchronous reduction"},
    {"redux", "warp reduction"},
    {"atom", "atomic"},
    {"red", "atomic"},
    {"mbarrier.init", "mbarrier initialization"},
    {"mbarrier.inval", "mbarrier invalidation"},
    {"mbarrier.arrive", "arrival"},
    {"mbarrier.expect", "expect_tx"},
    {"mbarrier.complete", "complete_tx"},
    {"mbarrier", "mbarrier wait"},
    {"bar.warp", "warp barrier"},
    {"barrier.cluster", "cluster barrier"},
    {"bar", "barrier"},
    {"fence", "fence"},
    {"membar", "fence"},
    {"tensormap", "tensor map update"},
    {"setmaxnreg", "setmaxnreg"},
    {"shfl", "shuffle"},
    {"vote", "vote"},
    {"bra", "loop"},
    {"ret", "exit"},
    {"exit", "exit"},
});

std::string noun_of(std::string_view opcode) {
  const auto row =
      std::ranges::find_if(kNounsOfOpcodes, [&](const auto& entry) { return opcode.starts_with(entry.first); });
  return std::string(row == kNounsOfOpcodes.end() ? "instruction" : row->second);
}

// "_ZZ6kernelE4tile" is "tile".
std::string plain_name_of(const std::string& variable) {
  if (!variable.starts_with("_Z")) return variable;
  const std::string full = boost::core::demangle(variable.c_str());
  return full.substr(full.find_last_of(':') + 1);
}

ThreadId thread_in(const KernelGrid& grid, const Seat& seat, int lane) {
  return {.block = interpreter::block_coordinates(grid.shape(), seat.block - grid.first.block),
          .thread = interpreter::point_in(grid.shape().block, seat.index * interpreter::kWarpSize + lane),
          .warp = static_cast<int>(seat.index),
          .lane = lane,
          .in_predecessor = !grid.is_judged && !grid.has_peers,
          .launch = grid.has_peers ? fmt::format("the launch on GPU {}", grid.device) : ""};
}

}  // namespace

Names::Names(const std::deque<KernelGrid>& grids, const std::vector<interpreter::Region>& regions)
    : grid_(grids.back()), grids_(grids), regions_(regions), statements_(grid_.program().ops.size(), -1) {}

Site Names::site_in(const KernelGrid& grid, std::uint32_t op) const {
  const interpreter::Program& program = grid.program();
  const interpreter::Op& found = grid.op(op);
  if (program.instruction_of(op) == nullptr)
    return {found.function, found.instruction, std::string(grid.opcode(op)), program.position_of(op)};
  return own_lines_.try_emplace(program.module, *program.module).first->second.site(found.function, found.instruction);
}

Site Names::site(std::uint32_t op) const { return site_in(grid_, op); }

std::string Names::at(std::uint32_t op) const { return site(op).brief(); }

std::string Names::phrase(const Side& side) const {
  const KernelGrid& grid = grid_of(side.event);
  return fmt::format("the {} at {}", noun_of(grid.opcode(side.event.op)), site_in(grid, side.event.op).brief());
}

std::string Names::phrase(const Entry& entry) const {
  return fmt::format("the {} at {}", noun_of(grid_.opcode(entry.op)), at(entry.op));
}

Access Names::access(const Side& side) const {
  const Event& event = side.event;
  const KernelGrid& grid = grid_of(event);
  return {site_in(grid, event.op), thread_in(grid, event.seat, side.lane), noun_of(grid.opcode(event.op)),
          event.access.writes, event.is_async()};
}

Access Names::access(const interpreter::Actor& actor) const {
  const int lane = actor.lanes == 0 ? 0 : interpreter::first_lane(actor.lanes);
  const auto own =
      std::find_if(grids_.rbegin(), grids_.rend(), [&](const Grid& grid) { return grid.first.warp <= actor.warp; });
  return {site(actor.op), thread_in(*own, own->seat_of(actor.warp), lane), noun_of(grid_.opcode(actor.op))};
}

Bytes Names::bytes(Place place, std::uint64_t size) const {
  if (is_tensor(place))
    return {"tensor", fmt::format("lane {}", tensor_lane_of(place)), std::uint64_t{tensor_column_of(place)} * 4,
            size == 0 ? 0U : 4U};
  const std::uint64_t offset = interpreter::offset_of(place);
  if (!interpreter::is_shared(place)) return {"global", regions_[interpreter::region_of(place)].name, offset, size};
  const std::vector<interpreter::NamedBytes>& variables = grid_.program().shared_variables;
  const auto after = std::ranges::upper_bound(variables, offset, {}, &interpreter::NamedBytes::offset);
  if (after == variables.begin()) return {"shared", "memory", offset, size};
  return {"shared", plain_name_of(std::prev(after)->name), offset - std::prev(after)->offset, size};
}

int Names::statement(std::uint32_t op) {
  if (statements_[op] >= 0) return statements_[op];
  const Site whole = site(op);
  const bool has_line = !whole.source.empty() && whole.position().line != 0;
  std::string key = has_line ? noun_of(whole.opcode) : std::to_string(op);
  for (const SourcePosition& position : whole.source) key += " " + to_string(position);
  return statements_[op] = statement_numbers_.try_emplace(key, statement_numbers_.size()).first->second;
}

}  // namespace fenceline::diagnose
