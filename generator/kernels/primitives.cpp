#include "generator/kernels/primitives.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace fenceline::kernels {
namespace {

constexpr auto kPrimitives = std::to_array<Primitive>({
    {"block_barrier", "", "bar.sync 0;", 80, false, "__syncthreads()", "__syncthreads()"},
    {"warp_barrier", "", "bar.warp.sync -1;", 80, false, "__syncwarp()"},
    {"voting_barrier", "", "{ .reg .pred vote; setp.eq.u32 vote, 0, 0; bar.red.or.pred vote, 0, vote; }"},
    {"named_barrier", "vid nthreads", "bar.sync %0, %1;"},
    {"named_arrive", "vid nthreads", "bar.arrive %0, %1;"},
    {"cluster_arrive", "", "barrier.cluster.arrive;", 90},
    {"cluster_arrive_relaxed", "", "barrier.cluster.arrive.relaxed;", 90},
    {"cluster_wait", "", "barrier.cluster.wait;", 90},
    {"store_to_peer", "sto vrank vvalue",
     "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; st.shared::cluster.u32 [there], %2; }", 90},
    {"load_from_peer", "sfrom vrank",
     "{ .reg .b32 there; mapa.shared::cluster.u32 there, %1, %2; ld.shared::cluster.u32 %0, [there]; }", 90, true},

    {"copy_async", "sto gfrom nbytes", "cp.async.ca.shared.global [%0], [%1], %2;"},
    {"copy_or_zero", "sto gfrom nbytes vfound", "cp.async.ca.shared.global [%0], [%1], %2, %3;"},
    {"commit_group", "", "cp.async.commit_group;"},
    {"wait_group", "nspared", "cp.async.wait_group %0;"},
    {"wait_all", "", "cp.async.wait_all;"},

    {"mbarrier_init", "sbarrier vcount", "mbarrier.init.shared.b64 [%0], %1;"},
    {"mbarrier_arrive", "sbarrier", "mbarrier.arrive.shared.b64 _, [%0];"},
    {"mbarrier_expect", "sbarrier vbytes", "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", 90},
    {"arrive_after_copies", "sbarrier", "cp.async.mbarrier.arrive.noinc.shared.b64 [%0];"},
    {"mbarrier_wait", "sbarrier vparity",
     "{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra AGAIN; }", 90},
    // It gives up in the end, since a wait for the wrong parity might never return.
    {"mbarrier_wait_briefly", "sbarrier vparity",
     "{ .reg .pred done; .reg .b32 tries; mov.u32 tries, 0; "
     "AGAIN: mbarrier.test_wait.parity.shared.b64 done, [%0], %1; add.u32 tries, tries, 1; "
     "setp.ge.or.u32 done, tries, 100, done; @!done bra AGAIN; }"},
    {"mbarrier_meet", "sbarrier",
     "{ .reg .pred done; .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; "
     "AGAIN: mbarrier.test_wait.shared.b64 done, [%0], state; @!done bra AGAIN; }"},

    {"proxy_fence", "", "fence.proxy.async;", 90},
    {"bulk_load", "sto gfrom vbytes sbarrier",
     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", 90},
    {"bulk_store", "gto sfrom vbytes", "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", 90},
    {"bulk_commit", "", "cp.async.bulk.commit_group;", 90},
    {"bulk_wait_read", "nspared", "cp.async.bulk.wait_group.read %0;", 90},
    {"bulk_wait", "nspared", "cp.async.bulk.wait_group %0;", 90},

    // One dimension of 32-bit words, in a map that holds zeros.
    {"describe_tensor", "smap gwords vlength vbox",
     "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1; "
     "tensormap.replace.tile.rank.shared::cta.b1024.b32 [%0], 0; "
     "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2; "
     "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 0, %3; "
     "tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%0], 0, 1; "
     "tensormap.replace.tile.elemtype.shared::cta.b1024.b32 [%0], 2;",
     kOnlyHopper},
    {"publish_tensor_map", "gto sfrom",
     "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128; "
     "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;",
     kOnlyHopper},
    {"tensor_load", "sto gmap vword sbarrier",
     "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];", 90},
    // The tile is eight columns of 32 bytes, with no swizzle. A thread gets column 2 * (t % 4) times the row that the
    // weights of each four threads make.
    {"product_with", "stile vweights",
     "{ .reg .b64 matrix; .reg .b32 none, d1, d2, d3; mov.b32 none, 0; cvt.u64.u32 matrix, %1; "
     "and.b64 matrix, matrix, 0x3FFFF; shr.b64 matrix, matrix, 4; or.b64 matrix, matrix, 0x1000080000; "
     "wgmma.fence.sync.aligned; "
     "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0, d1, d2, d3}, {%2, %2, none, none}, matrix, 0; "
     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }",
     kOnlyHopper, true},

    {"device_fence", "", "fence.sc.gpu;", 80, false, "__threadfence()", "__threadfence()"},
    {"block_fence", "", "fence.sc.cta;", 80, false, "__threadfence_block()", "__threadfence_block()"},
    {"store_relaxed", "gflag vvalue", "st.relaxed.gpu.global.u32 [%0], %1;", 80, false, "",
     "__hip_atomic_store({0}, {1}, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"},
    {"store_release", "gflag vvalue", "st.release.gpu.global.u32 [%0], %1;", 80, false, "",
     "__hip_atomic_store({0}, {1}, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT)"},
    {"load_relaxed", "gflag", "ld.relaxed.gpu.global.u32 %0, [%1];", 80, true, "",
     "__hip_atomic_load({0}, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"},
    {"load_acquire", "gflag", "ld.acquire.gpu.global.u32 %0, [%1];", 80, true, "",
     "__hip_atomic_load({0}, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)"},
    {"add_relaxed", "gcounter vvalue", "atom.relaxed.gpu.global.add.u32 %0, [%1], %2;", 80, true, "atomicAdd({0}, {1})",
     "atomicAdd({0}, {1})"},
    {"add_release", "gcounter vvalue", "atom.release.gpu.global.add.u32 %0, [%1], %2;", 80, true, "",
     "__hip_atomic_fetch_add({0}, {1}, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT)"},
    {"add_acquire", "gcounter vvalue", "atom.acquire.gpu.global.add.u32 %0, [%1], %2;", 80, true, "",
     "__hip_atomic_fetch_add({0}, {1}, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)"},
    {"add_acq_rel", "gcounter vvalue", "atom.acq_rel.gpu.global.add.u32 %0, [%1], %2;", 80, true, "",
     "__hip_atomic_fetch_add({0}, {1}, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT)"},
    {"swap_relaxed", "glock vvalue", "atom.relaxed.gpu.global.exch.b32 %0, [%1], %2;", 80, true, "atomicExch({0}, {1})",
     "atomicExch({0}, {1})"},
    {"swap_acquire", "glock vvalue", "atom.acquire.gpu.global.exch.b32 %0, [%1], %2;", 80, true, "",
     "__hip_atomic_exchange({0}, {1}, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)"},
});

}  // namespace

const Primitive& primitive_named(std::string_view name) {
  const auto* const found = std::ranges::find(kPrimitives, name, &Primitive::name);
  if (found == kPrimitives.end()) throw std::out_of_range("no primitive " + std::string(name));
  return *found;
}

}  // namespace fenceline::kernels
