#include <array>

#include "generator/cuda/helpers.h"
#include "generator/snippets.h"

namespace fenceline::cuda {
namespace {

constexpr auto kDeviceHelpers = std::to_array<Snippet>({
    {"kSpinLimit", "constexpr int kSpinLimit = 20000;"},
    {"keep_spinning(", R"cuda(__host__ __device__ inline bool keep_spinning(int& spins) {
#ifndef __CUDA_ARCH__
  std::this_thread::yield();
#endif
  return ++spins <= kSpinLimit;
})cuda"},
    {"quotient(",
     "__host__ __device__ inline int quotient(long long left, int right) { return right == 0 ? -1 : int(left / right); "
     "}"},
    {"idle(", R"cuda(__device__ inline void idle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
})cuda"},
    {"find_seat(",
     R"cuda(// A team is the warps that play one block of the test, and each lane plays another instance. Threads that the test
// puts in one warp each get a part of it.
struct Seat {
  int block, warp, part;  // the place in the test
  int slot;               // the instance's number within this block
  int instance;
  bool companion;  // this warp only makes up a warpgroup
};

__device__ inline Seat find_seat(int test_blocks, int teams, int team_warps, int parts, int lanes) {
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // shows the compiler that a warp branches as one
  const int lane = threadIdx.x % (32 / parts);
  if (lane >= lanes) asm volatile("exit;");
  const int slot = warp / team_warps * lanes + lane;
  const int instance = blockIdx.x / test_blocks * teams * lanes + slot;
  return {int(blockIdx.x % test_blocks), warp % team_warps, int(threadIdx.x % 32 / (32 / parts)), slot, instance, false};
})cuda"},
    {"stagger(", R"cuda(// Each round, each thread of the test starts late by another amount.
__device__ inline void stagger(unsigned round, int thread, Seat seat) {
  unsigned dice = (round * 1024 + seat.instance / 32) * 0x9E3779B1u + thread * 0x632BE5ABu;
  dice = (dice ^ dice >> 15) * 0x85EBCA6Bu;
  if (round / 2 % 4 > 0) idle((dice >> 16) % (16 << 3 * (round / 2 % 4)));
})cuda"},
    {"shared_address(",
     "__device__ inline unsigned shared_address(const void* slot) { return unsigned(__cvta_generic_to_shared(slot)); "
     "}"},
    {"in_block(", R"cuda(__device__ inline unsigned in_block(int rank, unsigned address) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
})cuda"},
    {"set_shared(", R"cuda(__device__ inline void set_shared(unsigned address, int value) {
  asm volatile("st.shared.u32 [%0], %1;" :: "r"(address), "r"(value) : "memory");
})cuda"},
    {"get_shared(", R"cuda(__device__ inline int get_shared(unsigned address) {
  int value;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  return value;
})cuda"},
    {"init_mbarrier(", R"cuda(__device__ inline void init_mbarrier(unsigned address, int count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(address), "r"(count) : "memory");
})cuda"},
    {"meet_block(", R"cuda(// Not __syncthreads(), which the whole block must reach at one place in the code.
__device__ inline void meet_block() { asm volatile("barrier.sync 0;" ::: "memory"); })cuda"},
    {"meet_cluster(",
     R"cuda(__device__ inline void meet_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); })cuda"},
    {"drain(", R"cuda(__device__ inline bool await_phase(unsigned mbarrier, int phase) {
  int done = 0;
  for (int polls = 0; polls < 16 * kSpinLimit && !done; ++polls) {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(mbarrier), "r"(phase % 2) : "memory");
  }
  return done;
}

// Waits for the copies that complete on an mbarrier: balances its byte count, then ends the phase in progress.
__device__ inline bool drain(unsigned mbarrier, int unexpected_bytes, int full_phases, int missing_arrivals) {
  if (unexpected_bytes > 0) {
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" :: "r"(mbarrier), "r"(unexpected_bytes) : "memory");
  } else if (unexpected_bytes < 0) {
    asm volatile("mbarrier.complete_tx.shared.b64 [%0], %1;" :: "r"(mbarrier), "r"(-unexpected_bytes) : "memory");
  }
  if (full_phases > 0 && !await_phase(mbarrier, full_phases - 1)) return false;
  asm volatile("mbarrier.arrive.shared.b64 _, [%0], %1;" :: "r"(mbarrier), "r"(missing_arrivals) : "memory");
  return await_phase(mbarrier, full_phases);
})cuda"},
    {"seat_in_warpgroup(",
     R"cuda(// A wgmma reads one byte from each of 32 instances' slots: they are the columns of B, and A picks row 0.
// Each lane plays the instance whose column of the product it holds.
__device__ inline int own_column() {
  const int lane = threadIdx.x % 32;
  return (lane & 24) | (lane & 3) << 1 | (lane >> 2 & 1);
}

__device__ inline Seat seat_in_warpgroup(Seat seat, int first_warp) {
  const int shift = own_column() - int(threadIdx.x % 32);
  return {seat.block, seat.warp, seat.part, seat.slot + shift, seat.instance + shift, seat.warp != first_warp};
})cuda"},
    {"wgmma_read(", R"cuda(struct Product {
  int d[16];
};

__device__ __forceinline__ void wgmma_read(Product& product, unsigned own_slot) {
  const unsigned long long descriptor = ((own_slot - 16 * own_column()) >> 4 & 0x3FFF) | 8ull << 32;
  int* d = product.d;
  asm volatile("{ .reg .pred add; mov.pred add, 0; wgmma.fence.sync.aligned;"
               " wgmma.mma_async.sync.aligned.m64n32k32.s32.u8.u8"
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15},"
               " {%16, %17, %17, %17}, %18, add; }"
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]), "+r"(d[6]), "+r"(d[7]),
                 "+r"(d[8]), "+r"(d[9]), "+r"(d[10]), "+r"(d[11]), "+r"(d[12]), "+r"(d[13]), "+r"(d[14]), "+r"(d[15])
               : "r"(int(threadIdx.x % 4 == 0)), "r"(0), "l"(descriptor)
               : "memory");
}

__device__ __forceinline__ int own_value(Product& product) {
  int value = 0;
#pragma unroll
  for (int choice = 0; choice < 8; ++choice) {
    int& held = product.d[choice / 2 * 4 + choice % 2];
    asm volatile("" : "+r"(held) :: "memory");  // keeps the read behind the wait
    if (threadIdx.x % 32 / 4 == choice) value = held;
  }
  return value;
})cuda"},
});

}  // namespace

std::string device_helpers_for(std::string_view code) { return snippets_for(code, kDeviceHelpers, "\n\n"); }

}  // namespace fenceline::cuda
