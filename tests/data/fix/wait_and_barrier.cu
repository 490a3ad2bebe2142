// fenceline: --block 64
#include "async.cuh"

__global__ void wait_and_barrier(const int* in, int* out) {
  __shared__ int tile[64];
  const int t = threadIdx.x;
  copy_async(&tile[t], &in[t]);
  out[t] = tile[63 - t];
}
