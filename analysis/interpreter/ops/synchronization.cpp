// Barriers and fences.
#include <fmt/core.h>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/barrier.h"
#include "analysis/interpreter/step.h"
#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {
namespace {

void run_block_barrier(Step& step) {
  step.need_known(step.taint(step.op.in[0]), "which barrier is used");
  step.need_known(step.taint(step.op.in[1]), "a barrier's thread count");
  const Row& numbers = step.in(0);
  const Row& counts = step.in(1);
  const Mask invalid = lanes_where(step.lanes, [&](int lane) {
    return static_cast<std::uint32_t>(numbers[lane]) >= kClusterBarrier || counts[lane] % kWarpSize != 0;
  });
  if (invalid != 0)
    step.halt(invalid, Fault::Kind::DivergentBarrier,
              "needs a barrier from 0 to 15, and a thread count that is a multiple of 32");
  if (step.lanes == 0) return;
  if (step.op.has(kAlignedBarrier)) step.need_uniform_guard();
  if (static_cast<BarrierForm>(step.op.variant) == BarrierForm::Arrive && counts[first_lane(step.lanes)] == 0)
    step.raise(step.lanes, Fault::Kind::BarrierMisuse, "only arrives, so it needs a thread count above 0");
  step.warp.block_lanes(step.lanes, Wait::BarrierLanes);
  try_arriving_at_barrier(step.machine, step.warp);
}

template <bool kAligned>
void decode_block_barrier(Decoder& decoder) {
  Op& op = decoder.op;
  decoder.take("cta");
  if (decoder.take("aligned") || kAligned) op.flags |= kAlignedBarrier;
  op.variant = decoder.need_one_of({"sync", "arrive", "red"});
  const bool reduces = op.variant == static_cast<int>(BarrierForm::Count);
  const bool only_arrives = op.variant == static_cast<int>(BarrierForm::Arrive);
  op.order = only_arrives ? Order::Release : Order::AcqRel;
  op.scope = Scope::Cta;
  op.run = run_block_barrier;
  if (!reduces) {
    decoder.need_operands(only_arrives ? 2 : 1, 2);
    decoder.source(0);
    return decoder.source_or(1, 0);
  }
  op.variant += decoder.need_one_of({"popc", "and", "or"});
  decoder.need_type();
  decoder.need_operands(3, 4);
  decoder.result(0);
  decoder.source(1);
  op.in.push_back(decoder.operand_count() == 4 ? decoder.slot_of(decoder.operand(2)) : kZero);
  decoder.source(decoder.operand_count() - 1, {1});
}

void decode_warp_barrier(Decoder& decoder) {
  decoder.need_operands(1, 1);
  decoder.source(0);
  decoder.op.gathering = Gathering::Members;
  decoder.op.run = [](Step& step) {
    if (step.machine.observer != nullptr) step.machine.observer->warp_synchronized(step.actor());
  };
}

void run_cluster_arrive(Step& step) {
  Warp& warp = step.warp;
  Cluster& cluster = *warp.block->cluster;
  const Mask early = lanes_where(step.lanes, [&](int lane) { return warp.cluster_arrivals[lane] > cluster.rounds; });
  if (early != 0)
    step.halt(early, Fault::Kind::DivergentBarrier, "arrives at the cluster's barrier again before it has completed");
  if (step.lanes == 0) return;
  for (const int lane : Lanes{step.lanes}) warp.cluster_arrivals[lane] = cluster.rounds + 1;
  warp.cluster_pending |= step.lanes;
  cluster.arrived_threads += std::popcount(step.lanes);
  if (step.machine.observer != nullptr) step.machine.observer->barrier_arrived(step.actor(), kClusterBarrier);
  try_completing_cluster_barrier(step.machine, cluster);
}

void run_cluster_wait(Step& step) {
  Warp& warp = step.warp;
  const Mask passing = lanes_where(step.lanes & warp.cluster_pending, [&](int lane) {
    return warp.cluster_arrivals[lane] <= warp.block->cluster->rounds;
  });
  warp.cluster_pending &= ~step.lanes;
  if (passing != 0 && step.machine.observer != nullptr) step.machine.observer->cluster_waited(step.actor(passing));
  warp.block_lanes(step.lanes & ~passing, Wait::Cluster);
}

template <Order kOrder, Handler kHandler>
void decode_cluster_barrier(Decoder& decoder) {
  if (decoder.take("aligned")) decoder.op.gathering = Gathering::Aligned;
  decoder.take_ordering(kOrder, Scope::Cluster);
  decoder.need_operands(0, 0);
  decoder.op.run = kHandler;
}

void run_fence(Step& step) {
  if (step.machine.observer != nullptr)
    step.machine.observer->fenced(step.actor(), static_cast<Fence>(step.op.variant), 0);
}

void use_fence(Decoder& decoder, Fence fence) {
  if (decoder.has_qualifiers_left()) throw Unmodelled{};
  decoder.need_operands(0, 0);
  decoder.op.variant = static_cast<std::uint8_t>(fence);
  decoder.op.run = run_fence;
}

// Nothing if the fence is not restricted.
std::optional<Fence> take_restriction(Decoder& decoder) {
  const std::optional<int> space =
      decoder.take_one_of({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (!space) return std::nullopt;
  decoder.take_ordering(Order::AcqRel, Scope::None);
  if (decoder.op.order != (*space == 0 ? Order::Release : Order::Acquire) || decoder.op.scope != Scope::Cluster)
    decoder.malformed("must be .release for shared::cta or .acquire for shared::cluster, with the scope .cluster");
  return *space == 0 ? Fence::RestrictedRelease : Fence::RestrictedAcquire;
}

// Our reading: the release is where the generic accesses are fenced.
void decode_restricted_proxy_fence(Decoder& decoder) {
  const std::optional<Fence> fence = take_restriction(decoder);
  if (!fence) throw Unmodelled{};
  use_fence(decoder, *fence);
  if (*fence == Fence::RestrictedAcquire) return;
  decoder.op.run = [](Step& step) {
    if (step.machine.observer != nullptr) step.machine.observer->fenced(step.actor(), Fence::AsyncProxyBlock, 0);
    run_fence(step);
  };
}

template <Fence kFence>
void decode_plain_fence(Decoder& decoder) {
  use_fence(decoder, kFence);
}

void decode_fence(Decoder& decoder) {
  if (const std::optional<Fence> fence = take_restriction(decoder)) return use_fence(decoder, *fence);
  const bool covers_inits = decoder.take("mbarrier_init");
  decoder.take_ordering(Order::AcqRel, Scope::None);
  use_fence(decoder, covers_inits ? Fence::MbarrierInit : Fence::Memory);
}

void decode_membar(Decoder& decoder) {
  decoder.op.order = Order::Sc;
  decoder.op.scope = std::array{Scope::Cta, Scope::Gpu, Scope::Sys}[decoder.need_one_of({"cta", "gl", "sys"})];
  use_fence(decoder, Fence::Memory);
}

void decode_async_proxy_fence(Decoder& decoder) {
  const Space space = decoder.take_space();
  use_fence(decoder, space == Space::Generic  ? Fence::AsyncProxy
                     : space == Space::Global ? Fence::AsyncProxyGlobal
                     : space == Space::Shared ? Fence::AsyncProxyBlock
                                              : Fence::AsyncProxyShared);
}

void run_tensor_map_acquire(Step& step) {
  const PerLane<Place> places = step.locate(0, sizeof(TensorMap), 64, false);
  if (const Mask stray = lanes_where(step.lanes, [&](int lane) { return !is_global(places[lane]); }))
    step.raise(stray, Fault::Kind::InvalidAccess, "names a tensor map that is not in global memory");
  if (step.machine.observer == nullptr) return;
  for_each_group(
      step.lanes, [&](int lane) { return places[lane]; },
      [&](Mask group) {
        step.machine.observer->fenced(step.actor(group), Fence::TensorMapAcquire, places[first_lane(group)]);
      });
}

void decode_tensor_map_fence(Decoder& decoder) {
  decoder.take_ordering(Order::Release, Scope::None);
  if (decoder.op.order == Order::Release) return use_fence(decoder, Fence::TensorMapRelease);
  decoder.need_operands(2, 2);
  decoder.address(0, Space::Generic);
  decoder.op.run = run_tensor_map_acquire;
}

}  // namespace

OpcodeFamily barrier_opcodes() {
  constexpr std::string_view kForms =
      "`.sync`, `.arrive` and `.red`, on barriers 0 to 15. Threads that have exited are not waited for.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"bar", decode_block_barrier<true>, Category::Barrier, Fidelity::Exact, kForms},
      {"barrier", decode_block_barrier<false>, Category::Barrier, Fidelity::Exact, kForms},
      {"bar.warp.sync", decode_warp_barrier, Category::Barrier},
      {"barrier.cluster.arrive", decode_cluster_barrier<Order::Release, run_cluster_arrive>, Category::Barrier},
      {"barrier.cluster.wait", decode_cluster_barrier<Order::Acquire, run_cluster_wait>, Category::Barrier},
      {"membar", decode_membar, Category::Synchronization},
      {"fence.proxy.async", decode_async_proxy_fence, Category::Synchronization},
      {"fence.proxy.tensormap::generic", decode_tensor_map_fence, Category::Synchronization},
      {"fence.proxy.alias", decode_plain_fence<Fence::Alias>, Category::Synchronization},
      {"membar.proxy.alias", decode_plain_fence<Fence::Alias>, Category::Synchronization},
      {"membar.proxy.async", decode_async_proxy_fence, Category::Synchronization},
      {"tcgen05.fence::before_thread_sync", decode_plain_fence<Fence::BeforeThreadSync>, Category::Synchronization},
      {"tcgen05.fence::after_thread_sync", decode_plain_fence<Fence::AfterThreadSync>, Category::Synchronization},
      {"fence.proxy.async::generic", decode_restricted_proxy_fence, Category::Synchronization},
      {"fence", decode_fence, Category::Synchronization, Fidelity::Exact,
       "With `.mbarrier_init` and `.sync_restrict` too."},
  });
  return {"Barriers and fences", kOpcodes};
}

}  // namespace fenceline::interpreter
