#include "generator/harness/seating.h"

#include "generator/harness/warpgroup.h"

namespace fenceline::harness {

void write_seated_roles(PtxText& text, const Layout& layout,
                        const std::function<void(int thread, const Seating& seating)>& write) {
  const int part_lanes = kWarpSize / layout.parts;
  const std::string block = text.word("mov.u32", "%ctaid.x");
  const std::string hardware_cluster = text.word("div.u32", block, layout.cluster_size);
  const std::string rank = layout.cluster_size > 1 ? text.word("mov.u32", "%cluster_ctarank") : "0";
  const std::string cluster = text.word("rem.u32", hardware_cluster, layout.clusters);
  const std::string tid = text.word("mov.u32", "%tid.x");
  std::string hardware_warp = text.word("div.u32", tid, kWarpSize);
  // The shuffle shows the assembler that a warp branches as one; otherwise it waits after every wgmma.
  if (layout.has_warpgroups() || layout.keeps_lanes)
    hardware_warp = text.word("shfl.sync.idx.b32", hardware_warp, 0, 31, -1);
  const std::string warp = text.word("rem.u32", hardware_warp, layout.team_warps);
  const std::string part =
      layout.parts > 1 ? text.word("div.u32", text.word("rem.u32", tid, kWarpSize), part_lanes) : "0";
  const Seating common{.group = text.word("div.u32", hardware_cluster, layout.clusters),
                       .team = text.word("div.u32", hardware_warp, layout.team_warps),
                       .lane = text.word("rem.u32", tid, part_lanes)};
  if (layout.solo && !layout.keeps_lanes) text.op("@{} exit", text.flag("setp.ne.u32", common.lane, 0));

  const auto number = [&](const auto& in_cluster, const auto& in_rank, const auto& in_part, const auto& in_warp) {
    const std::string which_block = text.word("mad.lo.u32", in_cluster, layout.cluster_size, in_rank);
    return text.word("mad.lo.u32", text.word("mad.lo.u32", which_block, layout.parts, in_part), kWarpSize, in_warp);
  };
  const std::string own_number = number(cluster, rank, part, warp);
  for (int thread = 0; thread < std::ssize(layout.seats); ++thread) {
    const Seat& seat = layout.seats[thread];
    const bool is_warpgroup = seat.warpgroup_barrier != litmus::kNone;
    const std::string past_seat =
        text.word("sub.u32", own_number, number(seat.cluster, seat.rank, seat.part, seat.warp));
    text.unless(text.flag("setp.ge.u32", past_seat, is_warpgroup ? kWarpgroupWarps : 1), [&] {
      Seating seating = common;
      if (is_warpgroup) {
        seating.companion = text.flag("setp.ne.u32", past_seat, 0);
        seating.lane = write_wgmma_column(text, common.lane);
      }
      if (layout.keeps_lanes) {
        seating.companion = text.flag("setp.ne.u32", common.lane, 0);
        seating.lane = text.word("mov.b32", 0);
      }
      write(thread, seating);
      text.op("exit");
    });
  }
  text.op("exit");
}

}  // namespace fenceline::harness
