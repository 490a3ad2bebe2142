#include "generator/pipelines/wrappers.h"

#include <array>

#include "generator/snippets.h"

namespace fenceline::pipelines {
namespace {

constexpr auto kWrappers = std::to_array<Snippet>({
    {"INLINE", "#define INLINE __device__ __forceinline__"},
    {"Mbarrier", "using Mbarrier = unsigned long long;"},
    {"shared_address(",
     "INLINE unsigned shared_address(const void* p) { return static_cast<unsigned>(__cvta_generic_to_shared(p)); }"},
    {"copy_async(", R"cuda(INLINE void copy_async(unsigned* to, const unsigned* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
               ::"r"(shared_address(to)), "l"(from), "n"(4 * kSlotWords) : "memory");
})cuda"},
    {"copy_masked(", R"cuda(// Reads `bytes` of a slot and fills the rest with zeros.
INLINE void copy_masked(unsigned* to, const unsigned* from, int bytes) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
               ::"r"(shared_address(to)), "l"(from), "n"(4 * kSlotWords), "r"(bytes) : "memory");
})cuda"},
    {"commit_group(", R"cuda(INLINE void commit_group() { asm volatile("cp.async.commit_group;" ::: "memory"); })cuda"},
    {"wait_group<", R"cuda(template <int N>
INLINE void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory"); })cuda"},
    {"wait_all(", R"cuda(INLINE void wait_all() { asm volatile("cp.async.wait_all;" ::: "memory"); })cuda"},
    {"mbarrier_init(", R"cuda(INLINE void mbarrier_init(Mbarrier* barrier, int count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count) : "memory");
})cuda"},
    {"mbarrier_arrive(", R"cuda(INLINE void mbarrier_arrive(Mbarrier* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
})cuda"},
    {"mbarrier_expect(", R"cuda(INLINE void mbarrier_expect(Mbarrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
               ::"r"(shared_address(barrier)), "r"(bytes) : "memory");
})cuda"},
    {"arrive_after_copies(", R"cuda(INLINE void arrive_after_copies(Mbarrier* barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
})cuda"},
    {"mbarrier_wait(", R"cuda(INLINE void mbarrier_wait(Mbarrier* barrier, int parity) {
  asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra AGAIN; }"
               ::"r"(shared_address(barrier)), "r"(parity) : "memory");
})cuda"},
    {"mbarrier_wait_briefly(", R"cuda(// Gives up in the end, since a wait for the wrong parity might never return.
INLINE void mbarrier_wait_briefly(Mbarrier* barrier, int parity) {
  unsigned done = 0;
#pragma unroll 1
  for (int tries = 0; tries < 100 && !done; ++tries) {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared_address(barrier)), "r"(parity) : "memory");
  }
})cuda"},
    {"bulk_load(", R"cuda(INLINE void bulk_load(unsigned* to, const unsigned* from, int bytes, Mbarrier* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(barrier)) : "memory");
})cuda"},
    {"bulk_store(", R"cuda(INLINE void bulk_store(unsigned* to, const unsigned* from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               ::"l"(to), "r"(shared_address(from)), "r"(bytes) : "memory");
})cuda"},
    {"bulk_commit(",
     R"cuda(INLINE void bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); })cuda"},
    {"bulk_wait_read<", R"cuda(template <int N>
INLINE void bulk_wait_read() { asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(N) : "memory"); })cuda"},
    {"bulk_wait<", R"cuda(template <int N>
INLINE void bulk_wait() { asm volatile("cp.async.bulk.wait_group %0;" ::"n"(N) : "memory"); })cuda"},
    {"proxy_fence(", R"cuda(INLINE void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); })cuda"},
    {"store_relaxed(", R"cuda(INLINE void store_relaxed(unsigned* flag, unsigned value) {
  asm volatile("st.relaxed.gpu.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
})cuda"},
    {"store_release(", R"cuda(INLINE void store_release(unsigned* flag, unsigned value) {
  asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
})cuda"},
    {"load_relaxed(", R"cuda(INLINE unsigned load_relaxed(const unsigned* flag) {
  unsigned value;
  asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
})cuda"},
    {"load_acquire(", R"cuda(INLINE unsigned load_acquire(const unsigned* flag) {
  unsigned value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
})cuda"},
});

}  // namespace

std::string wrappers_for(std::string_view code) { return snippets_for(code, kWrappers, "\n"); }

}  // namespace fenceline::pipelines
