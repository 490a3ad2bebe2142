// fenceline: --block 160
#include "async.cuh"

INLINE void release_stage(Mbarrier* m) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(m)) : "memory"); }
INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int N> INLINE void wgmma_wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(N) : "memory"); }
INLINE void wgmma(float (&sum)[4], const void* tile) {
  const unsigned long long descriptor = shared_address(tile) >> 4 | 8ULL << 16 | 16ULL << 32;
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) : "l"(descriptor) : "memory");
}

__global__ void released_early(const int* in, float* out) {
  __shared__ alignas(128) int tile[512];
  __shared__ Mbarrier full, empty;
  const int t = threadIdx.x;
  if (t == 0) mbarrier_init(&full, 1);
  if (t == 0) mbarrier_init(&empty, 128);
  proxy_fence();
  __syncthreads();
  if (t == 128) {
    for (int k = 0; k < 3; ++k) {
      mbarrier_wait(&empty, (k + 1) % 2);
      mbarrier_expect(&full, sizeof tile);
      bulk_load(tile, &in[512 * k], sizeof tile, &full);
    }
  } else if (t < 128) {
    float sum[4] = {};
    for (int k = 0; k < 3; ++k) {
      mbarrier_wait(&full, k % 2);
      wgmma_fence();
      wgmma(sum, tile);
      wgmma_commit();
      release_stage(&empty);
      wgmma_wait<0>();
    }
    out[t] = sum[0] + sum[1] + sum[2] + sum[3];
  }
}
