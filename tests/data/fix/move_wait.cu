// fenceline: --block 64
#include "async.cuh"

__global__ void move_wait(const int* in, int* out) {
  __shared__ int tile[64];
  const int t = threadIdx.x;
  copy_async(&tile[t], &in[t]);
  __syncthreads();
  wait_all();  // the tile has landed
  out[t] = tile[63 - t];
}
