// fenceline: --block 64
#include "async.cuh"

__global__ void source_reused(const int* in, int* out) {
  __shared__ alignas(128) int tile[64];
  const int t = threadIdx.x;
  for (int k = 0; k < 3; ++k) {
    tile[t] = in[64 * k + t];
    proxy_fence();
    __syncthreads();
    if (t == 0) {
      bulk_store(&out[64 * k], tile, sizeof tile);
      bulk_commit();
    }
    __syncthreads();
  }
  bulk_wait<0>();
}
